"""The files in `released/` were written by the first release, and must still open whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import certmdp

DIRECTORY = Path(__file__).parent / "released"
START_COST = 253.8552530347


@pytest.fixture(scope="module")
def mdp():
    return certmdp.load(DIRECTORY / "scheduler.umb")


@pytest.mark.parametrize("extension", ["csv", "drn", "mdp", "npz", "umb", "xlsx"])
def test_model_has_released_value(extension):
    values = certmdp.solve(certmdp.load(DIRECTORY / f"scheduler.{extension}"), discount=0.99).values
    assert abs(values[0]) == pytest.approx(START_COST, abs=1e-5)


@pytest.mark.parametrize(
    "criterion", ["average", "constrained", "discounted", "horizon", "reach", "soft", "total"]
)
def test_solution_loads_and_verifies(mdp, criterion):
    path = DIRECTORY / f"{criterion}.json"
    solution = certmdp.Solution.load(path, mdp)
    expected = np.array(json.loads(path.read_text())["values"], float)
    assert np.array_equal(np.ravel(solution.values)[: len(expected)], expected)
    assert certmdp.verify(mdp, solution).confirmed


def test_checkpoint_resumes(mdp):
    checkpoint = shutil.copyfile(DIRECTORY / "discounted.checkpoint", "copy.checkpoint")
    resumed = certmdp.solve(mdp, discount=0.99, checkpoint=checkpoint)
    assert resumed.work.backups < certmdp.solve(mdp, discount=0.99).work.backups
