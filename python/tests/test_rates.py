"""Continuous-time models."""

import pickle

import numpy as np
import pytest
from scipy.sparse import csr_array

import certmdp
from certmdp import MDP, ModelError, SettingsError, solve

STATES, ACTIONS = np.repeat(np.arange(5), 2), np.tile([0, 1], 5)
DIAGONAL = np.arange(10), STATES
_rng = np.random.default_rng(7)
RATES = _rng.uniform(0, 6, (10, 5)) * (_rng.random((10, 5)) < 0.7)
REWARD_RATES, DECISIONS, LUMPS = _rng.normal(size=10), _rng.normal(size=10), _rng.normal(size=(10, 5))


def build_model(rates=RATES, **options):
    return MDP.from_rates(
        STATES, ACTIONS, rates, REWARD_RATES, decision_rewards=DECISIONS, transition_rewards=LUMPS, **options
    )


def uniformize_manually(discount_rate, speed=40):
    """The long table of the uniformised model."""
    steps = RATES / speed
    steps[DIAGONAL] += 1 - steps.sum(axis=1)
    total_rewards = (
        REWARD_RATES + (RATES * LUMPS).sum(axis=1) + DECISIONS * (RATES.sum(axis=1) + discount_rate)
    )
    pairs, next_state = steps.nonzero()
    table = {"state": STATES[pairs], "action": ACTIONS[pairs], "next_state": next_state}
    return MDP.from_table(
        table
        | {"probability": steps[pairs, next_state], "reward": total_rewards[pairs] / (speed + discount_rate)}
    )


def test_rate_model_equals_manual_uniformization():
    result, expected = solve(build_model(), discount_rate=0.3), solve(uniformize_manually(0.3), 40 / 40.3)
    np.testing.assert_allclose(result.values, expected.values, atol=1e-6)
    assert result.policy.tolist() == expected.policy.tolist()
    assert (result.discount_rate, result.criterion) == (0.3, "discount-rate")
    expected_q_values = DECISIONS + (REWARD_RATES + (RATES * (LUMPS + result.values)).sum(axis=1)) / (
        0.3 + RATES.sum(axis=1)
    )
    np.testing.assert_allclose(result.pair_q_values, expected_q_values)
    assert (
        certmdp.greedy_policy(build_model(), result.values, discount_rate=0.3).tolist()
        == result.policy.tolist()
    )
    result, expected = solve(build_model(), average=True), solve(uniformize_manually(0), average=True)
    np.testing.assert_allclose(result.gain, 40 * expected.gain, atol=1e-6)
    np.testing.assert_allclose(result.values, expected.values, atol=1e-5)


def test_generator_diagonal_and_sparsity_do_not_affect_values():
    moves = RATES.copy()
    moves[DIAGONAL] = 0
    generator = moves.copy()
    generator[DIAGONAL] = -moves.sum(axis=1)
    plain, *others = (
        solve(build_model(rates), discount_rate=0.1).values
        for rates in (moves, generator, csr_array(generator))
    )
    np.testing.assert_array_equal(others, [plain, plain])
    costly = MDP.from_rates(
        STATES, ACTIONS, moves, cost_rates=-REWARD_RATES, decision_costs=-DECISIONS, transition_costs=-LUMPS
    )
    np.testing.assert_array_equal(solve(costly, discount_rate=0.1).values, -plain)


@pytest.mark.parametrize(
    "criterion", [{"discount_rate": 1e-6}, {"average": True}, {"discount": 1, "until": 4}]
)
def test_pickles_and_files_keep_rates(criterion):
    solution = (
        solve(build_model(), **criterion)
        if "until" not in criterion
        else solve(build_unit_cost_model(), **criterion)
    )
    copy = pickle.loads(pickle.dumps(solution))
    assert copy.mdp.has_rates
    assert certmdp.verify(copy.mdp, copy).confirmed
    solution.save("solution.json")
    solution.mdp.save("model.csv")
    loaded = certmdp.Solution.load("solution.json", copy.mdp)
    assert loaded.discount_rate == solution.discount_rate
    again = solve(certmdp.load("model.csv"), **criterion)
    np.testing.assert_array_equal([loaded.values, again.values], [solution.values] * 2)


def build_unit_cost_model():
    return MDP.from_rates(STATES, ACTIONS, RATES, cost_rates=np.ones(10))


def test_measures_are_per_unit_of_time_or_on_events():
    mdp = build_model(measures={"clock": np.ones(10), "events": np.ones((10, 5))})
    policy = [0] * 5
    visits = certmdp.chain(mdp, policy).stationary()
    assert visits.totals["clock"] == pytest.approx(1)
    assert visits.totals["events"] == pytest.approx(visits.by_state @ RATES[::2].sum(axis=1))
    np.testing.assert_allclose(certmdp.evaluate(mdp, policy, discount_rate=0.5, rewards=["clock"]).values, 2)
    build_model(measures={"cost": np.ones(10)}).save("model.csv")
    assert certmdp.load("model.csv").measures["cost"].tolist() == [1] * 10
    assert mdp.outcomes(0, 0) == {state: rate for state, rate in enumerate(RATES[0]) if rate}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: solve(build_model()), "discount_rate="),
        (lambda: solve(build_model(), 0.9), "discount_rate="),
        (lambda: solve(build_model(), interest=0.04), "discount_rate="),
        (lambda: solve(build_model(), horizon=3), "horizon= requires"),
        (lambda: solve(build_model(), 0.9, discount_rate=0.1), "not both"),
        (lambda: solve(certmdp.examples.drone(), discount_rate=0.1), "discount= or interest="),
        (lambda: certmdp.simulate(build_model(), [0] * 5, start=0, steps=3), "a simulation requires"),
        (lambda: certmdp.forecast(build_model(), [0] * 5, periods=3, start=0), "a forecast requires"),
        (lambda: certmdp.sweep(build_model(), [0.5, 0.9]), "a sweep requires"),
        (lambda: certmdp.with_cemetery(build_model(), 0.9), "a cemetery requires"),
        (lambda: build_model(decision_costs=DECISIONS), "either rewards"),
        (lambda: build_model(RATES[:, :4]), "need that of the rates"),
        (lambda: build_model(normalize=True), "not normalized"),
        (lambda: build_model(discount=0.9), "stores no discount"),
        (lambda: build_model().save("model.npz"), "rates cannot be written"),
    ],
)
def test_invalid_continuous_time_request_raises(call, message):
    with pytest.raises((ModelError, SettingsError), match=message):
        call()


def test_comparisons_take_discount_rate():
    result = certmdp.compare(build_model(), {"first": np.zeros(5, int)}, discount_rate=0.5, start=0)
    policy_value = certmdp.evaluate(build_model(), np.zeros(5, int), discount_rate=0.5).values[0]
    assert result["first"].gap == pytest.approx(
        solve(build_model(), discount_rate=0.5).values[0] - policy_value, abs=1e-6
    )


def test_per_step_analyses_require_discrete_time():
    best = solve(build_model(), average=True)
    chain = certmdp.chain(best)
    for task in (chain.matrix, lambda: chain.occupancy(discount=0.9), lambda: certmdp.report(best)):
        with pytest.raises(SettingsError, match="requires a discrete-time model"):
            task()
