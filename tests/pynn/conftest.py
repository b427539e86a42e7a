import pytest

import spinnhmax.pynn


@pytest.fixture
def sim():
    """The back end, set up with steps of 1 ms."""
    spinnhmax.pynn.setup(timestep=1.0, rng_seed=0)
    return spinnhmax.pynn
