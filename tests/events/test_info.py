import json
import subprocess
import sys

import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from spinnhmax.cli.info import info
from spinnhmax.errors import InputError
from spinnhmax.events import write


def run(*arguments):
    app = typer.Typer()
    app.command()(info)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_json_with_reading_options(tmp_path):
    (tmp_path / "a.txt").write_text("1 2 9 0\n2 3 4 1\n")
    options = "--columns", "x,y,t,p", "--time-unit", "ms", "--sensor", "64x48"
    assert json.loads(run(tmp_path / "a.txt", "--json", *options)) == {
        "events": 2,
        "on_events": 1,
        "width": 64,
        "height": 48,
        "size_known": True,
        "start_us": 4000,
        "duration_us": 5000,
    }
    with pytest.raises(InputError, match="--sensor is 'wide'"):
        run(tmp_path / "a.txt", "--sensor", "wide")


@pytest.mark.parametrize(
    ("name", "width"), [("header_only_tonic.aedat", 346), ("header_test_240.aedat", 240)]
)
def test_a_header_without_events_is_described(data, name, width):
    result = json.loads(run(data / "formats" / name, "--json"))
    assert (result["events"], result["width"]) == (0, width)


def test_plot(tmp_path, make):
    write(tmp_path / "$a^$.npz", make())
    assert "600" in run(tmp_path / "$a^$.npz", "--plot", tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as picture:
        assert len(picture.getcolors(10**6)) > 20
    with pytest.raises(InputError, match=r"\.png"):
        run(tmp_path / "$a^$.npz", "--plot", tmp_path / "$a^$.npz")


def test_the_options_import_no_numerical_library():
    code = "import sys, spinnhmax.cli.info; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
