"""NumPy archives as NumPy and SciPy write them."""

import io
import zipfile
from typing import Any

import numpy as np
import pytest
import scipy.sparse

from certmdp import MDP, ModelError, ModelWarning, load, simulate, solve

CHAIN = np.eye(3)[[1, 2, 2]][:, None]


def load_arrays(**arrays: Any) -> MDP:
    np.savez("m.npz", **arrays)
    return load("m.npz")


def solve_arrays(**arrays: Any) -> Any:
    return pytest.approx(solve(load_arrays(**arrays), 0.5).values, abs=1e-6)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32"])
def test_terminals_may_be_mask_of_any_type(dtype):
    assert solve_arrays(P=CHAIN, R=np.ones((3, 1)), terminals=np.array([0, 0, 1], dtype)) == [1.5, 1, 0]


def test_reward_by_state_in_terminal_state_is_rejected():
    assert solve_arrays(P=CHAIN, R=[1, 1, 1], terminals=[2]) == [1.5, 1, 0]
    with pytest.raises(ModelError, match="ambiguous"):
        load_arrays(P=CHAIN, R=[1, 1, 100], terminals=[2])


def test_row_of_terminal_state_is_ignored():
    assert solve_arrays(P=CHAIN * [[[1]], [[1]], [[np.nan]]], R=[1, 1, 0], terminals=[2]) == [1.5, 1, 0]


def test_available_masks_actions():
    assert solve_arrays(P=np.ones((1, 2, 1)), R=[[1, 9]], available=[[True, False]]) == [2]


@pytest.mark.parametrize(
    "name", ["action_mask", "terminal_states", "done", "discount_factor", "action_costs", "O"]
)
def test_unread_array_that_could_change_model_is_rejected(name):
    with pytest.raises(ModelError, match=f"{name}|POMDP"):
        load_arrays(P=CHAIN, R=np.ones(3), **{name: np.ones(3)})


def test_two_names_for_one_array_are_rejected():
    with pytest.raises(ModelError, match="same meaning"):
        load_arrays(P=CHAIN, R=np.ones(3), gamma=0.5, beta=0.9)


def test_other_arrays_are_listed_whatever_their_type():
    with pytest.warns(ModelWarning, match="ignored.*metadata"):
        load_arrays(P=CHAIN, R=np.ones(3), metadata=np.zeros(1, [("co\xfbt", "f8")]))


@pytest.mark.parametrize("is_sparse", [False, True])
def test_rewards_of_listed_pairs_need_one_axis(is_sparse):
    rows = np.vstack([np.eye(3), np.eye(3)[[1, 2, 0]]])
    scipy.sparse.save_npz("matrix.npz", scipy.sparse.csr_array(rows))
    with np.load("matrix.npz") as matrix:
        arrays = dict(matrix) if is_sparse else {"Q": np.asfortranarray(rows)}
    arrays |= {"s_indices": np.tile(range(3), 2), "a_indices": np.repeat(range(2), 3)}
    assert solve_arrays(R=[1, 4, 0, 2, 3, 7], **arrays) == [6, 8, 10]
    with pytest.raises(ModelError, match=r"shape \[3, 2\], but needs \[6\]"):
        load_arrays(R=[[1, 2], [4, 3], [0, 7]], **arrays)


def test_measures_may_be_in_fortran_order():
    measures = np.arange(12.0).reshape(2, 3, 2)
    arrays = {"measure_names": ["a", "b"], "measures": np.asfortranarray(measures)}
    mdp = load_arrays(P=CHAIN.repeat(2, axis=1), R=np.ones(3), **arrays)
    assert np.ravel(mdp.measures["b"]).tolist() == measures[1].ravel().tolist()


def test_successor_table_may_end_episode():
    successors, rewards = np.int32([[0, 1], [0, 2], [-1, -1]]), np.float32([[0, 1], [0, 2], [0, 4]])
    assert solve_arrays(transitions=successors, rewards=rewards, state_names=["a", "b", "end"]) == [
        3,
        4,
        4,
        0,
    ]
    with pytest.raises(ModelError, match="holds 3"):
        load_arrays(transitions=successors + 1, rewards=rewards)
    with pytest.raises(ModelError, match="next states or probabilities"):
        load_arrays(P=np.eye(3, dtype=int), R=np.ones(3))


def test_rewards_by_next_state_are_not_averaged():
    mdp = load_arrays(P=np.full((2, 1, 2), 0.5), R=np.tile([100, -100], (2, 1, 1)))
    totals = simulate(mdp, [0, 0], steps=1, start=[1.0, 0.0])["policy"].totals["reward"]
    assert set(totals) == {100, -100}


def test_half_floats_big_endian_names_and_python_2_headers_are_read():
    arrays = {"P": CHAIN.astype("f2"), "R": np.ones(3), "state_names": np.array(["a", "b", "\xe9"], ">U1")}
    with zipfile.ZipFile("m.npz", "w") as archive:
        for name, array in arrays.items():
            np.save(buffer := io.BytesIO(), array)
            archive.writestr(f"{name}.npy", buffer.getvalue().replace(b"(3, 1, 3), }   ", b"(3L, 1L, 3L), }"))
    mdp = load("m.npz")
    assert list(mdp.states) == ["a", "b", "\xe9"]
    assert solve(mdp, 0.5).values == pytest.approx([2, 2, 2])


@pytest.mark.parametrize("names", [[b"a", b"b", b"\xe9"], ["a", "b", "\ud800"]])
def test_names_that_are_not_valid_text_are_rejected(names):
    with pytest.raises(ModelError, match="not valid Unicode text at index 2"):
        load_arrays(P=CHAIN, R=np.ones(3), state_names=names)
