from trained import command


def test_the_drawings_need_no_data(capsys):
    result, _ = command(capsys, "bench", "accuracy", "--only", "drawings", "--limit", 48, "--json")
    assert [row["n"] for row in result["rows"]] == [48, 48]
    for row in result["rows"]:
        assert row["interval"][0] < 0.98 <= row["accuracy"]
        assert row["baseline_accuracy"] >= 0.9  # drawn objects are easy, once they are centred


def test_the_spin4_model_s_c1_is_close_to_the_true_max(capsys, data, tmp_path):
    sections = "--only", "digits", "--only", "disturbed", "--only", "tolerance"
    options = *sections, "--limit", 10, "--plot", tmp_path / "a.png"
    result, _ = command(capsys, "bench", "accuracy", "--data", data, *options, "--json")
    costs = {row["model"]: row["details"] for row in result["rows"] if row["details"]}
    assert costs["nmnist-spin4"]["c1_error"] <= 0.21  # its short time constants cost a little
    assert costs["nmnist-spin2"]["cores"] <= 48
    assert (tmp_path / "a.png").stat().st_size > 10_000
