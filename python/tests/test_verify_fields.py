"""`verify` rejects a saved solution in which any field that makes a claim was edited."""

import copy
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import certmdp

# These describe the run or identify the model, and claim nothing about the answer.
UNCHECKED_FIELDS = {"fingerprint", "method", "reason", "techniques", "iterations", "work", "residual"}
# A larger bound is a weaker claim, so these are edited downwards only; `lower` upwards only.
UPPER_BOUNDS = {"upper", "error_bound", "error_bounds", "policy_loss_bound", "tolerance"}
STATES, ACTIONS = ["a", "b", "goal", "pit"], ["slow", "fast"]
REPLACEMENTS = {"a": "b", "b": "a", "goal": "a", "pit": "a", "slow": "fast", "fast": "slow", None: "slow"}
REPLACEMENTS |= {"maximize": "minimize", "converged": "time-limit", "at-most": "at-least", "wear": "noise"}
REPLACEMENTS |= dict.fromkeys(["discounted", "discount-rate", "horizon", "soft", "reach", "average"], "total")
REPLACEMENTS |= {"total": "average", "certmdp-solution": "other"}
WEIGHTS = np.array(
    [[0.5, 0.4, 0.08, 0.02], [0.1, 0.2, 0.3, 0.4], [0.6, 0.2, 0.19, 0.01], [0.3, 0.1, 0.1, 0.5]]
)
LABELS = {"state_names": STATES, "action_names": ACTIONS, "start": {"a": 0.25, "b": 0.75}}


def build_model(terminals=("pit",)):
    transitions = np.vstack([WEIGHTS, WEIGHTS[::-1]]).reshape(4, 2, 4)
    measures = {"wear": [[1, 5], [2, 7], [0, 9], [0, 0]], "noise": [[3, 1], [4, 1], [5, 9], [0, 0]]}
    rewards = [[1, 14], [2, 19], [-3, 16], [0, 0] if terminals else [-9, -1]]
    return certmdp.MDP.from_arrays(
        transitions, rewards, layout="sas", measures=measures, terminals=list(terminals), **LABELS
    )


def build_rate_model():
    rates, rewards = 3 * np.vstack([WEIGHTS, WEIGHTS[::-1]]), [1, 14, 2, 19, -3, 16, -9, -1]
    return certmdp.MDP.from_rates(np.arange(8) // 2, np.arange(8) % 2, rates, reward_rates=rewards, **LABELS)


CASES = {
    "discounted": (build_model, {"discount": 0.9}),
    "until": (build_model, {"discount": 0.9, "until": "goal"}),
    "occupancy": (build_model, {"discount": 0.9, "occupancy": True}),
    "constrained": (build_model, {"discount": 0.9, "at_most": {"wear": 11}}),
    "soft": (build_model, {"discount": 0.9, "temperature": 2}),
    "horizon": (build_model, {"discount": 0.9, "horizon": 2, "terminal_values": [5, -4, 3, 0]}),
    "first stage": (build_model, {"horizon": 2, "terminal_values": [5, -4, 3, 0], "first_stage_only": True}),
    "total": (build_model, {"discount": 1}),
    "reach": (build_model, {"reach": "goal"}),
    "average": (lambda: build_model(terminals=()), {"average": True}),
    "discount rate": (build_rate_model, {"discount_rate": 0.1, "occupancy": True}),
    "average rate": (build_rate_model, {"average": True}),
}


def list_leaves(node, path=()):
    if not isinstance(node, dict | list):
        return [(path, node)]
    children = node.items() if isinstance(node, dict) else enumerate(node)
    return [leaf for key, child in children for leaf in list_leaves(child, (*path, key))]


def list_edits(path, value):
    """Replacements for a leaf, each of which makes the document false."""
    key = [part for part in path if isinstance(part, str)][-1]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return [value + 1]
    if not isinstance(value, float):
        return [REPLACEMENTS[value]]
    change = 0.01 * max(1, abs(value))
    if key in UPPER_BOUNDS:
        return [value - change]
    return [value + change] if key == "lower" else [value - change, value + change]


def replace_leaf(document, path, replacement):
    node = edited = copy.deepcopy(document)
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = replacement
    return edited


def is_confirmed(mdp, document):
    Path("edited.json").write_text(json.dumps(document))
    try:
        return bool(certmdp.verify(mdp, certmdp.Solution.load("edited.json")))
    except (certmdp.ModelError, certmdp.SettingsError):
        return False


def save_document(solution):
    solution.save("solution.json")
    return json.loads(Path("solution.json").read_text())


@pytest.mark.parametrize("case", CASES)
def test_every_edited_claim_is_rejected(case):
    build, keywords = CASES[case]
    mdp = build()
    document = save_document(certmdp.solve(mdp, **keywords))
    assert is_confirmed(mdp, document)
    confirmed = []
    for path, value in list_leaves(document):
        # Any witness that proves the same bounds is as good. The start is an input.
        if path[0] not in UNCHECKED_FIELDS | {"witness"} and path[::2] != ("start", "state"):
            edits = list_edits(path, value)
            confirmed += [
                (path, new) for new in edits if is_confirmed(mdp, replace_leaf(document, path, new))
            ]
    assert confirmed == []


def test_tolerance_does_not_replace_claims_of_solution():
    mdp = build_model()
    Path("edited.json").write_text(json.dumps(save_document(certmdp.solve(mdp, 0.9)) | {"error_bound": 0}))
    assert certmdp.verify(mdp, certmdp.Solution.load("edited.json"), tolerance=1).confirmed is False


def test_unconverged_solution_cannot_be_marked_converged():
    mdp = build_model()
    with pytest.raises(certmdp.ConvergenceError) as caught:
        certmdp.solve(mdp, 0.9, method="value-iteration", max_iterations=2)
    document = save_document(caught.value.solution)
    assert is_confirmed(mdp, document)
    assert not is_confirmed(mdp, document | {"converged": True, "stop": "converged"})


@pytest.mark.parametrize("probability", [0, 1e-18])
def test_irrelevant_state_does_not_widen_constraint_tolerance(probability):
    transitions = [[[1, probability], [1, probability]], [[0, 1], [0, 1]]]
    measures = {"risk": [[0, 0.1], [1e9, 1e9]]}
    mdp = certmdp.MDP.from_arrays(
        transitions, [[0, 1], [0, 0]], layout="sas", measures=measures, start={0: 1}
    )
    document = save_document(certmdp.solve(mdp, 0.9, at_most={"risk": 0.9}))
    assert is_confirmed(mdp, document)
    assert not is_confirmed(mdp, replace_leaf(document, ("program", "limits", 0, "amount"), 0.89999))


def test_constrained_solution_with_unnamed_actions_verifies():
    measures = {"wear": [[0, 1]]}
    mdp = certmdp.MDP.from_arrays([[[1.0], [1.0]]], [[1, 4]], layout="sas", measures=measures, start={0: 1})
    assert is_confirmed(mdp, save_document(certmdp.solve(mdp, 0.5, at_most={"wear": 0.5})))


@pytest.mark.parametrize(
    ("options", "path", "replacement"),
    [
        ("--q-values", ("q_values", 0, "charge"), 100.0),
        ("--q-values --horizon 3 --stage 1", ("advantages", 0, "charge"), 0.0),
        ("--ties", ("optimal_actions", 0, 0), "charge"),
        ("--temperature 5", ("log_choice_probabilities", 1, "deliver"), -0.5),
    ],
)
def test_command_checks_tables_that_it_adds(options, path, replacement):
    def run_command(line):
        command = [sys.executable, "-m", "certmdp", *line.split(), "--example", "drone"]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert run_command(f"solve {options} -o solution.json").returncode == 0
    assert run_command("verify solution.json").returncode == 0
    document = json.loads(Path("solution.json").read_text())
    Path("edited.json").write_text(json.dumps(replace_leaf(document, path, replacement)))
    result = run_command("verify edited.json")
    assert result.returncode == 3
    assert f'"{path[0]}" does not follow' in result.stdout
