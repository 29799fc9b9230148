"""Methods, settings, evaluation, lookahead and verification."""

from typing import get_args

import numpy as np
import pandas as pd
import polars as pl
import pytest
from random_models import build_random_case

import certmdp
from certmdp import MDP, ConvergenceError, SettingsError, evaluate, solve, verify
from certmdp._solve import Evaluator, Method, StoppingRule

CASE = build_random_case(3)
DRONE = certmdp.examples.drone()


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("method", get_args(Method))
def test_every_method_agrees_with_quantecon(method, seed):
    case = build_random_case(seed)
    required_settings = {
        "relaxed-value-iteration": {"relaxation": 1.5},
        "asynchronous": {"order": reversed(range(len(case.probabilities)))},
        "modified-policy-iteration": {"sweeps": [1, 5]},
    }
    case.assert_matches(case.mdp, method=method, **required_settings.get(method, {}))


@pytest.mark.parametrize(
    ("keyword", "choices"), [("method", Method), ("evaluator", Evaluator), ("stopping_rule", StoppingRule)]
)
def test_type_hints_list_choices_of_core(keyword, choices):
    with pytest.raises(SettingsError, match=f"choose from {', '.join(get_args(choices))}$"):
        solve(DRONE, **{keyword: "?"}, threshold=1.0 if keyword == "stopping_rule" else None)


@pytest.mark.parametrize("evaluator", get_args(Evaluator))
def test_every_evaluator(evaluator):
    CASE.assert_matches(CASE.mdp, method="policy-iteration", evaluator=evaluator, threads=1, portable=True)
    policy = CASE.available.argmax(axis=1)
    result = evaluate(CASE.mdp, policy, evaluator=evaluator)
    assert result.evaluated
    assert result.values == pytest.approx(CASE.reference.evaluate_policy(policy), abs=1e-6)


def test_randomized_policy():
    policy = CASE.available / CASE.available.sum(axis=1, keepdims=True)
    chain = np.einsum("sa,sat->st", policy, CASE.probabilities)
    rewards = np.einsum("sa,sat,sat->s", policy, CASE.probabilities, CASE.outcome_rewards)
    expected = np.linalg.solve(np.eye(len(chain)) - CASE.discount * chain, rewards)
    for arguments in (policy, policy.tolist(), lambda state: dict(enumerate(policy[state]))):
        assert evaluate(CASE.mdp, arguments).values == pytest.approx(expected, abs=1e-6)


def test_policy_in_any_form():
    best = solve(DRONE)
    names = {"Low": "charge", "High": "deliver"}
    series = best.to_frame().set_index("state")["action"][::-1]
    for policy in (best, [0, 1], (0.0, 1.0), np.array(["deliver", "charge"]), names, names.get, series):
        assert evaluate(DRONE, policy).values == pytest.approx([4100 / 59, 3600 / 59])
    labelled = pd.DataFrame({"charge": [0, 1], "deliver": [1, 0]}, index=["High", "Low"])
    for policy in (labelled, pl.Series(["deliver", "charge"])):
        assert evaluate(DRONE, policy).policy.tolist() == [0, 1]
    with pytest.raises(certmdp.ModelError, match="only the most probable actions"):
        evaluate(DRONE, evaluate(DRONE, np.full((2, 2), 0.5)))


def test_tolerances_and_interest():
    loose = solve(DRONE, method="value-iteration", tolerance=0.1)
    assert loose.tolerance == 0.1
    assert 1e-6 < loose.policy_loss_bound <= 0.1
    assert solve(DRONE, relative_tolerance=1e-3).tolerance == pytest.approx(0.0695, rel=0.01)
    assert solve(DRONE, interest=0.25).discount == 0.8


def test_iterates_match_textbook_values():
    iterates = solve(DRONE, method="value-iteration", initial_values=[0, 0], keep_iterates=True).iterates
    np.testing.assert_allclose(
        [step.values for step in iterates[:3]], [[10, 0], [15.4, 7.2], [20.908, 12.384]]
    )
    rounds = solve(DRONE, method="policy-iteration", initial_policy=["deliver"] * 2, keep_iterates=True)
    assert [step.policy.tolist() for step in rounds.iterates] == [[0, 0], [1, 1], [0, 1]]
    assert rounds.work.evaluations == 3
    first = solve(DRONE, method="q-value-iteration", keep_iterates=True).iterates[0]
    assert first.q_values.tolist() == [10, 0, -6, 0]


def test_warm_starts_save_work():
    best = solve(CASE.mdp, tolerance=1e-10)
    for method, start in [("value-iteration", "initial_values"), ("policy-iteration", "initial_policy")]:
        cold, warm = (solve(CASE.mdp, method=method, **settings) for settings in ({}, {start: best}))
        assert warm.iterations == 1 < cold.iterations


def test_limits_raise_with_valid_bounds():
    case = build_random_case(11)
    exact = case.reference.solve("policy_iteration").v
    for limit, reason in [({"max_iterations": 1}, "iteration-limit"), ({"time_limit": 0}, "time-limit")]:
        with pytest.raises(ConvergenceError) as caught:
            solve(case.mdp, method="value-iteration", **limit)
        best = caught.value.solution
        assert ((best.lower <= exact) & (exact <= best.upper)).all()
        assert best.stop_reason == reason


@pytest.mark.parametrize("sign", [1, -1])
def test_lookahead(sign):
    mdp = CASE.mdp if sign == 1 else CASE.mdp.with_rewards(costs=-CASE.rewards)
    values = np.random.default_rng(0).normal(size=mdp.n_states)
    expected = CASE.rewards + CASE.discount * CASE.probabilities @ values
    np.testing.assert_allclose(sign * certmdp.q_values(mdp, sign * values), expected)
    gaps = expected - expected.max(axis=1, keepdims=True)
    np.testing.assert_allclose(sign * certmdp.advantages(mdp, sign * values), gaps, atol=1e-12)
    np.testing.assert_array_equal(certmdp.greedy_policy(mdp, sign * values), expected.argmax(axis=1))


def test_pair_q_values_follow_input_order_without_dense_table():
    mdp = MDP.from_pairs([1, 0, 0], [2**31 - 2, 5, 0], [[0, 1], [0, 1], [1, 0]], rewards=[1, 2, 0])
    solution = solve(mdp, 0.5)
    assert solution.pair_q_values == pytest.approx([2, 3, 1.5])
    assert certmdp.advantages(mdp, solution, per_pair=True) == pytest.approx([0, 0, -1.5])
    with pytest.raises(MemoryError, match="use pair_q_values"):
        _ = solution.q_values


def test_verify_accepts_true_claims_only():
    solution = solve(CASE.mdp, discount=0.8)
    assert verify(CASE.mdp, solution).confirmed
    other = verify(CASE.mdp.with_rewards(CASE.rewards + 1), solution)
    assert other.confirmed is False
    assert other.unsupported
    assert not other


def test_verify_bounds_values_from_another_solver():
    reference = CASE.reference.solve("policy_iteration")
    assert verify(CASE.mdp, reference.v, reference.sigma, tolerance=1e-9)
    suboptimal = verify(CASE.mdp, reference.v + 1, CASE.available.argmax(axis=1))
    assert suboptimal.confirmed is None
    assert suboptimal.error_bound >= 1 - 1e-9
    assert (
        suboptimal.policy_loss_bound
        >= (reference.v - CASE.reference.evaluate_policy(suboptimal.policy)).max()
        > 1
    )
