"""Models given by events."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import certmdp
from certmdp import MDP, events

DEMAND = events.poisson(3, 9)
ORDERS = [0, 2, 5]


def step_perishable(state, order, demand):
    from_old = np.minimum(state["old"], demand)
    from_new = np.minimum(state["new"], demand - from_old)
    waste = state["old"] - from_old
    cost = 2 * order + 6 * (demand - from_old - from_new) + waste
    return {"old": state["new"] - from_new, "new": order}, cost, waste


def build_perishable_model(step=step_perishable, size=6, **options):
    arguments = {"states": {"old": range(size), "new": range(size)}, "actions": ORDERS, "events": DEMAND}
    return MDP.from_events(step, **arguments | {"minimize": True, "measures": ["waste"]} | options)


def test_from_events_equals_from_table():
    def compute_probability(state, order, demand):
        return np.where(state["new"] + order > 4, DEMAND.probabilities[demand], 0.1)

    def allowed(state, order):
        return state["old"] + order <= 7

    rows = []
    for old, new, order, demand in itertools.product(range(6), range(6), ORDERS, range(10)):
        if allowed(state := {"old": old, "new": new}, order):
            next_state, cost, waste = step_perishable(state, order, demand)
            row = {
                "state": 6 * old + new,
                "action": order,
                "next_state": 6 * next_state["old"] + next_state["new"],
            }
            rows.append(
                row
                | {
                    "probability": float(compute_probability(state, order, demand)),
                    "cost": cost,
                    "waste": waste,
                }
            )
    table, mdp = (
        MDP.from_table(rows),
        build_perishable_model(events=range(10), probabilities=compute_probability, allowed=allowed),
    )
    assert_allclose(mdp.rewards, table.rewards)
    assert_allclose(mdp.measures["waste"], table.measures["waste"])
    actual, expected = certmdp.solve(mdp, 0.95), certmdp.solve(table, 0.95)
    assert abs(actual.values - expected.values).max() <= actual.error_bound + expected.error_bound + 1e-12
    assert [actual.action(divmod(k, 6)) for k in range(36)] == [expected.action(k) for k in range(36)]
    assert actual.values_grid[2, 3] == actual.value((2, 3)) == actual.values[15]
    assert mdp.axes == {"old": range(6), "new": range(6)}


def step_in_place(state, order, demand):
    waste = np.maximum(state["old"] - demand, 0)
    demand -= state["old"] - waste
    short = demand - state["new"]
    state["old"] = -short
    state["old"][short > 0] = 0
    return (state["old"], order), 2 * order + 6 * short.clip(min=0) + waste, waste


def step_by_size(state, order, demand):
    """Arrays that only broadcast would raise no error here, but give a wrong result."""
    next_state, cost, waste = step_perishable(state, order, demand)
    return next_state, cost + (demand.size != order.size), waste


def step_in_place_late(state, order, demand):
    return (step_in_place if state["old"].min() > 60 else step_perishable)(state, order, demand)


@pytest.mark.parametrize("allowed", [None, lambda state, order: (state["old"] < 9) | (order > 0)])
@pytest.mark.parametrize("step", [step_in_place, step_by_size, step_in_place_late])
def test_large_model_is_same_whether_or_not_step_broadcasts(step, allowed):
    types = set()

    def record_types(state, order, demand):
        types.add(type(demand))
        return step_perishable(state, order, demand)

    compact, other = (
        build_perishable_model(record_types, 150, allowed=allowed),
        build_perishable_model(step, 150, allowed=allowed),
    )
    assert np.ndarray not in types
    assert_array_equal(compact.rewards, other.rewards)
    assert_array_equal(certmdp.solve(compact, 0.9).values, certmdp.solve(other, 0.9).values)


@pytest.mark.parametrize("size", [100, 400])
def test_equal_rows_are_stored_once(size):
    def step(stock, order, demand):
        return np.maximum(np.minimum(stock + order, size - 1) - demand, 0), 1.0

    mdp = MDP.from_events(step, states=range(size), actions=range(size), events=events.poisson(20))
    assert len(set(mdp._model.pair_rows())) == size
    for stock, order in (0, 70), (3, 67), (70, 0), (size - 1, 0):
        assert mdp.outcomes(stock, order)[stock + order - 20] == pytest.approx(0.0888353173920848)


def test_terminals_starts_and_sets():
    def step(position, stake, won):
        assert (abs(position) < 2).all()
        return position + np.where(won, 1, -1), won & (position == 1)

    arguments = {
        "states": range(-2, 3),
        "actions": ["bet"],
        "events": [True, False],
        "probabilities": [0.5, 0.5],
    }
    for terminals in [-2, 2], (-2, 2), lambda position: abs(position) == 2:
        mdp = MDP.from_events(step, terminals=terminals, start=0, sets={"rich": 2}, discount=0.5, **arguments)
        assert (mdp.terminals, mdp.start, mdp.sets) == ([-2, 2], {0: 1.0}, {"rich": [2]})
        assert certmdp.solve(pickle.loads(pickle.dumps(mdp))).value(0) == pytest.approx(1 / 7)
    assert (
        build_perishable_model(start={"old": 1, "new": 2}).start
        == build_perishable_model(start=(1, 2)).start
        == {(1, 2): 1.0}
    )
    assert build_perishable_model(start={(0, 0): 0.25, (1, 0): 0.75}).start == {(0, 0): 0.25, (1, 0): 0.75}


def test_real_levels_tuples_of_actions_and_dicts_of_events():
    def step(state, action, event):
        move, mode = action
        reward = np.where(mode == "fast", event["wind"], 0) + event["tip"]
        return {"x": np.clip(state["x"] + move * event["wind"], 0, 0.5), "k": 4 - state["k"]}, reward

    both = events.independent(wind=([1, 2], [0.75, 0.25]), tip=events.binomial(1, 0.5))
    states, actions = {"x": [0, 0.1, 0.2, 0.3, 0.4, 0.5], "k": [3, 1]}, [(0.1, "slow"), (-0.1, "fast")]
    mdp = MDP.from_events(step, states=states, actions=actions, events=both)
    assert mdp.outcomes((0.1, 3), (0.1, "slow")) == {(0.2, 1): 0.75, (0.3, 1): 0.25}
    solution = certmdp.solve(mdp, 0.5)
    assert (solution.action((0.3, 1)), solution.value((0.3, 1))) == ((-0.1, "fast"), pytest.approx(3.5))
    with pytest.raises(
        certmdp.ModelError, match=r"\(0, 3\), action \(0.05, slow\), event \(wind=1, tip=0\).*between"
    ):
        MDP.from_events(step, states=states, actions=[(0.05, "slow")], events=both)


def test_zero_probability_event_may_leave_grid():
    def step(x, move, jump):
        return x + move + jump, np.where(x + move > 2, -np.inf, np.where(jump > 0, np.nan, 1))

    mdp = MDP.from_events(step, states=range(3), actions=[0, 1], events=[0, 9], probabilities=[1, 0])
    assert (mdp.available_actions(1), mdp.available_actions(2)) == ([0, 1], [0])


def test_narrow_integers_do_not_wrap_around():
    levels = np.array([0, 100], np.int8)
    mdp = MDP.from_events(
        lambda x, a, e: (x, x * a), states=levels, actions=levels, events=[0], probabilities=[1]
    )
    assert mdp.rewards.max() == 10_000


def test_next_state_off_grid_raises():
    message = r"state \(0, 0\), action 7, event 0: the next new is 7, off the grid, which runs from 0 to 5"
    with pytest.raises(certmdp.ModelError, match=message) as caught:
        build_perishable_model(actions=[0, 7])
    assert (caught.value.state, caught.value.action) == (0, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"step": lambda s, a, e: (s, 0)}, r"must return \(next state, cost, waste\)"),
        ({"step": lambda s, a, e: ({"old": 0}, 0, 0)}, "with the keys"),
        ({"step": lambda s, a, e: (s, [1, 2], 0)}, r"the cost has the shape \(2,\)"),
        ({"step": lambda s, a, e: (s, np.nan, 0)}, r"state \(0, 0\), action 0: the cost is NaN"),
        ({"step": lambda s, a, e: ((np.nan, 0), 0, 0)}, "the next old is NaN"),
        ({"events": [0, 1]}, "give probabilities="),
        ({"events": [0, 1], "probabilities": [1]}, "1 probabilities for 2 events"),
        ({"events": [0, 1], "probabilities": [0.5, 0.4]}, "sum to 0.9"),
        ({"events": [0, 1], "probabilities": [1.5, -0.5]}, "event 1: the probability is -0.5"),
        ({"events": [0, 1], "probabilities": [0, 0]}, "every event has the probability 0"),
        ({"events": {"a": [0], "b": [0, 1]}, "probabilities": [1]}, "one length"),
        ({"allowed": lambda s, a: a}, "True or False"),
        ({"allowed": lambda s, a: s["old"] != 2}, r"state \(2, 0\): it has no available action"),
        ({"actions": [0, 0]}, "two actions"),
        ({"actions": 3}, "a list, a range or an array"),
        ({"states": {"old": range(10**30), "new": [0]}}, "states, but there must be"),
        ({"states": {"old": [0, 0], "new": [0]}}, "holds 0 twice"),
        ({"states": {"old": ["a"], "new": [0]}}, "must hold numbers"),
        ({"terminals": [(9, 9)]}, r"terminals: \(9, 9\) is not on the grid"),
    ],
)
def test_invalid_input(change, message):
    with pytest.raises(certmdp.ModelError, match=message):
        build_perishable_model(**change)


def build_coin_model(n_states, **options):
    """Heads pays 1, and so does the action. The tails of 512 events come first."""

    def step(state, action, event):
        return (state + action) % n_states, action + event // 256

    probabilities = np.full(512, 1 / 512)
    return MDP.from_events(
        step,
        states=range(n_states),
        actions=[0, 1],
        events=range(512),
        probabilities=probabilities,
        **options,
    )


def simulate_coin_model(mdp):
    policies = {action: np.full(mdp.n_states, number) for number, action in enumerate(["stay", "move"])}
    return certmdp.simulate(mdp, policies, start=0, steps=1, episodes=200)


def test_simulation_samples_individual_events():
    for mdp in (build_coin_model(5), pickle.loads(pickle.dumps(build_coin_model(5)))):
        runs = simulate_coin_model(mdp)
        assert set(runs["stay"].totals["reward"]) == {0, 1}
        assert runs["move"].differences["reward"] == (1, 0)


def test_large_model_keeps_events_whose_rewards_differ():
    assert set(simulate_coin_model(build_coin_model(8200))["stay"].totals["reward"]) == {0, 1}


def test_dropped_events_mark_model_until_its_rewards_are_replaced():
    is_averaged = certmdp._native.analysis.has_averaged_outcomes
    mdp = build_coin_model(5, keep_outcomes=False)
    for derived in (mdp, pickle.loads(pickle.dumps(mdp)), certmdp.with_cemetery(mdp, 0.5)):
        assert is_averaged(derived._model)
    assert not is_averaged(mdp.with_rewards(mdp.rewards)._model)


def build_stock_model(states):
    def step(stock, order, demand):
        expected_q_values = np.minimum(stock + order, 4)
        return np.maximum(expected_q_values - demand, 0), 5 * np.minimum(
            expected_q_values, demand
        ) - 3 * order

    return MDP.from_events(step, states=states, actions=[0, 2], events=events.poisson(1, 4))


@pytest.mark.parametrize("extension", ["csv", "xlsx", "umb", "npz"])
@pytest.mark.parametrize("states", [range(5), [4, 3, 2, 1, 0]])
def test_single_axis_states_round_trip_as_integers(extension, states):
    mdp = build_stock_model(states)
    mdp.save(f"shelf.{extension}")
    loaded = certmdp.load(f"shelf.{extension}")
    assert sorted(loaded.states) == list(range(5))
    actual, expected = (
        certmdp.evaluate(model, lambda stock: 2 * (stock < 2), 0.9) for model in (mdp, loaded)
    )
    assert_allclose(
        [expected.value(stock) for stock in range(5)], [actual.value(stock) for stock in range(5)]
    )


def test_sweep_flips_use_single_axis_keys():
    assert 0 in certmdp.sweep(build_stock_model(range(5)), [0.01, 0.99]).flips[0].changes
