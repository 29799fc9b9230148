"""Input that carries its own labels is never read in an order that contradicts them."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import certmdp
from certmdp import MDP, ModelError

STATES, ACTIONS = ["High", "Low"], ["deliver", "charge"]
P = np.array([[[0.6, 0.4], [1, 0]], [[0, 1], [0.8, 0.2]]])
REWARDS = pd.DataFrame([[10, 0], [-6, 0]], STATES, ACTIONS)
FRAMES = [pd.DataFrame(P[:, action], STATES, STATES) for action in range(2)]
OPTIMUM = np.array([4100, 3600]) / 59


def build_drone(**changes):
    named = {"state_names": STATES, "action_names": ACTIONS, "discount": 0.9}
    return MDP.from_arrays(**{"transitions": FRAMES, "rewards": REWARDS, **named, **changes})


def test_frames_in_models_order_are_read():
    for mdp in build_drone(), build_drone(state_names=None), build_drone().with_rewards(REWARDS):
        assert certmdp.solve(mdp).values == pytest.approx(OPTIMUM)


@pytest.mark.parametrize(
    "changes",
    [
        {"rewards": REWARDS[::-1]},
        {"rewards": REWARDS[::-1], "state_names": None},
        {"rewards": REWARDS.sort_index(axis=1)},
        {"rewards": pd.Series({"Low": 0, "High": 1})},
        {"rewards": pd.Series({1: 0, 0: 1})},
        {"available": (REWARDS < 10).sort_index(axis=1)},
        {"measures": {"energy": REWARDS[::-1]}},
        {"terminals": pd.Series({"Low": True, "High": False})},
        {"transitions": [FRAMES[0], FRAMES[1][::-1]]},
        {"transitions": [FRAMES[0][STATES[::-1]], FRAMES[1]], "state_names": None},
    ],
)
def test_frames_in_another_order_are_rejected(changes):
    with pytest.raises(ModelError, match="not in the model's order"):
        build_drone(**changes)


def test_permuted_columns_are_rejected_in_pairs_rewards_and_policies():
    with pytest.raises(ModelError, match="states in the columns"):
        MDP.from_pairs([0, 1], [0, 0], FRAMES[0][STATES[::-1]], rewards=[1, 2], state_names=STATES)
    with pytest.raises(ModelError, match="actions in the columns are not in the model's order, deliver, ch"):
        build_drone().with_rewards(REWARDS.sort_index(axis=1))
    with pytest.raises(ModelError, match="actions in the columns"):
        certmdp.evaluate(build_drone(), pl.DataFrame({"charge": [0, 1], "deliver": [1, 0]}))


def test_state_given_twice_is_rejected():
    with pytest.raises(ModelError, match="state High: it is in the policy twice"):
        certmdp.evaluate(build_drone(), {"High": "deliver", 0: "charge", "Low": "charge"})


@pytest.mark.parametrize("states", [[0, 1, 2], [1, 2, 0]])
@pytest.mark.parametrize("actions", [[0, 1, 2], [2, 0, 1]])
def test_solution_is_matched_by_name_to_permuted_model(states, actions):
    cube, rewards = np.random.default_rng(0).dirichlet([1, 1, 1], (3, 3)), 5 * np.eye(3) + [[0], [1], [2]]

    def build(states, actions):
        return MDP.from_arrays(
            cube[np.ix_(states, actions, states)],
            rewards=rewards[np.ix_(states, actions)],
            layout="sas",
            state_names=["abc"[state] for state in states],
            action_names=["xyz"[action] for action in actions],
            terminals=["c"],
            discount=0.9,
        )

    solution, other = certmdp.solve(build([0, 1, 2], [0, 1, 2])), build(states, actions)
    assert certmdp.evaluate(other, solution).values == pytest.approx(solution.values[states])
    assert certmdp.q_values(other, solution).max(axis=1) == pytest.approx(solution.values[states])
    assert certmdp.verify(other, solution, tolerance=1e-4).confirmed


def test_extension_of_another_format_is_rejected():
    for owner, name in (build_drone(), "model.json"), (certmdp.solve(build_drone()), "policy.ods"):
        Path(name).write_text("kept")
        with pytest.raises(ModelError, match="cannot write this kind of file"):
            owner.save(name)
        assert Path(name).read_text() == "kept"


@pytest.mark.parametrize("names", [None, list("wxyz")])
def test_solution_matches_table_that_omits_unavailable_action(names):
    rewards = [[-np.inf, 3, 1, 2]]
    mdp = MDP.from_arrays(np.ones((1, 4, 1)), rewards=rewards, layout="sas", action_names=names)
    mdp.save("model.csv")
    evaluated = certmdp.evaluate(certmdp.load("model.csv"), certmdp.solve(mdp, 0.9), 0.9)
    assert evaluated.values == pytest.approx([30])
