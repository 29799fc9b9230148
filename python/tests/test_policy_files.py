"""Policies and values from files and frames, and their value from the initial distribution."""

from pathlib import Path

import numpy as np
import pandas
import pytest

import certmdp
from certmdp import ModelError, evaluate, load_policy, load_values, solve

DRONE = certmdp.examples.drone()
RANDOMIZED_POLICY = "state,action,probability\nLow,charge,1\nHigh,charge,0.5\nHigh,deliver,0.5\n"


def write_csv(text):
    Path("given.csv").write_text(text)
    return "given.csv"


def test_randomized_policy_from_file_or_frame():
    assert load_policy(write_csv(RANDOMIZED_POLICY), DRONE).tolist() == [[0.5, 0.5], [0, 1]]
    assert evaluate(DRONE, pandas.read_csv("given.csv")).values == pytest.approx([41, 36])


@pytest.mark.parametrize("name", ["plan.csv", "plan.json"])
def test_policy_by_stage(name):
    factory = certmdp.examples.factory()
    finite_solution = solve(factory, horizon=3)
    finite_solution.save(name)
    assert evaluate(factory, load_policy(name, factory), horizon=3).values == pytest.approx(
        finite_solution.values
    )


def test_policy_by_stage_may_be_randomized():
    rows = "0,High,deliver,1\n0,Low,charge,1\n1,High,deliver,0.25\n1,High,charge,0.75\n1,Low,deliver,1\n"
    policy = load_policy(write_csv("stage,state,action,probability\n" + rows), DRONE)
    assert policy.tolist() == [[[1, 0], [0, 1]], [[0.25, 0.75], [1, 0]]]


def test_workbook_of_results_reads_back_with_note():
    rover = certmdp.examples.rover()
    best = solve(rover)
    best.save("best.xlsx")
    with pytest.warns(certmdp.ModelWarning, match='the sheet "Policy" was read'):
        assert np.array_equal(load_policy("best.xlsx", rover), best.policy)
    assert evaluate(rover, best.to_frame()[::-1]).values == pytest.approx(best.values)


def test_load_values_reads_counts():
    assert load_values(write_csv("state,count\nLow,3\nHigh,1\n"), DRONE).tolist() == [1, 3]


def test_invalid_policy_file_raises():
    with pytest.raises(ModelError, match="state Low: no action is given"):
        load_policy(write_csv("state,action\nHigh,deliver\n"), DRONE)
    with pytest.raises(FileNotFoundError):
        load_values("absent.csv", DRONE)
    for text in (
        RANDOMIZED_POLICY + "High,charge,0.5\n",
        "state,action\nLow,charge\nHigh,charge\nHigh,deliver\n",
    ):
        with pytest.raises(ModelError, match=r"state High.*in the policy twice"):
            evaluate(DRONE, pandas.read_csv(write_csv(text)))


def test_start_value_uses_initial_distribution():
    mdp = certmdp.MDP.from_arrays([np.eye(2)], rewards=[1, 5], start=[0.75, 0.25])
    for keywords, value in [({"discount": 0.5}, 4), ({"horizon": 3}, 6), ({"average": True}, 2)]:
        assert solve(mdp, **keywords).start_value == pytest.approx(value)
    assert evaluate(mdp, [0, 0], 0.5).start_value == pytest.approx(4)
    assert solve(mdp, 0.5, start=1).start_value == pytest.approx(10)
    assert not hasattr(solve(certmdp.MDP.from_arrays([np.eye(2)], rewards=[1, 5]), 0.5), "start_value")


@pytest.mark.parametrize("label", ["state_names", "coordinates"])
def test_solution_is_matched_by_labels_unless_they_are_same(label):
    def model(order):
        labels = {"state_names": [f"s{k}" for k in order], "coordinates": {"x": order}}[label]
        built = certmdp.MDP.from_arrays([np.eye(2)] * 2, rewards=np.eye(2)[order], **{label: labels})
        built.save("model.npz")
        return certmdp.load("model.npz")

    original, permuted = model([0, 1]), model([1, 0])
    for other in (original.with_rewards(original.rewards), permuted):
        assert evaluate(other, solve(original, 0.5), 0.5).values == pytest.approx([2, 2])


def test_finite_horizon_policy_from_frame_or_file():
    factory = certmdp.examples.factory()
    finite_solution = solve(factory, horizon=3)
    finite_solution.save("plan.csv")
    frame = finite_solution.to_frame()
    for arguments in frame, frame[::-1], pandas.read_csv("plan.csv"), load_policy("plan.csv", factory):
        for by_stage in None, True:
            assert evaluate(factory, arguments, horizon=3, by_stage=by_stage).values == pytest.approx(
                finite_solution.values
            )
        totals = certmdp.forecast(factory, arguments, 3).discounted_totals
        assert totals["reward"] == pytest.approx(finite_solution.start_value)
    with pytest.raises(ModelError, match="stage 2 but no stage 1"):
        evaluate(factory, frame[frame.stage != 1], horizon=3)
    with pytest.raises(ModelError, match="needs the columns stage"):
        evaluate(factory, frame.drop(columns="stage"), horizon=3, by_stage=True)
    with pytest.raises(ModelError, match="with horizon="):
        evaluate(factory, frame)
