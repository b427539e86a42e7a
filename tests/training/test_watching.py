from dataclasses import replace

import pytest
from samples import TINY, objects

from spinnhmax import HMAX
from spinnhmax.model.frontend import Inputs
from spinnhmax.network import Spikes
from spinnhmax.training.watching import Watched, watch


@pytest.mark.parametrize("keys", [{}, {"focus": False, "c1_circuit": "wta"}])
def test_a_run_from_a_watched_layer_gives_the_spikes_of_a_whole_run(keys):
    X, y = objects(2)
    model = HMAX.from_recipe("hmax-spin2", **TINY | keys | {"copies": 0, "calibrate": False})
    trained = model.fit(X, y).recogniser_
    inputs = trained.inputs(X)

    def spikes(layer, earlier=None, inputs=inputs):
        return [run[layer] for run in watch(trained.network, inputs, [layer], 1, earlier)]

    whole, resumed = spikes("c2"), spikes("c2", Watched("c1", spikes("c1")))
    assert all(map(len, whole))
    assert not any(map(Spikes.differences, whole, resumed))

    silent = Watched("c1", [Spikes.of([], [], one.size, one.duration) for one in spikes("c1")])
    assert not any(map(len, spikes("c2", silent)))
    assert all(map(len, spikes("s1", silent)))
    longer = Inputs(replace(trained.frontend, tail=trained.frontend.tail + 1), X)
    assert all(map(len, spikes("c2", silent, longer)))
