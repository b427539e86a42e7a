import _thread
import threading
import time
from dataclasses import replace

import pytest
from samples import objects
from trained import command, save_dataset, small_hmax

from spinnhmax.backends import spinnaker
from spinnhmax.backends.spinnaker import connection
from spinnhmax.emulator import EmulatedBoard
from spinnhmax.mapping.planner import plan_network


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deploy")
    small_hmax().save(folder / "model.npz")
    return folder / "model.npz", save_dataset(folder / "test", *objects(1, 5))


def test_deploy_gives_the_labels_of_evaluate(files, capsys, request):
    host, board = (request.config.getoption(name) for name in ("--board-host", "--board"))
    where = ["--board", board, *(["--host", host] if host else ["--emulate"])]
    expected, _ = command(capsys, "evaluate", *files, "--json")
    result, _ = command(capsys, "deploy", *files, *where, "--off-board", "s1", "--json")
    assert result["predictions"] == expected["predictions"] and result["n"] == 3
    assert result["rejected"] == expected["rejected"]
    assert (result["lost_spikes"], result["late_ticks"], result["complete"]) == (0, 0, True)
    assert ("emulated" in result["backend"]) == (not host)


def test_ctrl_c_stops_the_board_and_keeps_the_results_so_far(files, capsys, monkeypatch):
    play, played = connection.play, []

    def interrupt_after(ticks):
        while board.statistics().core_ticks == ticks:
            time.sleep(0.05)
        _thread.interrupt_main()

    def interrupt_the_second(sandbox, network, plan, batch, *asked):
        if played:  # a run of minutes, interrupted while the cores tick
            batch = [replace(batch[0], duration=200_000)]
            threading.Thread(target=interrupt_after, args=[board.statistics().core_ticks]).start()
        played.append(batch)
        return play(sandbox, network, plan, batch, *asked)

    monkeypatch.setattr(connection, "play", interrupt_the_second)
    with EmulatedBoard(version=2) as board:
        where = "--host", board.host
        result, notes = command(capsys, "deploy", *files, *where, "--json", status=130)
        ticks = board.statistics().core_ticks
        time.sleep(0.3)
        assert board.statistics().core_ticks == ticks > 0
    assert (result["n"], len(result["predictions"]), result["complete"]) == (1, 1, False)
    assert "Stopped after 1 of 3" in notes


def test_the_losses_of_a_failed_run_come_from_the_counters(files, capsys, monkeypatch):
    def hurried(*arguments, **options):
        return replace(plan_network(*arguments, **options), slowdown=0.1)

    monkeypatch.setattr(spinnaker, "plan_network", hurried)
    result, notes = command(capsys, "deploy", *files, "--emulate", "--no-cure", "--json", status=1)
    assert (result["n"], result["complete"], result["real_time"]) == (0, False, False)
    assert result["late_spikes"] > 0 and result["late_ticks"] > 0 and "discarded" in notes
    counted = sum(fault["count"] for fault in result["discarded"])
    assert result["lost_spikes"] + result["late_spikes"] + result["late_ticks"] == counted


def test_a_missing_target_is_refused_before_any_work(files, capsys):
    _, notes = command(capsys, "deploy", files[0], "no-such-data", status=2)
    assert "--emulate" in notes
