"""Small trained models, made once, and streams and commands to try them on."""

import json
from dataclasses import replace
from functools import cache

import pytest
from samples import TINY, objects

from spinnhmax import HMAX
from spinnhmax.cli import main
from spinnhmax.events import concatenate
from spinnhmax.events.writing import write_by_class


@cache
def small_hmax(**changes):
    keys = TINY | {"s1_stride": 3, "c2_grids": (2,), "copies": 0, "n_jobs": 1} | changes
    return HMAX.from_recipe("hmax-spin2", **keys).fit(*objects(16))


def one_after_another(recordings, period_us):
    """One recording, in which each of these starts a period after the last."""
    return concatenate(
        [
            replace(one, t=one.t - one.t[0] + 5000 + number * period_us, span_us=None)
            for number, one in enumerate(recordings)
        ]
    )


def save_dataset(folder, recordings, labels, suffix="npz"):
    write_by_class(folder, recordings, labels, suffix)
    return folder


def command(capsys, *arguments, status=0):
    """Standard output, as JSON if that was asked for, and standard error."""
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    out, err = capsys.readouterr()
    assert stop.value.code == status, err
    return json.loads(out) if out and "--json" in arguments else out, err
