"""Python and the command resolve the same request to the same criterion, or to the same error."""

import inspect
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import certmdp
from certmdp import ModelError, SettingsError

DRONE = certmdp.examples.drone()
INVALID_VALUES = {"matrix": np.full((3, 3), 0.5), "ragged": [[0.5], []], "object": object(), "complex": 1j}
TERMINAL_VALUES = {"High": 7.0, "Low": 0.0}


def format_flag(name):
    return "--" + name.replace("_", "-")


def run_command(*arguments, keywords):
    flags = []
    for name, value in keywords.items():
        if name == "terminal_values":
            Path("terminal.csv").write_text("state,value\n" + "".join(f"{k},{v}\n" for k, v in value.items()))
            value = "terminal.csv"
        elif name == "interest":
            value = f"{100 * value}%"
        flags += [format_flag(name)] if value is True else [format_flag(name), str(value)]
    command = [sys.executable, "-m", "certmdp", *arguments, "--example", "drone", "--json", *flags]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("keywords", "criterion", "discount"),
    [
        ({}, "discounted", 0.9),
        ({"interest": 0.25, "start": "Low"}, "discounted", 0.8),
        ({"discount": 1, "until": "Low"}, "total", 1),
        ({"horizon": 3}, "horizon", 0.9),
        ({"horizon": 3, "discount": 1, "terminal_values": TERMINAL_VALUES}, "horizon", 1),
        ({"average": True}, "average", 1),
        ({"reach": "Low", "minimize": True}, "reach", 1),
        ({"temperature": 2, "discount": 0.5}, "soft", 0.5),
    ],
)
def test_front_ends_solve_same_problem(keywords, criterion, discount):
    solution = certmdp.solve(DRONE, **keywords)
    assert (solution.criterion, solution.discount, solution.stop_reason) == (criterion, discount, "converged")
    solution.save("python.json")
    expected, actual = (
        json.loads(Path("python.json").read_text()),
        json.loads(run_command("solve", keywords=keywords).stdout),
    )
    for key in (
        "criterion",
        "discount",
        "temperature",
        "targets",
        "start",
        "stages",
        "values",
        "policy",
        "stop",
    ):
        assert actual.get(key) == expected.get(key), key


@pytest.mark.parametrize(
    ("keywords", "parameters"),
    [
        ({"discount": 0.5, "interest": 0.25}, ("discount", "interest")),
        ({"horizon": 2, "average": True}, ("horizon", "average")),
        ({"horizon": 2, "temperature": 1}, ("horizon", "temperature")),
        ({"average": True, "temperature": 1}, ("average", "temperature")),
        ({"until": "Low", "reach": "High"}, ("until", "reach")),
        ({"terminal_values": TERMINAL_VALUES}, ("terminal_values", "horizon")),
        ({"discount_rate": 0.1}, ("discount_rate", "discount", "interest")),
        ({"horizon": 2, "evaluator": "krylov"}, ("evaluator",)),
    ],
)
def test_front_ends_report_same_error(keywords, parameters):
    with pytest.raises(SettingsError) as caught:
        certmdp.solve(DRONE, **keywords)
    assert (caught.value.kind, caught.value.parameters) == ("incompatible", parameters)
    output = run_command("solve", keywords=keywords)
    assert output.returncode == 2
    flags = [word.strip(",;") for word in output.stderr.split() if word.startswith("--")]
    assert flags == [format_flag(name) for name in parameters]


@pytest.mark.parametrize(
    ("saved", "keywords", "criterion"),
    [
        ({"temperature": 1}, {}, "soft"),
        ({"temperature": 1}, {"discount": 0.5}, "soft"),
        ({"temperature": 1}, {"horizon": 2}, "horizon"),
        ({"horizon": 2, "terminal_values": TERMINAL_VALUES}, {}, "horizon"),
        ({"horizon": 2}, {"temperature": 1}, "soft"),
        ({"reach": "Low"}, {}, "reach"),
        ({"until": "Low"}, {"discount": 0.5}, "discounted"),
    ],
)
def test_front_ends_take_same_defaults_from_saved_solution(saved, keywords, criterion):
    solution = certmdp.solve(DRONE, **saved)
    solution.save("saved.json")
    verdict = certmdp.verify(DRONE, solution, **keywords)
    actual = json.loads(run_command("verify", "saved.json", keywords=keywords).stdout)
    assert actual["criterion"] == criterion
    assert actual["confirmed"] == verdict.confirmed == (not keywords)
    assert actual["lower"] == verdict.lower.tolist()


@pytest.mark.parametrize("function", [certmdp.solve, certmdp.evaluate, certmdp.verify])
@pytest.mark.parametrize("value", INVALID_VALUES.values(), ids=INVALID_VALUES)
def test_argument_of_wrong_type_is_named(function, value):
    positional = {certmdp.solve: (), certmdp.evaluate: ([0, 1],), certmdp.verify: ([0.0, 0.0],)}[function]
    for name in ["discount", *function.__kwdefaults__]:
        required = {"checkpoint": "checkpoint"} if name == "checkpoint_every" else {}
        with pytest.raises(SettingsError) as caught:
            function(DRONE, *positional, **required, **{name: value})
        assert (caught.value.kind, caught.value.parameter) == ("invalid-value", name)
        assert f"{name}=" in str(caught.value)


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (certmdp.compare, {"source": DRONE, "policies": [0, 1]}),
        (certmdp.forecast, {"source": DRONE, "policy": [0, 1], "periods": 2}),
        (certmdp.simulate, {"source": DRONE, "policies": [0, 1], "steps": 2}),
        (certmdp.sweep, {"source": lambda _: DRONE, "values": [0.5, 0.9]}),
        (certmdp.report, {"subject": DRONE}),
        (certmdp.chain(DRONE, [0, 1]).stationary, {}),
        (certmdp.chain(DRONE, [0, 1]).occupancy, {}),
        (certmdp.chain(DRONE, [0, 1]).stationary().most_visited, {}),
    ],
)
@pytest.mark.parametrize("value", INVALID_VALUES.values(), ids=INVALID_VALUES)
def test_analysis_argument_of_wrong_type_is_named(function, arguments, value):
    other_names = {"source", "subject", "policy", "policies", "path", "solving"}
    for name in inspect.signature(function).parameters.keys() - other_names:
        with pytest.raises(SettingsError) as caught:
            function(**arguments | {name: value})
        assert (caught.value.kind, caught.value.parameter) == ("invalid-value", name)
        assert f"{name}=" in str(caught.value)


@pytest.mark.parametrize(("stored", "expected"), [(None, 1), (0.5, 0.5)])
def test_forecast_discount_defaults_to_stored_one_or_one(stored, expected):
    mdp = certmdp.MDP.from_pairs([0], [0], [[1]], rewards=[1], start=0, discount=stored)
    assert certmdp.forecast(mdp, [0], 2).discounted_totals["reward"] == 1 + expected


def test_exception_of_predicate_is_not_wrapped():
    with pytest.raises(TypeError):
        certmdp.solve(DRONE, until=lambda state: state + 1)


@pytest.mark.parametrize("name", ["normalize", "`normalize`"])
def test_state_name_is_not_taken_for_parameter(name):
    with pytest.raises(ModelError) as caught:
        certmdp.MDP.from_pairs([0], [0], [[0.5]], rewards=[0], state_names=[name])
    assert str(caught.value).startswith(f"state {name}, action 0:")
    assert caught.value.parameters == ()


def test_structured_fields_survive_pickling():
    with pytest.raises(ModelError, match="normalize=True") as caught:
        certmdp.MDP.from_pairs([0], [0], [[0.99]], rewards=[0])
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.kind, error.parameter, error.state) == ("invalid-model", "normalize", 0)

    with pytest.raises(certmdp.ConvergenceError) as stopped:
        certmdp.solve(DRONE, method="value-iteration", max_iterations=1)
    error = pickle.loads(pickle.dumps(stopped.value))
    assert (error.kind, error.solution.stop_reason) == ("not-converged", "iteration-limit")


@pytest.mark.parametrize(
    ("start", "expected"),
    [("Low", [0, 1]), ({"Low": 1}, [0, 1]), (np.array([0.25, 0.75]), [0.25, 0.75]), (["Low"], [0, 1])],
)
def test_every_function_reads_same_start_forms(start, expected):
    model = certmdp.MDP.from_pairs(
        [0, 1], [0, 0], np.eye(2), rewards=[0, 1], state_names=DRONE.states, start=start
    )
    assert [model.start.get(state, 0) for state in model.states] == expected
    solution = certmdp.solve(DRONE, start=start)
    assert solution.start_value == pytest.approx(solution.values @ expected)
    assert certmdp.forecast(DRONE, [0, 1], periods=1, start=start).states[0].tolist() == expected
