import pytest

from spinnhmax.backends.fast import Fast
from spinnhmax.mapping.boards import load_board
from spinnhmax.network import Layer, Network, Neuron
from spinnhmax.report.board import board_figure
from spinnhmax.verdict.fit import check_fit


def test_a_core_is_filled_by_its_share_of_a_short_tick():
    network = Network([Layer("cells", 30, Neuron(tau_m=20, bias=0.01))], tick_ms=0.1)
    sample = list(Fast().run(network, [200], network.names))
    fit = check_fit(network, load_board("spin2"), sample)
    verdict = fit.verdict()
    (boxes,) = board_figure(fit).axes[0].collections
    whole, filled = (path.get_extents().height for path in boxes.get_paths()[:2])
    assert filled / whole == pytest.approx(verdict.layers["cells"].load / verdict.clock_ms)
