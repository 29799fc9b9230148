"""Chains, comparisons, forecasts, simulations and sweeps."""

import _thread
import pickle
import threading

import numpy as np
import pytest
import scipy.sparse as sp
from quantecon.markov import gth_solve

import certmdp

DRONE = certmdp.examples.drone()
OPTIMAL_POLICY = ["deliver", "charge"]


def build_bet_model(stake=1.0):
    def step(state, action):
        if action == "pass":
            return [(1.0, state, 0.0, 0)]
        return [(0.25, state, 3.0, 1), (0.75, state, -stake, 0)]

    return certmdp.MDP.from_function(
        step, actions=["bet", "pass"], initial=(0, 0), measures=["wins"], discount=0.5
    )


@pytest.mark.parametrize("seed", range(6))
def test_stiff_chains_agree_with_dense_elimination(seed):
    rng, n = np.random.default_rng(seed), 900
    block = rng.integers(2 + 40 * (seed % 3), size=n)
    rows = np.arange(n).repeat(4)
    within = [rng.choice(np.flatnonzero(block == block[state])) for state in rows]
    links = sp.coo_array((rng.random(4 * n) ** 3, (rows, within)), shape=(n, n))
    rare = sp.coo_array((1e-8 * rng.random(n) + 1e-12, (np.arange(n), (np.arange(n) + 1) % n)))
    matrix = (links + rare).toarray()
    matrix /= matrix.sum(axis=1, keepdims=True)
    policy = np.zeros(n, int)
    chain = certmdp.chain(certmdp.MDP.from_pairs(np.arange(n), policy, matrix, rewards=np.ones(n)), policy)
    distribution = chain.stationary()
    assert np.abs(distribution - gth_solve(matrix)).sum() < 1e-10
    assert np.abs(chain.matrix() - matrix).max() < 1e-15
    assert np.abs(chain.stationary(guess=distribution).by_state - distribution).sum() < 1e-10
    visits = np.linalg.solve(np.eye(n) - 0.999 * matrix.T, np.eye(n)[5])
    assert np.abs(chain.occupancy(0.999, start=5).by_state - visits).sum() < 1e-7


def test_visits_by_pair_and_most_visited():
    coin = {"High": {"deliver": 0.5, "charge": 0.5}, "Low": "charge"}
    distribution = certmdp.chain(DRONE, coin).stationary()
    assert pickle.loads(pickle.dumps(distribution)).by_pair == pytest.approx([0.4, 0.4, 0, 0.2])
    assert distribution.most_visited(0.7) == pytest.approx({"High": 0.8})
    assert distribution.to_frame()["state"].tolist() == ["High", "Low"]


def test_scheduler_comparison_matches_reference():
    server = certmdp.examples.scheduler()
    rules = {
        "prefill": certmdp.priority(server, ["prefill", "decode", "idle"]),
        "decode": lambda state: "decode" if state[1] else "prefill" if state[0] else "idle",
    }
    result = certmdp.compare(server, rules, periods=300, tolerance=1e-9)
    table = result.to_frame()
    assert table["smallest_gap"].tolist() == pytest.approx([0, 3.017084, 131.819518], abs=5e-7)
    assert table["states_that_differ"].tolist() == [0, 8, 22]
    assert table["drops"].tolist() == pytest.approx([0.199477, 0.136664, 4.458404], abs=5e-7)
    assert sum(difference.loss for difference in result["prefill"].differences) == pytest.approx(
        result["prefill"].gap
    )
    runs = certmdp.simulate(server, {"optimal": result.optimum, **rules}, episodes=2000, steps=300)
    for name, exact in zip(table["policy"], table["drops"], strict=True):
        mean, error = runs[name].estimates["drops"]
        assert abs(mean - exact) < 3 * error


@pytest.mark.parametrize(
    ("criterion", "values"),
    [
        ({"horizon": 2, "discount": 1}, [16, 13.6]),
        ({"average": True}, [20 / 3, -6]),
        ({"discount": 1, "until": "Low"}, [25, 25]),
    ],
)
def test_comparing_under_other_criteria(criterion, values):
    result = certmdp.compare(DRONE, {"High": "deliver", "Low": "deliver"}, start="High", **criterion)
    assert result.to_dict()["value"] == pytest.approx(values)


@pytest.mark.parametrize(("minimize", "values"), [(False, [0.75, 0.5]), (True, [0.5, 0.5])])
def test_compare_reach_probabilities(minimize, values):
    def step(state, action):
        probability = {"left": 0.5, "right": 0.75}[action]
        return [(probability, "home", 0), (1 - probability, "lost", 0)]

    mdp = certmdp.MDP.from_function(
        step, actions=["left", "right"], initial="fork", terminals=["home", "lost"]
    )
    result = certmdp.compare(mdp, {"fork": "left"}, reach="home", minimize=minimize)
    assert result.to_dict()["value"] == pytest.approx(values)


def test_finite_horizon_solution_is_followed_stage_by_stage():
    factory = certmdp.examples.factory()
    result = certmdp.compare(factory, {}, 0.9, horizon=3, start="Broken")
    forecast = certmdp.forecast(factory, result.optimum, 3, start={"Broken": 10})
    assert forecast.discounted_totals["reward"] == pytest.approx(17.015)
    assert forecast.to_dict()["do repair"].tolist() == [10, 0, 0]


def test_outcomes_are_drawn_unmerged_even_after_pickling():
    runs = [
        certmdp.simulate(mdp, ["bet"], steps=1, paths=1)["policy"]
        for mdp in (build_bet_model(), pickle.loads(pickle.dumps(build_bet_model())))
    ]
    assert set(runs[0].totals["reward"]) == {3, -1}
    assert (runs[0].totals["reward"] == 4 * runs[1].totals["wins"] - 1).all()
    assert runs[0].path()["state"] == [(0, 0)]
    with pytest.raises(IndexError, match="paths=2"):
        runs[0].path(1)


def test_sweep_over_function_reports_user_keys():
    result = certmdp.sweep(build_bet_model, np.linspace(0.1, 3, 4))
    (flip,) = result.flips
    assert flip.high == pytest.approx(1, abs=1e-8)
    assert flip.changes == {(0, 0): ("bet", "pass")}
    assert [solution.action((0, 0)) for solution in result.solutions] == ["bet", "pass", "pass", "pass"]
    assert certmdp.sweep(build_bet_model, range(0, 9, 4)).flips[0][:2] == (1, 2)
    with pytest.raises(ZeroDivisionError):
        certmdp.sweep(lambda stake: build_bet_model(1 / stake), [0.0, 1.0])


def test_ctrl_c_ends_simulation():
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        certmdp.simulate(DRONE, OPTIMAL_POLICY, steps=1e15, start="High")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: certmdp.simulate(DRONE, OPTIMAL_POLICY, start="Hihg"), "did you mean High"),
        (lambda: certmdp.simulate(DRONE, OPTIMAL_POLICY, start=[1, 2, 3]), "3 weights for 2 states"),
        (
            lambda: certmdp.simulate(DRONE, OPTIMAL_POLICY, start="High", episodes=-1),
            "episodes= must be an integer",
        ),
        (lambda: certmdp.simulate(DRONE, {"High": "deliver", "Lwo": "charge"}), "not states"),
        (lambda: certmdp.forecast(DRONE, OPTIMAL_POLICY, 2.5, start="High"), "periods= must be an integer"),
        (lambda: certmdp.forecast(DRONE, OPTIMAL_POLICY, 1e12, start="High"), "fewer periods"),
        (lambda: certmdp.compare(DRONE, {"optimal": OPTIMAL_POLICY}), "is taken"),
        (lambda: certmdp.chain(DRONE, OPTIMAL_POLICY).stationary(guess=[np.nan, 1]), "the guess gives NaN"),
        (lambda: certmdp.sweep(DRONE, [0.5, 1.5]), "not 1.5"),
        (lambda: certmdp.sweep(DRONE, [0.5], discount=0.9), "swept over its discount factor"),
    ],
)
def test_invalid_analysis_input_raises(call, message):
    with pytest.raises(certmdp.ModelError, match=message):
        call()


def test_arrays_keep_amounts_that_depend_on_next_state():
    probabilities, outcome_rewards = np.full((2, 2, 2), 0.5), np.arange(8.0).reshape(2, 2, 2)
    by_action = [sp.csr_array(outcome_rewards[:, action]) for action in range(2)]
    flat = probabilities.reshape(4, 2), outcome_rewards.reshape(4, 2)
    for mdp in [
        certmdp.MDP.from_arrays(
            probabilities, rewards=outcome_rewards, layout="sas", measures={"twice": 2 * outcome_rewards}
        ),
        certmdp.MDP.from_arrays(
            list(probabilities), rewards=by_action, measures={"twice": [2 * m for m in by_action]}
        ),
        certmdp.MDP.from_pairs(
            [0, 0, 1, 1],
            [0, 1, 0, 1],
            flat[0],
            rewards=flat[1],
            measures={"twice": sp.csr_array(2 * flat[1])},
        ),
    ]:
        totals = certmdp.simulate(mdp, [1, 1], start=0, steps=1, episodes=50)["policy"].totals
        assert set(zip(totals["reward"], totals["twice"], strict=True)) == {(2, 4), (3, 6)}


@pytest.mark.parametrize("criterion", [{"interest": 0.04}, {"horizon": 4, "discount": 0.5}])
def test_solution_supplies_model_policy_and_criterion(criterion):
    drone, always_deliver = certmdp.examples.drone(), {"eager": ["deliver", "deliver"]}
    solution = certmdp.solve(drone, **criterion)
    assert "0.9615384" not in repr(solution)
    value = solution.value("High")

    compared = certmdp.compare(solution, always_deliver)
    assert compared.to_dict() == certmdp.compare(drone, always_deliver, **criterion).to_dict()
    assert compared["optimal"].value == pytest.approx(value)

    periods = () if solution.horizon else (1000,)
    assert certmdp.forecast(solution, *periods).discounted_totals["reward"] == pytest.approx(value)
    other = certmdp.forecast(solution, always_deliver["eager"], *periods)
    assert other.discounted_totals["reward"] == pytest.approx(compared["eager"].value)

    runs = certmdp.simulate(solution, always_deliver)
    assert list(runs.samples) == ["solution", "eager"]
    mean, error = certmdp.simulate(solution)["policy"].estimates["reward"]
    assert abs(mean - value) < 4 * error
    assert runs["solution"].estimates["reward"].mean == mean


def test_constrained_solution_supplies_start_and_policy():
    server = certmdp.examples.scheduler()
    start = server.states[5]
    unconstrained_energy = certmdp.evaluate(server, certmdp.solve(server), rewards=["energy"])["energy"][5]
    constrained = certmdp.solve(server, at_most={"energy": 0.9 * unconstrained_energy}, start=start)
    result = certmdp.compare(constrained, {"rule": certmdp.priority(server, ["prefill", "decode", "idle"])})
    assert result["solution"].value == pytest.approx(constrained.start_value)
    assert result["solution"].gap > 0


def test_analysis_rejects_stage_models_and_missing_policy():
    drone = certmdp.examples.drone()
    with pytest.raises(certmdp.SettingsError, match="one for each stage"):
        certmdp.forecast(certmdp.solve([drone, drone]))
    for analysis in certmdp.compare, certmdp.simulate, certmdp.forecast:
        with pytest.raises(TypeError, match="or a solution"):
            analysis(drone)
