"""Reading, saving and pickling solutions."""

import gc
import pickle

import numpy as np
import pandas as pd
import pytest

import certmdp
from certmdp import ModelError, Solution, solve

ROVER = certmdp.examples.rover()
FIELDS = ["values", "policy", "lower", "upper", "error_bound", "policy_loss_bound", "residual", "tolerance"]
FIELDS += [
    "discount",
    "converged",
    "stop",
    "method",
    "reason",
    "techniques",
    "iterations",
    "work",
    "evaluated",
]


def assert_same(first, second):
    for field in FIELDS:
        np.testing.assert_array_equal(getattr(first, field), getattr(second, field), err_msg=field)


def test_lookups_grids_and_frames_agree():
    solution = solve(ROVER)
    state = ROVER.state_number((2, 3))
    assert (
        solution.value((2, 3)) == solution.value("(2, 3)") == solution.value(state) == solution.values[state]
    )
    assert solution.values_grid[2, 3] == solution.values[state]
    assert ROVER.actions[solution.policy_grid[2, 3]] == solution.action((2, 3))
    assert np.isnan(solution.values_grid[1, 1])
    row = solution.to_frame().iloc[state]
    assert (row["state"], row["action"], row["value"]) == (
        (2, 3),
        solution.action((2, 3)),
        solution.values[state],
    )
    assert (solution.action("done"), solution.value("done"), solution.optimal_actions("done")) == (
        None,
        0,
        [],
    )
    with pytest.raises(ModelError, match=r"no state \(1, 1\)"):
        solution.value((1, 1))
    assert len(repr(solution)) < 120


def test_q_values_attain_values():
    solution = solve(ROVER)
    assert solution.q_values.max(axis=1) == pytest.approx(solution.values, abs=1e-6)
    np.testing.assert_allclose(solution.advantages, solution.q_values - solution.values[:, None], atol=1e-6)
    assert solution.optimal_actions((0, 4)) == list(ROVER.actions)


def test_arrays_are_read_only_and_outlive_solution():
    values = solve(certmdp.examples.drone()).values
    gc.collect()
    assert values == pytest.approx([4100 / 59, 3600 / 59])
    with pytest.raises(ValueError, match="read-only"):
        values[0] = 0


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_array_with_changed_dtype_is_not_read_out_of_bounds():
    solution = solve(ROVER)
    solution.values.dtype = np.int8
    with pytest.raises(TypeError):
        solution.save("rover.json")


def test_pickle_keeps_everything():
    solution = solve(ROVER, method="q-value-iteration", keep_iterates=True)
    copy = pickle.loads(pickle.dumps(solution))
    assert_same(copy, solution)
    np.testing.assert_equal(copy.iterates, solution.iterates)
    np.testing.assert_array_equal(copy.q_values, solution.q_values)
    assert certmdp.verify(copy.mdp, copy)


def test_convergence_error_can_be_pickled():
    with pytest.raises(certmdp.ConvergenceError) as caught:
        solve(ROVER, method="value-iteration", max_iterations=1)
    assert_same(pickle.loads(pickle.dumps(caught.value)).solution, caught.value.solution)


def test_saving_and_loading():
    solution = solve(ROVER)
    solution.save("rover.json")
    attached = Solution.load("rover.json", pickle.loads(pickle.dumps(ROVER)))
    assert_same(attached, solution)
    np.testing.assert_array_equal(attached.policy_grid, solution.policy_grid)

    Solution.load("rover.json").save("again.json")
    detached = pickle.loads(pickle.dumps(Solution.load("again.json")))
    assert_same(detached, solution)
    assert detached.action((2, 3)) == solution.action((2, 3))
    assert certmdp.verify(ROVER, detached)
    with pytest.raises(ModelError, match="requires the model"):
        _ = detached.q_values
    with pytest.raises(ModelError, match="another model"):
        Solution.load("again.json", certmdp.examples.rover(slip=0.1))


def test_saving_table():
    solution = solve(ROVER)
    solution.save("rover.csv")
    assert pd.read_csv("rover.csv")["value"].tolist() == pytest.approx(solution.values, rel=1e-14)
    with pytest.raises(FileNotFoundError):
        solution.save("no/such/directory.json")
