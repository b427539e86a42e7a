import ast
import configparser
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "spinnhmax"

# A part may import the parts on the lines above its own.
LEVELS = [
    {"caches", "errors", "progress", "sequences"},
    {"files", "network"},
    {"parallel"},
    {"events", "emulator"},
    {"mapping"},
    {"lowering"},
    {"backends"},
    {"verdict"},
    {"model"},
    {"training"},
    {"hmax", "gesture", "nir", "pynn"},
    {"catalogue", "export", "scripted"},
    {"report", "live", "selection"},
    {"bench"},
    {"cli"},
]
LEVEL = {part: level for level, parts in enumerate(LEVELS) for part in parts}


def imports(part):
    """The other parts that a part's modules import, anywhere in them."""
    found = set()
    for path in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                # An exported folder holds a copy of the runtime, under another name.
                shipped = path.parts[::-1].index("runtime") if "runtime" in path.parts else 0
                assert node.level <= shipped, f"{path} has a relative import"
                found |= {f"{node.module}.{alias.name}" for alias in node.names}
            elif isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
    return {name.split(".")[1] for name in found if name.startswith("spinnhmax.")} - {part}


def test_every_part_has_a_level():
    assert {path.stem for path in PACKAGE.glob("[!_]*")} - {"py"} <= set(LEVEL)


@pytest.mark.parametrize("part", sorted(LEVEL))
def test_imports_point_one_way(part):
    assert {other for other in imports(part) if LEVEL[other] >= LEVEL[part]} == set()


def test_the_emulator_knows_nothing_of_networks():
    assert imports("emulator") <= {"errors", "files", "parallel"}


def test_a_wheel_holds_every_package():
    setup = configparser.ConfigParser()
    setup.read(PACKAGE.parent / "setup.cfg")
    folders = (path.parent.relative_to(PACKAGE.parent) for path in PACKAGE.rglob("__init__.py"))
    packages = {".".join(folder.parts) for folder in folders}
    assert packages <= set(setup["options"]["packages"].split())
