"""Real MATLAB, Arrow and CS747 files, which Python turns into arrays or a table.

CERTMDP_CORPUS names a directory with expected.csv and the files that it lists. Rust tests read the others.
"""

import csv
import os
from pathlib import Path

import numpy as np
import pyarrow.feather
import pytest
import scipy.io
import scipy.sparse

from certmdp import MDP, ModelError, load, solve

if "CERTMDP_CORPUS" not in os.environ:
    pytest.skip("CERTMDP_CORPUS is not set", allow_module_level=True)
CORPUS = Path(os.environ["CERTMDP_CORPUS"]).resolve()
ROWS = list(csv.DictReader((CORPUS / "expected.csv").read_text("utf-8").splitlines()))


def parametrize_rows(pattern):
    rows = [row for row in ROWS if Path(row["file"]).match(pattern)]
    assert rows
    return pytest.mark.parametrize("row", rows, ids=lambda row: row["file"])


def check_values(mdp, row):
    values = solve(mdp, float(row["discount"]), relative_tolerance=1e-10).values[: int(row["states"])]
    expected = [float(row[column]) for column in ("v_first", "v_last", "v_mean")]
    assert [values[0], values[-1], values.mean()] == pytest.approx(
        expected, rel=0, abs=1e-9 * abs(values).max()
    )


def check_counts(mdp, row):
    pairs = [(state, action) for state in mdp.states for action in mdp.available_actions(state)]
    loops = len(mdp.terminals)
    counts = [mdp.n_states, len(pairs) + loops, sum(len(mdp.outcomes(*pair)) for pair in pairs) + loops]
    assert counts == [int(row[column]) for column in ("states", "state_action_pairs", "nonzeros")]


@parametrize_rows("*.arr")
def test_arrow(row):
    mdp = MDP.from_table(pyarrow.feather.read_table(CORPUS / row["file"]))
    check_counts(mdp, row)
    check_values(mdp, row)


@parametrize_rows("cs747/*")
def test_cs747(row):
    lines = [line.split() for line in (CORPUS / row["file"]).read_text().splitlines()]
    columns = "state", "action", "next_state", "reward", "probability"
    table = [dict(zip(columns, words, strict=True)) for key, *words in lines if key == "transition"]
    mdp = MDP.from_table(table + [{"state": state} for state in row["terminal_states"].split()])
    check_counts(mdp, row)
    check_values(mdp, row)


@parametrize_rows("mat/*")
def test_matlab(row):
    cells = scipy.io.loadmat(CORPUS / row["file"])["P"][0]
    matrices = [scipy.sparse.csr_array(cell) for cell in cells]
    rewards = scipy.io.loadmat(CORPUS / "mat/platoon_K4_R.mat")["R"]
    with pytest.raises(ModelError, match=r"sum to 0\.[2-6]\d*, not 1"):
        MDP.from_arrays(matrices, rewards=rewards)

    # The expected values take missing probability as that of stopping, so it goes to an added state.
    sums = np.column_stack([matrix.sum(axis=1) for matrix in matrices])
    if "zero rows included" not in row["note"]:
        rewards = np.where(sums > 0, rewards, -np.inf)
    assert np.isfinite(rewards).sum() == int(row["state_action_pairs"])
    stop_probabilities = np.where(sums < 1 - 1e-12, 1 - sums, 0)
    closed = [
        scipy.sparse.block_array([[m, stop_probabilities[:, [a]]], [None, [[1.0]]]])
        for a, m in enumerate(matrices)
    ]
    check_values(MDP.from_arrays(closed, rewards=np.vstack([rewards, np.zeros(len(cells))])), row)


def test_matlab_file_error_suggests_loadmat():
    with pytest.raises(ModelError, match="loadmat"):
        load(CORPUS / "mat/unsupported/MAZE_DP_99.mat")
