import pytest

from spinnhmax.backends.spinnaker import SpiNNaker
from spinnhmax.errors import InputError
from spinnhmax.files import shipped
from spinnhmax.mapping.boards import load_board

DAMAGED = """\
[Machine]
version = 5
machine_name = spinn-4
down_chips = 3,3:4,4
down_cores = 1,0,4:1,1,5-7
down_links = 0,0,2
"""


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "mine.cfg").write_bytes(text.encode(encoding))
        return load_board(tmp_path / "mine.cfg")

    return read


def test_shipped_boards_have_their_chips_and_cores():
    boards = {name: load_board(name) for name in shipped("board_configs", ".cfg")}
    sizes = {name: (len(board.chips), board.cores) for name, board in boards.items()}
    small, large = (4, 68), (48, 808)
    assert sizes == {
        "spalloc": (144, 3 * 759),
        "spin2": small,
        "spin3": small,
        "spin4": large,
        "spin5": large,
    }


@pytest.mark.parametrize(
    "text",
    [
        DAMAGED,
        "\ufeff" + DAMAGED.replace("\n", "\r\n"),
        DAMAGED.replace("machine_name", "machineName").replace("\n", "  # note\n  "),
        DAMAGED.replace(",", ", ") + "[Reports]\nwrite_energy_report = True\n",
    ],
)
def test_dead_parts_are_taken_off(read, text):
    board = read(text)
    assert (board.host, board.cores) == ("spinn-4", 808 - 16 - 17 - 1 - 3)
    assert board.down_links == {(0, 0, 2)} and board.options["down_cores"] == "1,0,4:1,1,5-7"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[Machine]", "", "line 2"),
        ("version = 5", "", "version is missing"),
        ("version = 5", "version = 2", "no chip 3,3"),
        ("version = 5", "version = 5\nwidth = 9\nheight = 9", "not 9 x 9"),
        ("down_chips", "down_chip", "did you mean down_chips"),
        ("3,3:4,4", "3,3 4,4", "':' between"),
        ("down_chips", "dead_chips", "did you mean down_chips"),
        ("down_chips", "broken", "no option broken"),
        ("3,3:4,4", "3,3 ; 4,4", "starts a comment"),
        ("3,3:4,4", "3,3\n4,4:5,5", "no option 4,4"),
        ("down_links", "[Mapping]\ndown_links", r"under \[Mapping\]"),
        ("3,3", "0,0", "holds 0,0"),
        ("3,3:4,4", "4,8\nwidth = 12\nheight = 12", "holds 4,8"),
        ("version = 5", "version = 5\nmax_machine_core = 4", "from 5 up"),
        ("5-7", "2-15", "put it in down_chips"),
        ("5-7", "5-99", "cores 1 to 17"),
        ("machine_name = spinn-4", "spalloc_server = https://me:secret@host/", "SPALLOC_USER"),
        ("machine_name = spinn-4", "secret", "line 3"),
    ],
)
def test_a_faulty_file_is_named_with_its_fault(read, old, new, message):
    with pytest.raises(InputError, match=f"mine.cfg.*{message}") as caught:
        read(DAMAGED.replace(old, new))
    assert "secret" not in str(caught.value)


def test_options_of_no_concern_are_ignored(read):
    assert read(DAMAGED + "\nowner = the vision lab\n") == read(DAMAGED)


def test_other_names_are_refused():
    with pytest.raises(InputError, match="spin2, spin3"):
        load_board("spin9")


@pytest.mark.parametrize(
    ("lines", "chips", "cores", "passed_on"),
    [
        ("version=5\ndown_chips=6,6:6,7:7,6", 44, 808 - 4 * 17, "6,6:6,7:7,6:7,7"),
        ("version=2\ndown_links=1,1,2:1,1,3:1,1,4:1,1,5", 3, 51, "1,1"),
        ("version=2\ndown_links=1,1,3:1,1,4:1,1,5", 4, 68, None),
        (
            "version=5\nwidth=12\nheight=12\ndown_chips=10,2:10,3:11,2",
            140,
            3 * 808 - 4 * 17,
            "10,2:10,3:11,2:11,3",
        ),
        (
            "version=5\nmachine_name=10.0.0.1\ndown_chips=2,2,10.0.0.1:4,4,10.0.0.11",
            47,
            808 - 17,
            "2,2:4,4,10.0.0.11",
        ),
        ("version=5\nmax_machine_core=10\ndown_cores=1,0,9-17", 48, 48 * 9 - 1, None),
        ("version=5\nmax_machine_core=20", 48, 808, None),
    ],
)
def test_only_usable_chips_and_cores_are_counted(read, lines, chips, cores, passed_on):
    board = read(f"[Machine]\n{lines}")
    assert (len(board.chips), board.cores) == (chips, cores)
    assert board.options.get("down_chips") == passed_on


@pytest.mark.parametrize(("limit", "used"), [(1_000_000, 1_000_000), (2**27, 121_000_000)])
def test_a_limit_on_memory_is_kept(read, limit, used):
    assert read(f"{DAMAGED}max_sdram_allowed_per_chip = {limit}").sdram_bytes == used


def test_a_server_without_encryption_can_be_planned_for_but_gets_no_password(read):
    board = read("[Machine]\nspalloc_server = http://127.0.0.1:1/")
    assert board.cores == 808
    for backend in SpiNNaker(board), SpiNNaker(board, spalloc=board.spalloc):
        with pytest.raises(InputError, match="unencrypted; use https://"):
            backend.address(board)
