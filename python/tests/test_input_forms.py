"""Every form of input gives QuantEcon's answer."""

import dataclasses

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from random_models import build_random_case

from certmdp import MDP

pytestmark = pytest.mark.parametrize("case", [build_random_case(seed) for seed in range(4)])

LAYOUTS = {"sas": (0, 1, 2), "ass": (1, 0, 2), "ssa": (0, 2, 1)}


def make_unaligned(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


def make_noncanonical(matrix):
    """CSR with each entry in two halves, in decreasing order of column."""
    rows, columns = matrix[:, ::-1].nonzero()
    columns = matrix.shape[1] - 1 - columns
    starts = 2 * np.searchsorted(rows, np.arange(len(matrix) + 1))
    return sp.csr_array((matrix[rows, columns].repeat(2) / 2, columns.repeat(2), starts), shape=matrix.shape)


DENSE = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "float32": lambda array: array.astype(np.float32),
    "big-endian": lambda array: array.astype(">f8"),
    "strided": lambda array: array.repeat(2, axis=-1)[..., ::2],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "unaligned": make_unaligned,
    "lists": np.ndarray.tolist,
}
SPARSE = {
    f"{name}_{kind}": getattr(sp, f"{name}_{kind}")
    for name in ("csr", "csc", "coo", "bsr", "lil", "dok", "dia")
    for kind in ("matrix", "array")
} | {
    "noncanonical csr": make_noncanonical,
    "noncanonical coo": lambda matrix: make_noncanonical(matrix).tocoo(),
    "sparse float32": lambda matrix: sp.csr_array(matrix, dtype=np.float32),
}
MATRICES = {"np.matrix": lambda array: array.view(np.matrix), "fortran": np.asfortranarray} | SPARSE


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("form", DENSE)
def test_dense_arrays(case, layout, form):
    probabilities, outcome_rewards = (
        DENSE[form](array.transpose(LAYOUTS[layout])) for array in (case.probabilities, case.outcome_rewards)
    )
    case.assert_matches(MDP.from_arrays(probabilities, rewards=DENSE[form](case.rewards), layout=layout))
    case.assert_matches(
        MDP.from_arrays(probabilities, rewards=outcome_rewards, layout=layout, available=case.available)
    )


@pytest.mark.parametrize(
    ("first", "second"), [(np.ascontiguousarray, np.asarray), (np.asarray, np.ascontiguousarray)]
)
def test_transitions_and_rewards_in_different_memory_orders(case, first, second):
    probabilities, outcome_rewards = (
        first(case.probabilities.swapaxes(0, 1)),
        second(case.outcome_rewards.swapaxes(0, 1)),
    )
    case.assert_matches(
        MDP.from_arrays(probabilities, rewards=outcome_rewards, layout="ass", available=case.available)
    )


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("form", MATRICES)
def test_one_matrix_for_each_action(case, form):
    probabilities, outcome_rewards = (
        [MATRICES[form](m) for m in cube.swapaxes(0, 1)]
        for cube in (case.probabilities, case.outcome_rewards)
    )
    case.assert_matches(MDP.from_arrays(probabilities, rewards=case.rewards))
    case.assert_matches(MDP.from_arrays(probabilities, rewards=outcome_rewards, available=case.available))


def test_object_array_of_sparse_and_dense_matrices(case):
    probabilities = np.empty(case.available.shape[1], object)
    for action, matrix in enumerate(case.probabilities.swapaxes(0, 1)):
        probabilities[action] = sp.csr_matrix(matrix) if action % 2 else matrix
    case.assert_matches(
        MDP.from_arrays(probabilities, rewards=case.outcome_rewards.swapaxes(0, 1), available=case.available)
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_sparse_array_of_three_dimensions(case, layout):
    probabilities, outcome_rewards = (
        sp.coo_array(cube.transpose(LAYOUTS[layout])) for cube in (case.probabilities, case.outcome_rewards)
    )
    case.assert_matches(
        MDP.from_arrays(probabilities, rewards=outcome_rewards, layout=layout, available=case.available)
    )


def test_rewards_by_state(case):
    rewards = np.arange(len(case.probabilities)) ** 2
    total_rewards = dataclasses.replace(
        case, outcome_rewards=rewards[:, None, None] + 0 * case.outcome_rewards
    )
    total_rewards.assert_matches(
        MDP.from_arrays(case.probabilities, rewards=rewards, layout="sas", available=case.available)
    )


def test_integer_arrays(case):
    deterministic = np.eye(len(case.probabilities), dtype=np.int8)[case.probabilities.argmax(axis=2)]
    # Each action has a different reward, so that two with the same next state do not tie.
    outcome_rewards = (case.outcome_rewards * 10 + np.arange(deterministic.shape[1])[:, None]).astype(
        np.int16
    )
    exact = dataclasses.replace(
        case, probabilities=deterministic.astype(float), outcome_rewards=outcome_rewards.astype(float)
    )
    exact.assert_matches(
        MDP.from_arrays(
            deterministic, rewards=outcome_rewards, layout="sas", available=case.available.astype(int)
        )
    )


def test_rows_of_zeros_mark_unavailable_actions(case):
    case.assert_matches(
        MDP.from_arrays(
            case.probabilities * case.available[..., None], rewards=case.outcome_rewards, layout="sas"
        )
    )


def test_costs(case):
    case.assert_matches(MDP.from_arrays(case.probabilities, costs=-case.rewards, layout="sas"), sign=-1)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize("form", DENSE | MATRICES)
def test_pairs_in_any_order(case, form):
    convert = (DENSE | MATRICES)[form]
    pairs = states, actions = tuple(np.random.default_rng(0).permutation(np.argwhere(case.available)).T)
    probabilities = convert(case.probabilities[pairs])
    case.assert_matches(MDP.from_pairs(states, actions, probabilities, rewards=case.rewards[pairs]))
    case.assert_matches(
        MDP.from_pairs(states, actions, probabilities, rewards=convert(case.outcome_rewards[pairs]))
    )


@pytest.mark.parametrize("convert", [list, pd.Series, np.uint8, np.int32, np.uint64, np.float64])
def test_pair_indices_of_any_type(case, convert):
    pairs = case.available.nonzero()
    case.assert_matches(
        MDP.from_pairs(*map(convert, pairs), case.probabilities[pairs], rewards=case.rewards[pairs])
    )


def test_pairs_with_row_indices(case):
    pairs = case.available.nonzero()
    distinct, rows = np.unique(case.probabilities[pairs], axis=0, return_inverse=True)
    case.assert_matches(
        MDP.from_pairs(*pairs, distinct, rows=rows.ravel(), rewards=case.outcome_rewards[pairs])
    )


FRAMES = {
    "dict": dict,
    "records": lambda columns: pd.DataFrame(columns).to_dict("records"),
    "pandas": pd.DataFrame,
    "pandas with an index": lambda columns: pd.DataFrame(columns).set_index(["state", "action"]),
    "nullable pandas": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "structured array": lambda columns: pd.DataFrame(columns).to_records(index=False),
    "polars": pl.DataFrame,
    "arrow": pa.table,
}


@pytest.mark.parametrize("frame", FRAMES)
def test_tables(case, frame):
    outcomes = (case.probabilities * case.available[..., None]).nonzero()
    columns = dict(zip(["state", "action", "next_state"], outcomes, strict=True))
    columns |= {"probability": case.probabilities[outcomes], "reward": case.outcome_rewards[outcomes]}
    case.assert_matches(MDP.from_table(FRAMES[frame](columns)))


def test_from_function(case):
    def step(state, action):
        return zip(
            case.probabilities[state, action], states, case.outcome_rewards[state, action], strict=True
        )

    states = range(len(case.probabilities))
    case.assert_matches(
        MDP.from_function(step, states=states, actions=lambda s: case.available[s].nonzero()[0][::-1])
    )
