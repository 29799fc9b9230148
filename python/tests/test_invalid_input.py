"""Bad arrays get a typed error that locates the invalid entry, and never crash the interpreter."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp

import certmdp
from certmdp import MDP, ModelError, SettingsError

EYE = np.eye(3)
TRANSITIONS = np.full((3, 2, 3), 1 / 3)
PAIRS = {"states": [0, 1, 2], "actions": [0, 0, 0], "transitions": EYE, "rewards": [1, 2, 3]}
ARRAYS = {"transitions": TRANSITIONS, "rewards": np.zeros((3, 2)), "layout": "sas"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"states": [0, 1, 3]}, "pair 2 has state 3"),
        ({"states": [0, -1, 2]}, "pair 1 has state -1"),
        ({"states": np.array([0, 1, 2**32 + 2])}, "state 4294967298"),
        ({"states": np.array([0, 1, 2**64 - 1], np.uint64)}, "must hold integers"),
        ({"states": [0, 1, 1.5]}, "entry 2 is 1.5"),
        ({"states": [0, 1, np.nan]}, "entry 2 is nan"),
        ({"states": ["a", "b", "c"]}, "states must hold real numbers"),
        ({"states": [[0, 1, 2]]}, "one dimension"),
        ({"actions": [0, 0, -1]}, "action -1"),
        ({"actions": [0, 0]}, "2 actions for 3 pairs"),
        ({"rows": [0, 1, 3]}, "state 2, action 0: row 3 does not exist"),
        ({"rows": [0, 1, -1], "rewards": EYE}, "state 2, action 0: row -1 does not exist"),
        ({"rewards": [1, 2]}, "2 rewards or costs for 3 pairs"),
        ({"rewards": [1, None, 3]}, "state 1, action 0: the reward is NaN"),
        ({"rewards": np.ma.array([1, 2, 3], mask=[0, 1, 0])}, "state 1, action 0: the reward is NaN"),
        ({"rewards": [1, np.inf, 3]}, "state 1, action 0: the reward is inf"),
        ({"rewards": np.ones((3, 1))}, r"shape \(3, 1\)"),
        ({"rewards": np.ones((2, 3))}, "2 rows of amounts for 3 pairs"),
        ({"rewards": None}, "either rewards="),
        ({"costs": [1, 2, 3]}, "either rewards="),
        ({"transitions": EYE + 0j}, "real numbers, not complex128"),
        ({"transitions": sp.coo_array(EYE + 0j)}, "real numbers, not complex128"),
        ({"transitions": [[1, 0, 0], [1], [1, 0, 0]]}, "rectangular"),
        ({"transitions": [1, 0, 0]}, "a column for each state"),
        ({"transitions": np.zeros((3, 0))}, "no states"),
        ({"transitions": sp.csr_array((3, 2**40))}, "at most 2147483647 states"),
        ({"transitions": sp.csr_array((3, 2**31 - 1))}, "state 3: it has no available action"),
        ({"transitions": [[1, 0, 0], [1.5, -0.5, 0], [1, 0, 0]]}, "state 1, action 0: .* is -0.5"),
        ({"transitions": EYE * 0.99}, r"normalize=True"),
        ({"available": [True, False]}, r"shape \(3,\)"),
        ({"terminals": [3]}, "no state 3"),
        ({"terminals": [-1]}, "no state -1"),
        ({"state_names": ["a", "b"]}, "2 state_names for 3 states"),
        ({"state_names": ["a", "b", "a"]}, 'two states are named "a"'),
        ({"state_names": "abc", "action_names": ["go"], "rewards": [0, np.nan, 0]}, "state b, action go"),
        ({"coordinates": {"x": [0, 1]}}, "2 entries for 3 states"),
        ({"measures": {"energy": [0, np.nan, 0]}}, "state 1, action 0: the measure energy"),
        ({"start": [0.5, 0.4, 0]}, "sum to 0.9"),
        ({"start": [1]}, "a probability for each state"),
    ],
)
def test_invalid_pairs(change, message):
    with pytest.raises(ModelError, match=message):
        MDP.from_pairs(**PAIRS | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"layout": "ass"}, "2 states but 3 next states"),
        ({"layout": "sa"}, "no layout 'sa'"),
        ({"transitions": EYE}, "use MDP.from_pairs"),
        ({"transitions": sp.csr_array(EYE)}, "use MDP.from_pairs"),
        ({"transitions": []}, "three dimensions"),
        ({"transitions": np.zeros((0, 2, 0)), "rewards": []}, "no states"),
        ({"transitions": np.zeros((3, 0, 3)), "rewards": [0, 0, 0]}, "state 0: it has no available action"),
        ({"transitions": [sp.eye(3), sp.eye(3)]}, "omit layout"),
        ({"transitions": [sp.eye(3), sp.eye(2)], "layout": None}, r"action 1: .* shape \(2, 2\)"),
        ({"transitions": [EYE, np.eye(2)], "layout": None}, "rectangular"),
        ({"rewards": np.zeros((2, 3))}, "transpose them"),
        ({"transitions": [EYE] * 3, "rewards": list(EYE), "layout": None}, "by state or by action"),
        ({"rewards": np.zeros((3, 4, 3))}, "3 states and 4 actions"),
        ({"action_names": ["only"]}, "1 action_names for 2 actions"),
    ],
)
def test_invalid_arrays(change, message):
    with pytest.raises(ModelError, match=message):
        MDP.from_arrays(**ARRAYS | change)


def test_misspelt_option_is_not_ignored():
    with pytest.raises(TypeError, match="'terminal'"):
        MDP.from_arrays(**ARRAYS, terminal=[0])


@pytest.mark.parametrize("number", [-5, 2**30])
@pytest.mark.parametrize(
    ("kind", "part"),
    [(kind, part) for kind in ("csr", "csc", "bsr") for part in ("indices", "indptr")]
    + [("coo", "row"), ("coo", "col")],
)
def test_malformed_sparse_matrix_is_rejected(kind, part, number):
    matrix = sp.csr_array(EYE).asformat(kind)
    getattr(matrix, part)[1] = number
    for build in (
        lambda: MDP.from_pairs(**PAIRS | {"transitions": matrix}),
        lambda: MDP.from_pairs(**PAIRS | {"rewards": matrix}),
        lambda: MDP.from_arrays([matrix], rewards=[1, 2, 3]),
        lambda: MDP.from_arrays([EYE] * 3, rewards=matrix),
    ):
        with pytest.raises(ModelError, match=r"sparse matrix.* is (malformed|damaged)|next state"):
            build()


def test_model_copies_input_arrays():
    matrix, rewards, states = sp.csr_array(EYE), np.array([1.0, 2.0, 3.0]), np.arange(3)
    mdp = MDP.from_pairs(states, [0, 0, 0], matrix, rewards)
    matrix.indices[:], matrix.data[:], rewards[:], states[:] = 2**30, np.nan, 0, -1
    assert certmdp.solve(mdp, 0.5).values == pytest.approx([2, 4, 6])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"discount": None}, "stores no discount"),
        ({"discount": 1.01}, "from 0 to 1"),
        ({"discount": np.nan}, "not NaN"),
        ({"interest": 0.04}, "not both"),
        ({"discount": None, "interest": -1}, "interest= must be above 0"),
        ({"method": "newton"}, "choose from auto, value-iteration"),
        ({"tolerance": 0}, "above 0"),
        ({"threads": -1}, "threads= must be a non-negative integer, not -1"),
        ({"time_limit": np.nan}, "seconds"),
        ({"stopping_rule": "span"}, "together"),
        ({"sweeps": 3}, "sweeps= requires method=.modified-policy-iteration"),
    ],
)
def test_invalid_settings(settings, message):
    with pytest.raises(SettingsError, match=message):
        certmdp.solve(MDP.from_pairs(**PAIRS), **{"discount": 0.9} | settings)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ([0], "1 actions in the policy for 2 states"),
        ([0, 2**32], "state Low: .*action 4294967296"),
        ([0, -1], "state Low: the policy gives no action"),
        (["deliver", "chrage"], "state Low: there is no action chrage; did you mean charge"),
        ({"High": "deliver"}, "state Low: it is missing"),
        ([[0.5, 0.6], [1, 0]], "state High: .*sum"),
        ([[1.5, -0.5], [1, 0]], "state High"),
        ([[1, 0, 0], [1, 0, 0]], r"shape \(2, 2\)"),
    ],
)
def test_invalid_policies(policy, message):
    with pytest.raises(ModelError, match=message):
        certmdp.evaluate(certmdp.examples.drone(), policy)


def test_errors_survive_pickling():
    with pytest.raises(ModelError) as caught:
        MDP.from_pairs(**PAIRS | {"rewards": [0, np.nan, 0]})
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.state, copy.action) == (str(caught.value), 1, 0)
    assert isinstance(copy, ValueError)


def test_interest_given_as_percentage_is_rejected():
    with pytest.raises(SettingsError, match=r"400% a period.*interest=0\.04, or else discount=0\.2"):
        certmdp.solve(certmdp.examples.drone(), interest=4)
