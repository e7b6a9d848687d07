"""The example notebook, in a real kernel, in the folder of a student who has files of our names."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from model import store

NOTEBOOK = Path(__file__).parents[2] / "examples" / "assignment.ipynb"
BRIEF = "\nGENERATED_LAPS, EPOCHS, EPOCH_SAMPLES = 0.2, 1, 8000"
BEFORE = """
import sys
sys.path.insert(0, "")  # a kernel puts it before installed packages, but after a PYTHONPATH
import model
model.kept = True
"""
AFTER = """
import importlib
import drive, model
print(model.kept, importlib.reload(model).WHOSE, drive.WHOSE)
"""


@pytest.mark.slow
def test_the_assignment_runs_beside_the_students_own_modules(tmp_path):
    for name in ("model", "drive"):
        (tmp_path / f"{name}.py").write_text(f"WHOSE = 'my {name}'")
    notebook = nbformat.read(NOTEBOOK, 4)
    (settings,) = (one for one in notebook.cells if "parameters" in one.metadata.get("tags", ()))
    settings.source += BRIEF
    cell = nbformat.v4.new_code_cell
    notebook.cells = [cell(BEFORE), *notebook.cells, cell(AFTER)]
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for one in notebook.cells for output in one.get("outputs", ())]
    assert outputs[-1].text == "True my model my drive\n"
    shown = "".join(one.data["text/html"] for one in outputs if "text/html" in one.get("data", ()))
    assert "Saved mine.keras" in shown
    assert "Saved own.keras" in shown
    assert store.read(tmp_path / "mine.keras").card.recipe == "own"
    assert (tmp_path / "report.html").stat().st_size > 10_000
    assert (tmp_path / "model.h5").stat().st_size > 10_000
