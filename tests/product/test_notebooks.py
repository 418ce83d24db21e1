import nbformat
import pytest
from nbclient import NotebookClient

from tests.conftest import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("file", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda file: file.stem)
def test_notebook_runs_on_the_public_interface(file, tmp_path, request):
    notebook = nbformat.read(file, as_version=4)
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    assert not any(f"{word} {part}" in code for word in ("from", "import") for part in ("etl", "db"))
    if "shared/data" in code:
        request.getfixturevalue("shared_data")
    NotebookClient(notebook, timeout=600).execute(cwd=tmp_path)
    assert notebook.cells[-1].cell_type == "markdown" or notebook.cells[-1].outputs
