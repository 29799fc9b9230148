"""Every criterion through solve, evaluate, verify, lookahead, files and pickles."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from quantecon.markov import DiscreteDP, backward_induction
from scipy.optimize import linprog
from scipy.special import logsumexp

import certmdp

ROVER, SCHEDULER = certmdp.examples.rover(), certmdp.examples.scheduler()
CASES = {
    "horizon": (ROVER, {"horizon": 6, "terminal_values": [*range(18), 0]}),
    "first stage": (ROVER, {"horizon": 6, "first_stage_only": True}),
    "until": (ROVER, {"until": [(0, 2), "goal"]}),
    "total": (ROVER, {"discount": 1}),
    "shortest path": (SCHEDULER, {"discount": 1, "until": (0, 0)}),
    "reach": (ROVER, {"reach": "goal"}),
    "avoid": (ROVER, {"reach": "goal", "minimize": True}),
    "average": (SCHEDULER, {"average": True}),
    "soft": (SCHEDULER, {"temperature": 0.5}),
    "program": (ROVER, {"method": "linear-program"}),
    "constrained": (SCHEDULER, {"at_most": {"energy": 400}}),
}


def build_random_arrays(seed, states=12, actions=3):
    rng = np.random.default_rng(seed)
    return rng.dirichlet([0.3] * states, (states, actions)), *rng.normal(size=(3, states, actions))


def build_table_model(*rows, column="reward"):
    """Rows of state, action, next state, probability and reward. T is terminal."""
    ends = [("T", None, None, None, None)] if any(row[2] == "T" for row in rows) else []
    columns = zip(
        ("state", "action", "next_state", "probability", column), zip(*rows, *ends, strict=True), strict=True
    )
    return certmdp.MDP.from_table({name: list(cells) for name, cells in columns})


def build_stay_or_go_model(stay, go, column="reward"):
    return build_table_model(("s", "stay", "s", 1, stay), ("s", "go", "T", 1, go), column=column)


@pytest.mark.parametrize("case", CASES)
def test_solutions_survive_files_and_pickles_and_are_verified(case):
    mdp, keywords = CASES[case]
    solution = certmdp.solve(mdp, **keywords)
    solution.save("solution.json")
    solution.save("solution.csv")
    copies = [certmdp.Solution.load("solution.json", mdp), pickle.loads(pickle.dumps(solution))]
    for copy in [solution, *copies, certmdp.Solution.load("solution.json")]:
        assert certmdp.verify(mdp, copy).confirmed
        assert repr(copy) == repr(solution)
        for name in ("values", "policy", "lower", "upper"):
            assert_array_equal(getattr(copy, name), getattr(solution, name))
    for copy in copies:
        pd.testing.assert_frame_equal(copy.to_frame(), solution.to_frame())
    table, frame = pd.read_csv("solution.csv"), solution.to_frame()
    assert list(table) == list(frame)
    assert_allclose(table.select_dtypes("number"), frame.select_dtypes("number"), rtol=1e-12)
    other = mdp.with_rewards(**{"costs" if mdp.minimize else "rewards": 1.01 * mdp.rewards})
    assert certmdp.verify(other, solution).confirmed == ("reach" in keywords)


@pytest.mark.parametrize("case", ["horizon", "until", "total", "shortest path", "reach", "avoid", "average"])
def test_optimal_policy_attains_values_with_zero_advantage(case):
    mdp, keywords = CASES[case]
    solution = certmdp.solve(mdp, **keywords)
    assert_allclose(certmdp.evaluate(mdp, solution, **keywords).lower, solution.lower, atol=1e-5)
    chosen = np.take_along_axis(solution.q_values, solution.policy[..., None], -1)[..., 0]
    assert_allclose(chosen, solution.values[: len(chosen)], atol=1e-4)
    assert_allclose(np.take_along_axis(solution.advantages, solution.policy[..., None], -1), 0, atol=1e-4)
    if case != "average":
        assert solution.action((1, 0)) in solution.optimal_actions((1, 0))


def test_backward_induction_agrees_with_quantecon():
    transitions, rewards, terminal_values, _ = build_random_arrays(0)
    mdp = certmdp.MDP.from_arrays(transitions, rewards=rewards, layout="sas")
    solution = certmdp.solve(mdp, 0.9, horizon=7, terminal_values=terminal_values[:, 0])
    values, policy = backward_induction(DiscreteDP(rewards, transitions, 0.9), 7, terminal_values[:, 0])
    assert_allclose(solution.values, values, atol=1e-12)
    assert_array_equal(solution.policy, policy)
    assert solution.error_bounds.shape == (8,)
    assert solution.q_values.shape == (7, 12, 3)
    evaluation = certmdp.evaluate(mdp, policy, 0.9, horizon=7, terminal_values=terminal_values[:, 0])
    assert_allclose(evaluation.values, values, atol=1e-12)
    assert evaluation.policy_loss_bound < 1e-10
    assert certmdp.solve(mdp, horizon=2).discount == 1


def test_models_and_policies_may_change_by_stage():
    cheap, expensive = build_stay_or_go_model(0, 1), build_stay_or_go_model(0, 5)
    solution = certmdp.solve([cheap, expensive, cheap])
    assert [solution.action("s", stage) for stage in range(3)] == ["stay", "go", "go"]
    assert solution.q_values[:, 0].tolist() == [[5, 1], [1, 5], [0, 1]]
    assert certmdp.verify([cheap, expensive, cheap], solution)
    assert not certmdp.verify(cheap, solution)
    late = certmdp.evaluate(
        [cheap, expensive, cheap], [{"s": "stay"}, {"s": "stay"}, {"s": "go"}], by_stage=True
    )
    assert (late.value("s"), round(late.policy_loss_bound, 9)) == (1, 4)
    with pytest.raises(certmdp.ModelError, match="changes by stage"):
        certmdp.evaluate(cheap, solution, 0.5)


def test_undiscounted_totals():
    slow = certmdp.solve(build_table_model(("s", "go", "s", 0.75, -2), ("s", "go", "T", 0.25, -2)), 1)
    assert slow.lower[0] <= -8 <= slow.upper[0]
    for mdp, keywords, value, action in [
        (build_stay_or_go_model(0, 1), {}, 1, "go"),
        (build_stay_or_go_model(0, 3, "cost"), {}, 0, "stay"),
        (build_stay_or_go_model(0, 3, "cost"), {"until": "T"}, 3, "go"),
        (build_stay_or_go_model(1, 5), {}, np.inf, "stay"),
        (build_stay_or_go_model(-1, -1), {}, -1, "go"),
    ]:
        solution = certmdp.solve(mdp, 1, **keywords)
        assert (solution.value("s"), solution.action("s")) == (pytest.approx(value), action)
        assert action in solution.optimal_actions("s")
        assert certmdp.verify(mdp, solution)
    assert certmdp.solve(build_stay_or_go_model(1, 5), 1).advantages[0].tolist() == [0, -np.inf]
    with pytest.raises(certmdp.ModelError, match=r"\bs\b"):
        certmdp.solve(build_stay_or_go_model(1, 5), 1, until="T")
    with pytest.raises(certmdp.ModelError, match=r"up.*down|down.*up"):
        certmdp.solve(build_table_model(("up", "go", "down", 1, 1), ("down", "go", "up", 1, -1)), 1)


def test_gains_of_periodic_and_multichain_models():
    cycle = build_table_model(("a", "go", "b", 1, 0), ("b", "go", "a", 1, 2))
    assert_allclose(certmdp.solve(cycle, average=True).gain, [1, 1])
    fork = build_table_model(
        ("a", "left", "a", 1, 0),
        ("b", "left", "b", 1, 2),
        ("c", "left", "a", 1, 9),
        ("c", "right", "b", 1, 0),
    )
    solution = certmdp.solve(fork, average=True)
    assert_allclose(solution.gain, [0, 2, 2], atol=1e-9)
    assert solution.advantages[2].tolist() == [-np.inf, 0]


def test_cemetery_gives_discounted_values():
    extended = certmdp.solve(certmdp.with_cemetery(SCHEDULER))
    assert extended.criterion == "total"
    assert_allclose(extended.values[:-1], certmdp.solve(SCHEDULER).values, atol=1e-5)


def test_soft_values_solve_their_equation():
    transitions, rewards, *_ = build_random_arrays(1)
    solution = certmdp.solve(
        certmdp.MDP.from_arrays(transitions, costs=rewards, layout="sas"), 0.999, temperature=0.3
    )
    scores = -(rewards + 0.999 * transitions @ solution.values) / 0.3
    assert_allclose(solution.values, -0.3 * logsumexp(scores, axis=1), atol=1e-8)
    assert_allclose(solution.log_choice_probabilities, scores - logsumexp(scores, axis=1)[:, None], atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_constrained_solution_agrees_with_scipy(seed):
    transitions, rewards, wear, speed = build_random_arrays(seed)
    mdp = certmdp.MDP.from_arrays(
        transitions, rewards=rewards, layout="sas", measures={"wear": wear, "speed": speed}
    )
    solution = certmdp.solve(mdp, 0.9, at_most={"wear": -2}, at_least={"speed": 2}, start=3)
    flows = np.repeat(np.eye(12), 3, axis=0) - 0.9 * transitions.reshape(36, 12)
    best = linprog(-rewards.ravel(), [wear.ravel(), -speed.ravel()], [-2, -2], flows.T, np.eye(12)[3])
    assert solution.start_value == pytest.approx(-best.fun)
    assert_allclose([limit.shadow_price for limit in solution.limits], -best.ineqlin.marginals, atol=1e-7)
    assert_allclose(solution.occupancy.ravel(), best.x, atol=1e-7)
    totals = certmdp.evaluate(mdp, solution, 0.9, rewards=np.stack([wear, speed], axis=-1))
    assert_allclose(totals.values[3], [limit.total for limit in solution.limits], atol=1e-6)
    with pytest.raises(certmdp.InfeasibleError, match="wear at most -99"):
        certmdp.solve(mdp, 0.9, at_most={"wear": -99}, start=3)


def test_bus_engine_costs_are_recovered():
    script = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "bus_engine.py"))
    truth, solve = script["TRUE_PARAMETERS"], script["solve_model"]
    estimate, errors = script["estimate_parameters"](script["simulate_counts"](truth))
    assert (np.abs(estimate - truth) < 3 * errors).all()
    assert (errors < 0.1 * truth).all()
    logs = [solve(truth + np.array([0, step])).log_choice_probabilities for step in (1e-2, -1e-2)]
    assert_allclose(script["compute_scores"](solve(truth))[..., 1], (logs[0] - logs[1]) / 2e-2, atol=1e-3)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"horizon": 0}, "at least 1"),
        ({"horizon": 2.5}, "an integer"),
        ({"horizon": 10**9}, "first_stage_only=True"),
        ({"horizon": 3, "average": True}, "not both"),
        ({"horizon": 3, "temperature": 1}, "not both"),
        ({"horizon": 3, "method": "policy-iteration"}, "not supported by backward induction"),
        ({"terminal_values": np.zeros(19)}, "requires horizon="),
        ({"temperature": 0}, "above 0"),
        ({"until": "gaol"}, "the sets are goal"),
        ({"minimize": True}, "requires reach="),
        ({"at_most": {"fuel": 1}}, "the model has none"),
        ({"at_most": {"fuel": 1}, "start": 0}, "no measure"),
        ({"occupancy": True, "discount": 1}, "discount factor below 1"),
        ({"start": {(0, 0): 0.5}}, "sum to 1"),
    ],
)
def test_invalid_criteria_are_rejected(keywords, message):
    with pytest.raises(certmdp.ModelError, match=message):
        certmdp.solve(ROVER, **keywords)


@pytest.mark.parametrize("case", ["horizon", "soft", "constrained"])
def test_callback_stops_solve_with_valid_bounds(case):
    def stop(_):
        raise StopIteration

    mdp, keywords = CASES[case]
    with pytest.raises(certmdp.ConvergenceError) as caught:
        certmdp.solve(mdp, progress=stop, **keywords)
    assert caught.value.solution.stop_reason == "interrupted"
    verdict = certmdp.verify(mdp, caught.value.solution)
    assert all("not proven to have" in sentence for sentence in verdict.unsupported)
