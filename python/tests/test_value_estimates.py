"""Simulations, forecasts, comparisons and reports of a solution estimate that solution's value."""

import re
import subprocess
import sys

import numpy as np
import pytest
from test_events import build_coin_model

import certmdp
from certmdp import MDP, ModelError, SettingsError, compare, forecast, simulate, solve

FACTORY = certmdp.examples.factory()
# From state 0: the target 1, a trap 2 that keeps paying, or the terminal state 3.
RACE = MDP.from_arrays(
    [[[0.5, 0.1, 0.25, 0.15], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]],
    rewards=[1, 0, 2, 0],
    layout="ass",
    terminals=[3],
    measures={"fuel": [3, 0, 0, 0]},
    start={0: 0.75, 1: 0.25},
)


def assert_estimates(sample, name, expected):
    mean, error = sample.estimates[name]
    assert abs(mean - expected) < 4 * error < 0.05 * abs(expected)


def read_report_numbers(solution, **keywords):
    page = certmdp.report(solution, sections="forecast", **keywords).html
    table = page[page.index("Total over") :].split("</table>")[0]
    return [float(cell.replace(",", "")) for cell in re.findall(r">\s*([\d,.]+)\s*<", table)]


def test_reach_solution_gives_its_probability():
    solution = solve(RACE, reach=1)
    assert solution.start_value == pytest.approx(0.4)
    sample = simulate(solution, episodes=20_000, paths=3)["policy"]
    assert_estimates(sample, "reach_probability", 0.4)
    assert_estimates(sample, "fuel", 4.5)
    assert np.isnan(sample.estimates["reward"].mean)
    assert set(sample.totals["reach_probability"]) == {0, 1}
    assert repr(sample).startswith("<Sample: mean reach_probability")
    assert forecast(solution, 60).totals["reach_probability"] == pytest.approx(0.4)
    assert compare(solution)["optimal"].value == pytest.approx(0.4)
    assert read_report_numbers(solution)[0] == pytest.approx(0.4, rel=1e-3)


def test_command_simulates_and_forecasts_probability():
    for options in ["simulate", "forecast --periods 3"]:
        line = f"{options} --example factory --reach Broken"
        result = subprocess.run(
            [sys.executable, "-m", "certmdp", *line.split()], capture_output=True, check=True
        )
        assert b"reach_probability" in result.stdout


@pytest.mark.parametrize("amounts", ["rewards", "costs"])
@pytest.mark.parametrize("geometric", [False, True])
def test_soft_solution_gives_its_value_with_entropy(amounts, geometric):
    transitions = [[[0.9, 0.1], [0.2, 0.8]], [[0.5, 0.5], [0, 1]]]
    mdp = MDP.from_arrays(transitions, layout="sas", start={0: 1}, **{amounts: [[1, 2], [0, 3]]})
    solution = solve(mdp, 0.9, temperature=5)
    sample = simulate(solution, episodes=20_000, geometric=geometric)["policy"]
    assert_estimates(sample, "soft_value", solution.start_value)
    assert forecast(solution, 300).discounted_totals["soft_value"] == pytest.approx(solution.start_value)
    if amounts == "rewards":
        assert pytest.approx(solution.start_value, rel=1e-3) in read_report_numbers(solution, periods=300)


def test_constrained_solution_gives_its_value_and_its_total():
    solution = solve(certmdp.examples.scheduler(), at_most={"energy": 400}, start=(0, 0))
    sample, expected = simulate(solution, episodes=4000)["policy"], forecast(solution, 3000).discounted_totals
    for name, value in {"cost": solution.start_value, "energy": 400}.items():
        assert_estimates(sample, name, value)
        assert expected[name] == pytest.approx(value)


def test_terminal_values_count_in_comparisons_and_reports():
    solution = solve(FACTORY, 0.9, horizon=3, terminal_values=[1000, 0])
    comparison = compare(solution, {"run": [0, 0]})
    expected = certmdp.evaluate(FACTORY, [0, 0], 0.9, horizon=3, terminal_values=[1000, 0]).start_value
    assert comparison["optimal"].value == pytest.approx(solution.start_value)
    assert [comparison["run"].value, comparison["run"].totals["reward"]] == pytest.approx([expected] * 2)
    assert sum(row.loss for row in comparison["run"].differences) == pytest.approx(comparison["run"].gap)
    totals = [forecast(solution).totals["reward"], solution.start_value]
    assert read_report_numbers(solution) == pytest.approx(totals, rel=1e-3)


def test_solution_given_as_policy_supplies_its_terminal_values():
    solution = solve(FACTORY, 1, horizon=3, terminal_values=[1000, 0])
    totals = forecast(FACTORY, solution, 3, discount=1).totals
    assert totals["reward"] == pytest.approx(solution.start_value)
    # The optimal trajectory is deterministic, so every episode has the same total.
    mean, error = simulate(FACTORY, solution, steps=3, discount=1)["policy"].estimates["reward"]
    assert (mean, error) == (pytest.approx(solution.start_value), 0)
    with pytest.raises(SettingsError, match="different terminal values"):
        simulate(FACTORY, {"first": solution, "second": solve(FACTORY, 1, horizon=3)}, steps=3)


def test_total_that_can_miss_its_targets_is_not_simulated_as_finite():
    solution = solve(RACE, 1, until=[1, 2])
    assert solution.start_value == -np.inf
    with pytest.raises(SettingsError, match="not a target"):
        simulate(solution)
    solution = solve(RACE, 1, until=[1, 2, 3])
    assert_estimates(simulate(solution, episodes=20_000)["policy"], "reward", solution.start_value)


def test_large_late_reward_is_not_truncated():
    transitions, rewards = np.eye(41, k=1), np.append(np.ones(39), [1e15, 0])
    transitions[40, 40] = 1
    solution = solve(MDP.from_arrays([transitions], rewards=rewards, layout="ass", start={0: 1}), 0.5)
    estimate = simulate(solution, episodes=2)["policy"].estimates["reward"]
    assert estimate.mean == pytest.approx(solution.start_value)


def test_truncated_episodes_are_counted():
    solution = solve(RACE, 1, until=[1, 2, 3], start=0)
    simulation = simulate(solution, steps=2, episodes=4000)
    assert simulation["policy"].truncated_count == pytest.approx(1000, abs=120)
    assert "had not ended" in repr(simulation)
    assert simulate(solution)["policy"].truncated_count == 0


def test_averaged_outcomes_give_means_but_no_totals_or_paths():
    mdp = build_coin_model(5, keep_outcomes=False)
    solution = solve(mdp, 0.5, start=0)
    estimate = simulate(solution)["policy"].estimates["reward"]
    assert abs(estimate.mean - solution.start_value) <= 4 * estimate.standard_error + 1e-6
    with pytest.raises(ModelError, match="only the expected amounts"):
        _ = simulate(solution)["policy"].totals
    with pytest.raises(SettingsError, match="only the expected amounts"):
        simulate(solution, paths=1)
    assert "Left out: replay" in certmdp.report(solution, sections="replay").html


@pytest.mark.parametrize(
    "run_analysis",
    [
        lambda solution: simulate(solution, episodes=100_000_000, steps=1),
        lambda solution: simulate(solution, episodes=1, steps=100_000_000, paths=1),
        lambda solution: forecast(solution, 30_000_000),
        lambda solution: certmdp.sweep(certmdp.examples.factory, range(10**10)),
    ],
)
def test_analysis_that_exceeds_memory_limit_is_rejected(run_analysis, monkeypatch):
    solution = solve(FACTORY)
    monkeypatch.setenv("CERTMDP_MEMORY_GB", "0.5")
    with pytest.raises(ModelError, match="of memory"):
        run_analysis(solution)


@pytest.mark.parametrize(
    "statement",
    [
        "certmdp.simulate(solution, episodes=3, steps=10**14)",
        "certmdp.compare(solution, periods=10**7, policies={str(k): [0, 0] for k in range(1000)})",
        "certmdp.verify(solution.mdp, [0, 0], horizon=10**12)",
    ],
)
def test_interrupt_stops_long_computation(statement):
    script = (
        "import _thread, threading, certmdp; solution = certmdp.solve(certmdp.examples.factory());"
        f"threading.Timer(0.2, _thread.interrupt_main).start(); {statement}"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=60, check=False
    )
    assert "KeyboardInterrupt" in result.stderr
