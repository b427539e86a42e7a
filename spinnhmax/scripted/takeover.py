"""Puts `spinnhmax.pynn` behind `spynnaker.pyNN`, whose utilities a script may still import."""

import sys

import spinnhmax.pynn
from spinnhmax.pynn.refusals import refused


def take_over(_: None) -> None:
    """In a script's process, once it has imported sPyNNaker."""
    theirs = sys.modules["spynnaker.pyNN"]
    for name in theirs.__all__:
        setattr(theirs, name, getattr(spinnhmax.pynn, name, None) or refused(name))
