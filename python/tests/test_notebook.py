"""Runs the example notebook, and moves its controls.

The cells run in this process. A kernel would add only sockets, on which it occasionally misses a message.
"""

from pathlib import Path

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display
from IPython.utils.capture import capture_output

NOTEBOOK = Path(__file__).parents[2] / "examples" / "tour.ipynb"
# A widget hides the errors of its function, so the pages are captured as they are displayed.
MOVE_THE_CONTROLS = """
import re
shown = []
display = shown.append
controls.update()
for control, value in zip(controls.kwargs_widgets, [0.5, 0.99, 0, 10], strict=True):
    control.value = value
for page in shown:
    print(*re.findall(r'data-label="(Sweep [^"]*)"', page.html), sep="|")
"""


@pytest.fixture
def run_cell(tmp_path):
    shell = InteractiveShell.instance(ipython_dir=str(tmp_path))

    def run(source):
        with capture_output() as captured:
            process_result = shell.run_cell(source)
            process_result.raise_error()
            if process_result.result is not None:
                display(process_result.result)
        return captured

    yield run
    shell.restore_sys_module_state()
    InteractiveShell.clear_instance()


def test_notebook_renders_and_sliders_update_report(run_cell):
    cells = nbformat.read(NOTEBOOK, as_version=4).cells
    model, solution, rovers, report, _ = (run_cell(c.source).outputs for c in cells if c.cell_type == "code")
    assert "Arrows carry probabilities" in model[0].data["text/html"]
    assert "69.492" in solution[0].data["text/html"]
    assert ["wall" in rover.data["text/html"] for rover in rovers] == [True, True]
    assert "3.0171" in report[0].data["text/html"]

    stdout = run_cell(MOVE_THE_CONTROLS).stdout.splitlines()
    pages = [line.split("|") for line in stdout if line.startswith("Sweep")]
    assert len({tuple(labels) for labels in pages}) == len(pages) == 5
    assert pages[0][-1] == "Sweep 30: error 0.6613, residual 0.07348, envelope 0.6715"
    # Without asymmetry both states are worth 1 / (1 - 0.5), and the second starts at -10.
    assert pages[-1][0] == "Sweep 0: error 12"
