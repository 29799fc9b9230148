"""Ambiguous input is rejected, and valid input in less common forms is read."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import certmdp
from certmdp import MDP, ModelError

CORRIDOR = [np.eye(3)[[0, 0, 2]], np.eye(3)[[0, 2, 2]]]
CHAIN = [np.eye(3)[[1, 2, 2]]]
STATE_REWARDS = np.array([-100, -3, 100])


@pytest.mark.parametrize(
    "amounts",
    [
        {"rewards": STATE_REWARDS},
        {"costs": STATE_REWARDS},
        {"rewards": np.column_stack([STATE_REWARDS, STATE_REWARDS])},
        {"rewards": [0, 1, 0], "measures": {"prize": STATE_REWARDS}},
    ],
)
def test_reward_by_state_in_terminal_state_is_rejected(amounts):
    with pytest.raises(ModelError, match=r"state pit: it is terminal.*To pay it once.*To pay nothing"):
        MDP.from_arrays(CORRIDOR, terminals=[0, 2], state_names=["pit", "path", "goal"], **amounts)


def test_with_rewards_rejects_reward_in_terminal_state():
    mdp = MDP.from_arrays(CORRIDOR, rewards=[-3, -3, -3], terminals=[0, 2])
    with pytest.raises(ModelError, match="ambiguous"):
        mdp.with_rewards(STATE_REWARDS)
    assert_allclose(certmdp.solve(mdp.with_rewards([0, -2, 0]), 0.8).values, [0, -2, 0], atol=1e-6)
    chain = MDP.from_arrays(CHAIN, rewards=[1, 2, 0], terminals=[2])
    assert chain.with_rewards(2 * chain.rewards).rewards[1] == 4
    with pytest.raises(ModelError, match="ambiguous"):
        chain.with_rewards(STATE_REWARDS)


@pytest.mark.parametrize("dtype", [bool, "uint8", "int64", "float32"])
def test_numeric_mask_selects_states(dtype):
    mask = np.array([0, 0, 1], dtype)
    mdp = MDP.from_arrays(CHAIN, rewards=np.ones(3), terminals=mask, sets={"last": mask.tolist()})
    assert (mdp.terminals, mdp.sets) == ([2], {"last": [2]})
    endless = MDP.from_arrays(CHAIN, rewards=np.ones(3))
    assert_allclose(certmdp.solve(endless, 0.5, until=mask).values, [1.5, 1, 0], atol=1e-6)
    assert_allclose(certmdp.solve(endless, reach=mask[::-1]).values, [1, 0, 0], atol=1e-6)
    arguments = {"states": range(3), "actions": [0], "events": [0], "probabilities": [1]}
    assert MDP.from_events(lambda s, a, e: (s, 1), terminals=mask, **arguments).terminals == [2]


def test_ambiguous_zero_one_list_is_rejected():
    with pytest.raises(ModelError, match="indices or a 0/1 mask"):
        MDP.from_arrays([np.eye(2)], rewards=[0, 0], terminals=[0, 1])
    with pytest.raises(ModelError, match="4 entries for 3 states"):
        MDP.from_arrays(CHAIN, rewards=np.zeros(3), terminals=[0, 0, 0, 1])
    assert MDP.from_arrays([np.eye(2)], rewards=[0, 0], terminals={0, 1}).terminals == [0, 1]
    assert MDP.from_arrays(CHAIN, rewards=np.zeros(3), terminals=[0, 1]).terminals == [0, 1]


def test_labelled_mask_in_another_order_is_rejected():
    pandas = pytest.importorskip("pandas")
    mdp = MDP.from_arrays(CHAIN, rewards=np.ones(3), state_names=list("abc"))
    with pytest.raises(ModelError, match="not in the model's order"):
        certmdp.solve(mdp, reach=pandas.Series({"c": True, "b": False, "a": False}))


@pytest.mark.parametrize(
    ("start", "expected"),
    [("b", {"b": 1}), (2, {"c": 1}), ([0, 1, 0], {"b": 1}), (["a", "c"], {"a": 0.5, "c": 0.5})],
)
def test_start_forms(start, expected):
    assert MDP.from_arrays(CHAIN, rewards=np.ones(3), state_names=list("abc"), start=start).start == expected


def test_none_marks_unavailable_action():
    transitions = [[[1.0, 0.0], [0.0, 1.0]], [None, [0.0, 1.0]]]
    for rewards in ([[[1, 0], [0, 3]], [None, [0, 1]]], [[1, 3], [None, 1]]):
        mdp = MDP.from_arrays(transitions, rewards=rewards, layout="sas")
        assert_allclose(certmdp.solve(mdp, 0.5).values, [4, 2], atol=1e-6)


def test_pandas_missing_values_of_unavailable_actions_are_ignored():
    pandas = pytest.importorskip("pandas")
    rewards = pandas.DataFrame([[1, None], [2, 3], [4, 5]]).convert_dtypes()
    mdp = MDP.from_arrays(CORRIDOR, rewards=rewards, available=rewards.notna())
    assert mdp.rewards.tolist() == [1, -np.inf, 2, 3, 4, 5]


def test_probability_that_is_negative_by_rounding_is_zero():
    row = [1.0 - 0.9 - 0.1, 0.9, 0.1]
    assert row[0] < 0
    models = [
        MDP.from_arrays([[row]] * 3, rewards=np.ones(3), layout="sas"),
        MDP.from_function(
            lambda s, a: zip(row, range(3), range(3), strict=True), actions=[0], states=range(3)
        ),
        MDP.from_events(
            lambda s, a, e: (e, e), states=range(3), actions=[0], events=range(3), probabilities=row
        ),
    ]
    for mdp in models:
        assert mdp.outcomes(0, 0) == pytest.approx({1: 0.9, 2: 0.1})


def test_listed_scipy_values_decide_whether_they_are_integers():
    stats = pytest.importorskip("scipy.stats")
    distribution = stats.rv_discrete(values=([0, 1, 1.25], [0.5, 0.45, 0.05]))()
    assert_allclose(
        certmdp.events.from_scipy(distribution, [0, 1, 1.6]).probabilities, [0.5, 0.5, 0], atol=1e-15
    )


@pytest.mark.parametrize("mask", [[False, False, True], np.array([0, 0, 1])])
def test_functions_take_masks_over_listed_states(mask):
    def step(state, action):
        yield 1, state, 0

    mdp = MDP.from_function(step, states=range(3), actions=[0], terminals=mask, initial=mask)
    assert (mdp.terminals, mdp.start) == ([2], {2: 1})
    with pytest.raises(ModelError, match="as a mask it needs"):
        MDP.from_function(step, initial=0, actions=[0], terminals=mask)
    with pytest.raises(ModelError, match="no state of the model is among terminals"):
        MDP.from_function(step, states=range(3), actions=[0], terminals=["2"])


def test_functions_and_events_take_start_probabilities():
    arguments, start = {"states": range(3), "actions": [0]}, np.array([0, 0.25, 0.75])
    assert MDP.from_function(lambda s, a: [(1, s, 0)], initial=start, **arguments).start == {1: 0.25, 2: 0.75}
    mdp = MDP.from_events(lambda s, a, e: (s, 0), events=[0], probabilities=[1], start=start, **arguments)
    assert mdp.start == {1: 0.25, 2: 0.75}


def test_frames_in_another_order_are_rejected():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(CHAIN[0], [1, 2, 3], [1, 2, 3])
    for transitions, rewards in [
        (frame, frame[1][::-1]),
        (frame.iloc[:, ::-1], STATE_REWARDS),
        (frame, [frame[::-1]]),
    ]:
        with pytest.raises(ModelError, match="not in the model's order"):
            MDP.from_arrays([transitions], rewards)
    arguments = {"states": range(3), "actions": [0], "events": [0], "probabilities": [1]}
    with pytest.raises(ModelError, match="not in the model's order"):
        MDP.from_events(lambda s, a, e: (s, 0), terminals=pandas.Series({2: 1, 1: 0, 0: 0}), **arguments)
    with pytest.raises(ModelError, match="probabilities or states"):
        MDP.from_events(lambda s, a, e: (s, 0), start=pandas.Series({2: 1.0}), **arguments)


def test_options_take_frames_and_numpy_indices():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"x": [0, 1, 1]})
    mdp = MDP.from_arrays(CHAIN, STATE_REWARDS, measures=frame, sets=frame, coordinates=frame.cumsum())
    assert (mdp.measures["x"].tolist(), mdp.sets, mdp.axes) == (
        [0, 1, 1],
        {"x": [(1,), (2,)]},
        {"x": range(3)},
    )
    mask = frame["x"].to_numpy()
    mdp = MDP.from_arrays(
        CHAIN, STATE_REWARDS, sets={"nonzero": np.nonzero(mask), "argwhere": np.argwhere(mask)}
    )
    assert mdp.sets == {"nonzero": [1, 2], "argwhere": [1, 2]}


OUTCOMES = [(1.0, 0, 1.0, True)]


@pytest.mark.parametrize(
    "environment",
    [
        {0: [OUTCOMES]},
        [[OUTCOMES]],
        SimpleNamespace(P={0: {0: OUTCOMES}}, unwrapped=SimpleNamespace(P={0: {0: [(1.0, 0, 7.0, True)]}})),
        SimpleNamespace(P={0: {0: OUTCOMES}}, unwrapped=SimpleNamespace()),
        SimpleNamespace(P={(0, 0): {0: [(1.0, (0, 0), 1.0, True)]}}, shape=(1, 1)),
    ],
)
def test_gymnasium_table_forms(environment):
    assert certmdp.solve(MDP.from_gymnasium(environment), 0.5).values[0] == pytest.approx(1)


def test_gymnasium_start_is_read_from_isd():
    environment = SimpleNamespace(P=[[OUTCOMES], [OUTCOMES]], isd=np.array([0.0, 1.0]))
    assert MDP.from_gymnasium(environment).start == {1: 1}


def test_wrapper_that_changes_process_is_rejected():
    gymnasium = pytest.importorskip("gymnasium")
    wrappers, lake = gymnasium.wrappers, gymnasium.make("FrozenLake-v1")
    for wrapped in (
        wrappers.TransformReward(lake, lambda reward: reward - 1),
        wrappers.TransformAction(lake, lambda action: 3 - action, None),
        wrappers.TimeLimit(wrappers.FlattenObservation(lake), 5),
    ):
        with pytest.raises(ModelError, match="unwrapped"):
            MDP.from_gymnasium(wrapped)
    assert MDP.from_gymnasium(wrappers.RecordEpisodeStatistics(lake)).n_states == 17


def test_chunks_and_cemetery_keep_amounts_by_next_state():
    coin = np.full((1, 3), 1 / 3)
    chunks = [([0], [0], coin, [5.0]), ([1], [0], coin, [[-100, 0, 100]]), ([2], [0], coin, [7.0])]
    mdp = MDP.from_chunks(chunks)
    for model in (mdp, certmdp.with_cemetery(mdp, 0.5)):
        for start, expected in enumerate([{5}, {-100, 0, 100}, {7}]):
            run = certmdp.simulate(model, [0] * model.n_states, start=start, steps=1, episodes=100)["policy"]
            assert set(run.totals["reward"]) == expected
