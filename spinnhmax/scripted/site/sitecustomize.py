"""Python runs this first in each of a script's processes, as its folder is on their PYTHONPATH."""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec

sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]

_hidden = PathFinder.find_spec(__name__)  # the installation's own
if _hidden and _hidden.loader:
    _hidden.loader.exec_module(module_from_spec(_hidden))

if find_spec("spinnhmax"):  # a script may also start some other Python
    from spinnhmax.scripted import inside

    inside.start()
