import pandas as pd
import pytest

from pseudosiamese import InputError, simulate


def read_csv_bytes(directory):
    return {path.name: path.read_bytes() for path in directory.glob("*.csv")}


def test_simulate_command_matches_function(cli, tmp_path):
    result = cli("simulate", "one", "--submissions", 100, "--seed", 3, "--misconduct", 0.1, "--complete")
    assert result.returncode == 0, result.stderr
    assert "submissions.csv: 100 rows" in result.stdout
    simulate(tmp_path / "other", 100, 3, misconduct=0.1, complete=True)
    assert read_csv_bytes(tmp_path / "one") == read_csv_bytes(tmp_path / "other")
    assert len(read_csv_bytes(tmp_path / "one")) == 6
    assert list(pd.read_csv(tmp_path / "one" / "truth.csv"))[:3] == ["submission_id", "label", "kind"]


def test_simulate_deletes_tables_of_previous_run(tmp_path):
    simulate(tmp_path, 50, complete=True)
    second = simulate(tmp_path, 50, seed=3)
    assert "events" not in second.tables
    assert set(read_csv_bytes(tmp_path)) == {f"{name}.csv" for name in [*second.tables, "truth"]}


@pytest.mark.parametrize("name", ["submissions.csv", "Reviews.xlsx", "labels.csv"])
def test_simulate_does_not_overwrite_user_tables(tmp_path, name):
    simulate(tmp_path, 50)
    (tmp_path / name).write_text("submission_id\nreal\n")
    before = read_csv_bytes(tmp_path)
    with pytest.raises(InputError, match=f"{name} was not written by simulate"):
        simulate(tmp_path, 50, seed=1)
    assert read_csv_bytes(tmp_path) == before


def test_simulate_command_error_has_no_traceback_and_writes_nothing(cli, tmp_path):
    result = cli("simulate", "out", "--texts", "missing.csv")
    assert result.returncode == 1
    assert "missing.csv" in result.stderr
    assert "Traceback" not in result.stderr
    assert not (tmp_path / "out").exists()
