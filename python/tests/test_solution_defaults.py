"""The defaults that an analysis takes from a solution that is given in place of a model."""

import pickle

import numpy as np
import pytest

import certmdp
from certmdp import ModelError, Solution, compare, forecast, simulate, solve

FACTORY = certmdp.examples.factory()
MODEL_WITHOUT_START = certmdp.MDP.from_arrays([[[0.5, 0.5], [0, 1]]], rewards=[1, 5], layout="ass")


def assert_simulates(value, *arguments, **keywords):
    mean, error = simulate(*arguments, episodes=20_000, **keywords)["policy"].estimates["reward"]
    assert abs(mean - value) < 4 * error < 0.05 * abs(value)


def test_terminal_values_count_once_horizon_is_reached():
    finite_solution = solve(FACTORY, horizon=3, terminal_values=[100, 50])
    assert_simulates(finite_solution.start_value, finite_solution)
    assert_simulates(finite_solution.start_value, finite_solution, geometric=True)
    assert_simulates(
        finite_solution.start_value, FACTORY, finite_solution, 0.9, steps=3, terminal_values=[100, 50]
    )
    full_forecast = forecast(finite_solution)
    assert full_forecast.discounted_totals["reward"] == pytest.approx(finite_solution.start_value)
    assert full_forecast.terminal_value == pytest.approx(full_forecast.states[-1] @ [100, 50])
    assert full_forecast.totals["reward"] == pytest.approx(
        full_forecast.amounts["reward"].sum() + full_forecast.terminal_value
    )
    assert forecast(finite_solution, 2).terminal_value == 0
    assert_simulates(full_forecast.amounts["reward"][:2].sum(), finite_solution, steps=2)
    stopped = forecast(finite_solution, until="Broken")
    assert stopped.terminal_value == pytest.approx(100 * stopped.states[-1, 0])
    assert_simulates(stopped.discounted_totals["reward"], finite_solution, until="Broken")
    with pytest.raises(certmdp.SettingsError, match="number of steps"):
        simulate(FACTORY, [0, 0], terminal_values=[1, 2])
    with pytest.raises(ModelError, match="3 values"):
        forecast(finite_solution, terminal_values=[1, 2, 3])


@pytest.mark.parametrize("keywords", [{}, {"occupancy": True}, {"horizon": 5}])
def test_analyses_use_initial_distribution_of_solution(keywords):
    solution = solve(FACTORY, start="Broken", **keywords)
    solution.save("solution.json")
    for restored in solution, pickle.loads(pickle.dumps(solution)), Solution.load("solution.json", FACTORY):
        assert restored.start_value == pytest.approx(solution.value("Broken"))
        assert_simulates(restored.start_value, restored)
        assert forecast(restored, 1).states[0].tolist() == [0, 1]
        assert compare(restored)["optimal"].value == pytest.approx(restored.start_value)
    assert Solution.load("solution.json").start_value == solution.start_value
    assert "from Broken" in certmdp.report(solution).html
    assert FACTORY.start == {"Working": 1}


@pytest.mark.parametrize(
    ("keywords", "value"),
    [
        ({"average": True}, 5),
        ({"horizon": 2}, 4),
        ({"reach": 1}, 1),
        ({"discount": 1, "until": 1}, 2),
        ({"discount": 0, "temperature": 1}, 1),
    ],
)
def test_every_criterion_takes_start(keywords, value):
    with pytest.raises(AttributeError, match="solve with start=,"):
        _ = solve(MODEL_WITHOUT_START, **keywords).start_value
    assert solve(MODEL_WITHOUT_START, start=0, **keywords).start_value == pytest.approx(value)


def test_start_is_validated_and_does_not_compute_occupancies():
    assert not hasattr(solve(MODEL_WITHOUT_START, 0.5, start=0), "occupancy")
    assert solve([MODEL_WITHOUT_START, MODEL_WITHOUT_START], start=[0.5, 0.5]).start_value == pytest.approx(7)
    for start in {0: 0.5}, {}, np.zeros(2):
        with pytest.raises(ModelError, match="sum to 1"):
            solve(MODEL_WITHOUT_START, 0.5, start=start)


def test_report_applies_constraints_to_its_start():
    server = certmdp.examples.scheduler()
    options = {"start": server.states[5], "sections": "policy"}
    solution = solve(server, at_most={"energy": 400}, start=options["start"])
    assert certmdp.report(server, at_most={"energy": 400}, **options) == certmdp.report(solution, **options)


def test_compare_rejects_evaluation_as_optimum():
    with pytest.raises(ModelError, match="an evaluation"):
        compare(certmdp.evaluate(FACTORY, [0, 0], horizon=3))
