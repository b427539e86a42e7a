import csv
import io
import json
from dataclasses import replace

import pytest

from spinnhmax.bench.density import nengo_row
from spinnhmax.bench.density_report import density_csv
from spinnhmax.bench.density_workloads import workloads
from spinnhmax.cli import density, main
from spinnhmax.errors import InputError
from spinnhmax.mapping.boards import load_board


def test_every_stage_and_kind_is_a_workload():
    known = workloads()
    assert {"s1", "c1", "s2", "c2", "csnn", "reservoir"} < set(known)
    kinds = {(n.layers[1].neuron.cell, type(n.connections[0])) for n in known.values()}
    assert len(kinds) == 9


def test_both_scripts_run_and_are_charged_alike(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(density, "_NENGO_RESULT", tmp_path / "missing.json")
    options = ["--workload", "IF_curr_exp Sparse", "--rate", "2", "--rate", "150"]
    with pytest.raises(SystemExit, match="0"):
        main(["bench", "density", *options, "-o", str(tmp_path)])
    assert "Python 3.9" in capsys.readouterr().out
    rows = json.loads((tmp_path / "density.json").read_text())["rows"]
    by_key = {(row["script"], row["level"], row["rate_hz"]): row for row in rows}
    assert by_key["ordinary PyNN", "boots", None]["per_board"] == 256 * 808
    assert by_key["spinnhmax", "boots", None]["per_board"] == 256 * 808
    assert by_key["ordinary PyNN", "real time", 2]["per_core"] == 256
    assert by_key["ordinary PyNN", "real time", 150]["per_core"] in (32, 64, 128)
    assert by_key["spinnhmax", "real time", 150]["per_core"] < 256
    with (tmp_path / "density.csv").open() as file:
        assert [row["level"] for row in csv.DictReader(file)] == [row["level"] for row in rows]
    assert (tmp_path / "density.png").read_bytes().startswith(b"\x89PNG")


def test_the_nengo_row_and_text_that_looks_like_a_formula(tmp_path):
    path, board = tmp_path / "nengo.json", load_board("spin2")
    path.write_text('{"evidence": "=1+1", "inputs": 8, "neurons": 350, "cores": 10}')
    row = nengo_row(path, board)
    assert (row.per_core, row.per_chip, row.per_board) == (35, 35 * 17, 35 * 68)
    text = density_csv([row, replace(row, evidence="mapped")]).decode()
    assert [line["evidence"] for line in csv.DictReader(io.StringIO(text))] == ["'=1+1", "mapped"]
    path.write_text("[]")
    with pytest.raises(InputError, match="not from scripts/nengo-spinnaker"):
        nengo_row(path, board)
