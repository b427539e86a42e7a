import pytest
from spinn_machine.config_setup import unittest_setup
from spinn_machine.virtual_machine import virtual_machine
from spinn_utilities.config_holder import set_config

from spinnhmax.emulator import EmulatorError
from spinnhmax.emulator.hardware.layout import Layout


@pytest.mark.parametrize(("version", "side"), [(2, 2), (3, 2), (4, 8), (5, 8), (5, 12), (5, 16)])
def test_chips_cores_and_links_are_those_of_the_toolchains_virtual_board(version, side):
    unittest_setup()
    set_config("Machine", "version", version)
    expected = {
        (chip.x, chip.y): (
            chip.n_processors,
            (chip.nearest_ethernet_x, chip.nearest_ethernet_y),
            {k.source_link_id: (k.destination_x, k.destination_y) for k in chip.router.links},
        )
        for chip in virtual_machine(side, side).chips
    }
    layout = Layout(version, boards=3 if side > 8 else 1, wrap=side == 12)
    assert expected == {
        xy: (layout.core_count(xy), layout.chips[xy], layout.links(xy))
        for xy in layout.parent_links
    }


def test_parent_links_lead_round_dead_parts_to_the_root():
    layout = Layout(5, frozenset({(1, 1), (3, 3)}), down_links=frozenset({(1, 0, 3)}))
    assert len(layout.parent_links) == 46
    assert 0 not in layout.links((0, 0))
    for chip in layout.parent_links:
        for _ in range(48):
            chip = layout.links(chip).get(layout.parent_links[chip], chip)
        assert chip == (0, 0)


def test_chips_that_are_cut_off_are_absent():
    layout = Layout(5, frozenset({(6, 6), (6, 7), (7, 6)}))
    assert (7, 7) not in layout.parent_links


@pytest.mark.parametrize(
    ("arguments", "message"), [((6,), "use 2 or 3"), ((2, frozenset({(0, 0)})), "Ethernet")]
)
def test_impossible_boards_are_refused(arguments, message):
    with pytest.raises(EmulatorError, match=message):
        Layout(*arguments)
