"""Shared rows, new rewards, labels, tables, files and pickles."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from random_models import build_random_case

import certmdp
from certmdp import MDP, ModelError, solve


def test_shared_rows_are_stored_once():
    n = 200
    rows = np.random.default_rng(0).dirichlet(np.ones(n), n)
    stock, level = np.triu_indices(n)
    rewards = np.sqrt(level) - 0.1 * (level - stock)
    shared = MDP.from_pairs(stock, level - stock, rows, rewards, rows=level)
    assert shared.nbytes < rows[level].nbytes / 30
    assert len(pickle.dumps(shared)) < rows[level].nbytes / 30
    expanded = MDP.from_pairs(stock, level - stock, sp.csr_array(rows[level]), rewards)
    assert solve(shared, 0.9).values == pytest.approx(solve(expanded, 0.9).values, abs=1e-6)


def test_with_rewards_disables_and_enables_pairs():
    first = MDP.from_pairs([1, 0, 0], [0, 1, 0], [[0, 1], [0, 1], [1, 0]], rewards=[0, -np.inf, 1])
    second = first.with_rewards([0, 5, -np.inf])
    third = second.with_rewards(costs=[0, 5, 1])
    assert [mdp.available_actions(0) for mdp in (first, second, third)] == [[0], [1], [0, 1]]
    assert [solve(mdp, 0.5).values[0] for mdp in (first, second, third)] == pytest.approx([2, 5, 2])
    with pytest.raises(ModelError, match="state 0: it has no available action"):
        first.with_rewards([0, -np.inf, -np.inf])
    with pytest.raises(ModelError, match=r"shape \(4,\)"):
        first.with_rewards([0, 0, 0, 0])


def test_new_rewards_in_every_shape():
    case = build_random_case(1)
    blank = MDP.from_arrays(list(case.probabilities.swapaxes(0, 1)), np.zeros(9), available=case.available)
    case.assert_matches(blank.with_rewards(case.rewards))
    case.assert_matches(blank.with_rewards(case.rewards.ravel()))
    by_state = blank.with_rewards(np.arange(9)).rewards.reshape(9, 3)
    np.testing.assert_array_equal(by_state, np.where(case.available, np.arange(9)[:, None], -np.inf))


def build_labelled_model():
    return MDP.from_arrays(
        [np.eye(3), np.eye(3)[[1, 2, 2]]],
        costs=[[1, 2], [4, np.inf], [9, 9]],
        available=[[False, True], [True, True], [True, True]],
        terminals=["gone"],
        state_names=["new", ("worn", 1), "gone"],
        action_names=["keep", "sell"],
        coordinates={"age": [10, 20, 40]},
        measures={"energy": [5, 6, 0]},
        sets={"owned": [True, True, False]},
        start={"new": 1},
        discount=0.5,
    )


@pytest.mark.parametrize(
    "clone", [lambda mdp: mdp, copy.deepcopy, lambda mdp: pickle.loads(pickle.dumps(mdp))]
)
def test_labels_and_pickles(clone):
    mdp = clone(build_labelled_model())
    assert (mdp.states, mdp.actions) == (("new", ("worn", 1), "gone"), ("keep", "sell"))
    assert (mdp.terminals, mdp.start, mdp.sets) == (["gone"], {"new": 1}, {"owned": ["new", ("worn", 1)]})
    assert mdp.pair_states.tolist() == [-1, 0, 1, 1, -1, -1]
    assert mdp.measures["energy"].tolist() == [0, 5, 6, 6, 0, 0]
    assert mdp.axes == {"age": range(10, 41, 10)}
    np.testing.assert_allclose(solve(mdp).values_grid, [6, 8, np.nan, 0])
    assert solve(mdp.with_rewards(costs=[0, 2, 4, 1, 0, 0])).action(("worn", 1)) == "sell"


def test_names_that_are_tuples_of_integers_are_coordinates():
    start = pd.Series({"(1, 1)": 1.0, "(0, 1)": 0.0})
    mdp = MDP.from_arrays([np.eye(2)], [0, 2], state_names=[(0, 1), (1, 1)], terminals=(0, 1), start=start)
    assert (mdp.terminals, mdp.start[1, 1]) == ([(0, 1)], 1)
    np.testing.assert_allclose(solve(mdp, 0.5).values_grid, [[0], [4]])


def test_duplicate_coordinates_are_rejected_by_to_grid():
    mdp = MDP.from_arrays([np.eye(3)], [0, 0, 0], state_names="abc", coordinates={"x": [0, 4, 4]})
    with pytest.raises(ModelError, match=r"several states have the coordinates \(4\)"):
        mdp.to_grid([1, 2, 3])


@pytest.mark.parametrize("name", certmdp.examples.__all__)
def test_examples_survive_saving(name):
    mdp = getattr(certmdp.examples, name)()
    mdp.save(Path("model.csv"))
    original, loaded = solve(mdp), solve(certmdp.load("model.csv"), mdp.discount)
    assert [loaded.value(state) for state in mdp.states] == pytest.approx(original.values, abs=2e-6)


def test_examples_match_core_registry():
    with pytest.raises(ModelError) as caught:
        certmdp.examples._define_example("?")
    names = str(caught.value).split("choose from ")[1].replace("-", "_").split(", ")
    assert sorted(names) == certmdp.examples.__all__
    assert (
        certmdp.examples.forest(states=1e3).n_states,
        certmdp.examples.rover(map=["S", "G"]).n_states,
    ) == (1000, 3)
    with pytest.raises(ModelError, match="no parameter"):
        certmdp.examples.forest(fires=0.1)


TABLE = {
    "state": [10, 10, 20],
    "action": [5, 7, None],
    "next_state": [10, 20, None],
    "probability": [1, 1, None],
    "reward": [1, 5, None],
}


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_blank_cells_and_integer_names(frame):
    solution = solve(MDP.from_table(frame(TABLE)), 0.5)
    assert (solution.value(10), solution.action(10), solution.action(20)) == (pytest.approx(5), 7, None)
    assert solution.to_frame()["action"].tolist() == [7, None]


def test_tuples_and_numpy_scalars_in_table():
    table = {"state": [(0, 1), (1, 1)], "action": [True, False], "next_state": [(1, 1), (0, 1)]}
    table |= {"probability": [np.float32(1), np.int64(1)], "cost": [3, 0]}
    assert solve(MDP.from_table(table), 0.5).value((0, 1)) == pytest.approx(4)


def test_invalid_table_names_row_and_keyword():
    with pytest.raises(ModelError, match=r"row 1.*lots"):
        MDP.from_table(TABLE | {"reward": [1, "lots", None]})
    with pytest.raises(ModelError, match="has 1 rows"):
        MDP.from_table(TABLE | {"reward": [1]})
    open_ended = {name: column[:2] for name, column in TABLE.items()}
    with pytest.raises(ModelError, match="implicit_terminals=True"):
        MDP.from_table(open_ended)


def test_files():
    with pytest.raises(FileNotFoundError, match="absent"):
        certmdp.load("absent.csv")
    Path("bad.csv").write_text("state,action,next_state,probability,reward\na,go,a,half,1\n")
    with pytest.raises(ModelError, match=r"bad\.csv:2"):
        certmdp.load("bad.csv")
    lines = "discount: 0.5|values: cost|states: 1|actions: 1|observations: 1|T: 0 identity|O: 0 uniform"
    Path("one.pomdp").write_text(f"{lines}|R: * : * : * : * 3.0|".replace("|", "\n"))
    with pytest.raises(certmdp.ModelError, match=r"POMDP.*fully_observed=True"):
        certmdp.load("one.pomdp")
    with pytest.warns(certmdp.ModelWarning, match="POMDP"):
        assert solve(certmdp.load("one.pomdp", fully_observed=True)).values == pytest.approx([6])
