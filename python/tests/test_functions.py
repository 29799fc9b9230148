"""Models written as functions over the user's own states."""

import enum
import itertools
from collections import namedtuple

import numpy as np
import pytest

from certmdp import MDP, ModelError, ModelWarning, evaluate, solve

Queues = namedtuple("Queues", "first second")


def step_walk(position, move):
    yield 1, min(max(position + move, -2), 2), position


def test_list_of_states_fixes_their_order():
    mdp = MDP.from_function(step_walk, states=[2, 1, 0, -1, -2], actions=[1, -1], initial=0)
    solution = solve(mdp, 0.5)
    assert solution.values == pytest.approx([4, 3, 1.5, -0.25, -2.125])
    assert (solution.value(2), solution.action(-2), mdp.start) == (solution.values[0], 1, {0: 1})


def test_integer_keys_are_not_read_as_indices():
    mdp = MDP.from_function(step_walk, initial=0, actions=lambda _: [1, -1])
    assert (mdp.states, mdp.actions) == ((0, 1, -1, 2, -2), (-1, 1))
    with pytest.raises(ModelError, match="no state 3"):
        mdp.state_number(3)
    with pytest.raises(ModelError, match="could mean either"):
        evaluate(mdp, [1] * 5, 0.5)
    assert evaluate(mdp, lambda _: -1, 0.5).value(-2) == pytest.approx(-4)


def test_named_tuples_give_grid():
    class Serve(enum.Enum):
        FIRST = 0
        SECOND = 1

    def step(queues, serve):
        left = Queues(*(max(length - (k == serve.value), 0) for k, length in enumerate(queues)))
        yield 1, left if any(left) else "empty", queues.first + 3 * queues.second

    mdp = MDP.from_function(step, actions=Serve, initial=Queues(2, 1), terminals="empty", minimize=True)
    solution = solve(mdp, 0.5)
    assert mdp.axes == {"first": range(3), "second": range(2)}
    np.testing.assert_allclose(solution.values_grid, [[np.nan, 3], [1, 4.5], [2.5, 6.25]], atol=1e-6)
    assert solution.policy_grid.tolist() == [[-1, 1], [0, 1], [0, 1]]
    assert (solution.action((2, 1)), solution.action("empty")) == (Serve.SECOND, None)


def test_measures_are_averaged_over_outcomes():
    outcomes = [(0.25, "a", 0, 8), (0.75, "a", 0, 0)]
    mdp = MDP.from_function(lambda *_: outcomes, actions=[None], initial="a", measures=["drops"])
    assert mdp.measures["drops"].tolist() == [2]


def test_terminals_may_be_one_state_and_must_match_some():
    arguments = {"step": lambda *_: [(1, (1, 1), 1)], "actions": [0], "initial": (0, 0)}
    assert MDP.from_function(**arguments, terminals=(1, 1)).terminals == [(1, 1)]
    with pytest.warns(ModelWarning, match="no state of the model is among terminals="):
        MDP.from_function(**arguments, terminals=["(1, 1)"])


def test_several_initial_states():
    assert MDP.from_function(step_walk, actions=[0], initial=[1, 2]).start == {1: 0.5, 2: 0.5}
    assert MDP.from_function(step_walk, actions=[0], initial={1: 0.25, 2: 0.75}).start == {1: 0.25, 2: 0.75}


def test_negative_infinite_reward_disables_action():
    mdp = MDP.from_function(lambda s, a: [(1, s, a)], actions=[-np.inf, 1], initial=0)
    assert mdp.available_actions(0) == [1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"step": lambda s, a: [(1, s + 1, 0)], "max_states": 1e2},
            "more than 100 .* such as 100.*max_states=",
        ),
        ({"states": itertools.count(), "max_states": 100}, "more than 100 states"),
        ({"step": lambda s, a: itertools.repeat((0.5, s, 0))}, "state 0, action 1: step yields more than"),
        ({"actions": lambda s: itertools.count()}, "state 0: actions yields more than"),
        ({"actions": itertools.count()}, "actions= holds more than"),
        ({"states": [0, 1]}, "state 1, action 1: next state 2 is not in states="),
        ({"states": [0, 1, 0]}, "state 0 is in states= twice"),
        ({"states": [1, 2]}, "initial state 0 is not in"),
        ({"actions": 3}, "actions= must be a list"),
        ({"initial": None}, "give initial="),
        ({"step": lambda s, a: None}, "state 0, action 1: step returned None"),
        ({"step": lambda s, a: (1, s, 0)}, "state 0, action 1: step gave 1; it must yield"),
        ({"step": lambda s, a: [(1, [s], 0)]}, "hashable"),
        ({"step": lambda s, a: [("a", 1, 0)]}, r"yield \(probability, next state, reward\)"),
        ({"step": lambda s, a: []}, "state 0, action 1: the probabilities sum to 0"),
        ({"step": lambda s, a: [(0.5, s, 0)]}, "state 0, action 1: the probabilities sum to 0.5"),
        ({"actions": lambda s: [] if s == 1 else [1]}, "state 1: it has no available action"),
    ],
)
def test_invalid_functions(change, message):
    with pytest.raises(ModelError, match=message):
        MDP.from_function(**{"step": step_walk, "actions": [1], "initial": 0} | change)


def test_exception_in_step_propagates_with_location():
    with pytest.raises(ZeroDivisionError) as caught:
        MDP.from_function(lambda s, a: [(1, s - 1, 1 / s)], actions=["down"], initial=3)
    assert caught.value.__notes__ == ["in step, at state 0, action down"]
