"""A solution is matched to another model by name, or rejected."""

import pytest

import certmdp
from certmdp import MDP, ModelError, Solution, solve


def build_machine(states=("good", "failed"), actions=("run", "repair")):
    (failed,), (repair,) = set(states) - {"good"}, set(actions) - {"run"}

    def apply_step(state, action):
        if action == repair:
            yield 1.0, "good", 5
        elif state == "good":
            yield from [(0.9, "good", 0), (0.1, failed, 0)]
        else:
            yield 1.0, failed, 20

    return MDP.from_function(apply_step, states=states, actions=actions, minimize=True, discount=0.9)


POLICY_CONSUMERS = [
    certmdp.evaluate,
    certmdp.verify,
    certmdp.chain,
    lambda mdp, solution: certmdp.compare(mdp, solution),
    lambda mdp, solution: certmdp.simulate(mdp, solution, steps=2, start="good"),
    lambda mdp, solution: certmdp.forecast(mdp, solution, periods=2, start="good"),
    lambda mdp, solution: certmdp.report(mdp, policies={"other": solution}),
    lambda mdp, solution: solve(mdp, initial_policy=solution),
]
VALUE_CONSUMERS = [
    certmdp.q_values,
    lambda mdp, solution: solve(mdp, initial_values=solution),
    lambda mdp, solution: solve(mdp, horizon=2, terminal_values=solution),
]


@pytest.mark.parametrize("consume", POLICY_CONSUMERS + VALUE_CONSUMERS)
def test_unknown_state_is_rejected(consume):
    with pytest.raises(ModelError, match="the state failed, which this model lacks"):
        consume(build_machine(("broken", "good")), solve(build_machine()))


@pytest.mark.parametrize("consume", POLICY_CONSUMERS)
def test_unknown_action_is_rejected(consume):
    with pytest.raises(ModelError, match="the action repair, which this model lacks"):
        consume(build_machine(actions=("fix", "run")), solve(build_machine()))


def test_values_need_only_matching_states():
    solution = solve(build_machine())
    other = solve(build_machine(("failed", "good"), ("fix", "run")), horizon=1, terminal_values=solution)
    assert other.value("good", stage=1) == solution.value("good")


def test_permuted_names_are_matched():
    solution = solve(build_machine())
    evaluation = certmdp.evaluate(build_machine(("failed", "good"), ("repair", "run")), solution)
    assert evaluation.value("good") == pytest.approx(solution.value("good"))


def test_loaded_policy_follows_action_names():
    solve(build_machine()).save("solution.json")
    loaded = Solution.load("solution.json", build_machine(actions=("repair", "run")))
    assert (loaded.action("good"), loaded.action("failed")) == ("run", "repair")


def test_unnamed_states_match_by_index_only_in_identical_model():
    mdp = build_machine()
    transitions, costs = [[[0.9, 0.1], [1, 0]], [[0, 1], [1, 0]]], [[0, 5], [20, 5]]
    solution = solve(MDP.from_arrays(transitions, costs=costs, layout="sas", action_names=mdp.actions), 0.9)
    solution.save("solution.json")
    assert certmdp.evaluate(mdp, solution).action("good") == "run"
    # The fingerprint proves the order of the states, so there is no warning.
    assert certmdp.load_policy("solution.json", mdp).tolist() == [0, 1]
    reordered = build_machine(("failed", "good"))
    with pytest.raises(ModelError, match="another model"):
        certmdp.evaluate(reordered, solution)
    with pytest.raises(ModelError, match="cannot be matched"):
        certmdp.load_policy("solution.json", reordered)
