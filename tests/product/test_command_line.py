"""What all commands share: logging, errors and imports."""

import subprocess
import sys

import pytest

import pseudosiamese

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("arguments", [("--verbose", "score"), ("score", "--verbose")], ids=" ".join)
def test_verbose_logs_the_traceback_of_an_error(cli, arguments):
    result = cli(*arguments)
    assert result.returncode == 1
    assert "Traceback" in result.stderr and result.stderr.splitlines()[-1].startswith("Error: ")


def test_error_is_one_line_without_verbose(cli):
    assert len(cli("score").stderr.splitlines()) == 1


def test_missing_database_raises_a_subclass_of_the_documented_base(tmp_path):
    with pytest.raises(pseudosiamese.PseudosiameseError) as raised:
        pseudosiamese.score(db=tmp_path / "absent.db")
    assert type(raised.value) is not pseudosiamese.PseudosiameseError


@pytest.mark.parametrize("name", ["db", "etl"])
def test_import_names_the_module_that_shadows_a_package(name, tmp_path):
    (tmp_path / f"{name}.py").write_text("raise SystemExit('The module was run.')")
    command = [sys.executable, "-c", "import pseudosiamese"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert f"{name}.py has the same name" in result.stderr.splitlines()[-1]
