"""Kinds of input that other solvers have got wrong."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

import certmdp
from certmdp import MDP, ModelError, solve

METHODS = ["auto", "value-iteration", "gauss-seidel", "policy-iteration", "modified-policy-iteration"]


def build_one_state_model(rewards):
    return MDP.from_arrays(np.ones((1, len(rewards), 1)), rewards=[rewards], layout="sas")


def test_span_rule_returns_shifted_values():
    mdp = MDP.from_arrays([np.array([[0.75, 0.25], [0.25, 0.75]])], rewards=[1, 2])
    solution = solve(mdp, 0.99, method="value-iteration", stopping_rule="span", threshold=1e-6)
    assert solution.values == pytest.approx([149.009901, 150.990099], abs=2e-6)


def test_iteration_limit_is_not_success():
    with pytest.raises(certmdp.ConvergenceError, match="iteration limit") as caught:
        solve(
            build_one_state_model([1]),
            0.99,
            method="value-iteration",
            stopping_rule="residual",
            threshold=1e-9,
            max_iterations=5,
        )
    best = caught.value.solution
    assert not best.converged
    assert "NOT CONVERGED" in repr(best)
    assert Fraction(best.lower[0]) <= 1 / (1 - Fraction(0.99)) <= Fraction(best.upper[0])


@pytest.mark.parametrize("order", "CF")
def test_rewards_are_not_flattened_in_wrong_order(order):
    rewards = np.array([[1, 2], [4, 3], [5, 6]], order=order)
    solution = solve(MDP.from_arrays([np.eye(3), np.eye(3)], rewards=rewards), 0.5)
    assert solution.values == pytest.approx([4, 8, 12])
    assert solution.policy.tolist() == [1, 0, 1]


@pytest.mark.parametrize("method", METHODS)
def test_zero_span_zero_discount_and_ties(method):
    mdp = MDP.from_arrays([[[0.1, 0.9], [0.2, 0.8]]] * 2, rewards=[1, 1], layout="sas")
    assert solve(mdp, 0.9, method=method).values == pytest.approx([10, 10])
    assert solve(build_one_state_model([1, 3, 2]), 0, method=method).values == pytest.approx([3], abs=1e-12)


def test_ties_do_not_make_policy_iteration_cycle():
    mdp = MDP.from_arrays([[[0.1, 0.9], [0.2, 0.8]]] * 2, rewards=[1, 1], layout="sas")
    assert solve(mdp, 0.9, method="policy-iteration").iterations == 1


def test_arithmetic_is_not_in_precision_of_input():
    rewards = np.array([[1, 1 + 2**-23]], np.float32)
    mdp = MDP.from_arrays(np.ones((1, 2, 1), np.float32), rewards=rewards, layout="sas")
    assert solve(mdp, 0.99).policy.tolist() == [1]


def test_nan_and_overflow_are_errors():
    with pytest.raises(ModelError, match="state 0, action 1: the reward is NaN"):
        build_one_state_model([1, np.nan])
    with pytest.raises(certmdp.ValueOverflowError, match="overflow"):
        solve(build_one_state_model([1e308]), 0.9)


def test_large_penalty_does_not_widen_bounds():
    solution = solve(build_one_state_model([1, -1e15]), 0.99)
    assert solution.values == pytest.approx([100], abs=1e-6)
    assert solution.error_bound <= 1e-6


def test_nearly_stochastic_rows_are_rescaled():
    mdp = MDP.from_arrays([np.full((3, 3), 1 / 3, np.float32)], rewards=np.ones(3))
    assert solve(mdp, 0.999999).values == pytest.approx([999_999.99997] * 3, abs=1e-5)


def test_nonstochastic_rows_are_rejected_unless_normalized():
    probabilities = [np.eye(2), np.array([[1, 0], [0.6, 0.6]])]
    with pytest.raises(ModelError, match=r"state 1, action 1: the probabilities sum to 1\.2") as caught:
        MDP.from_arrays(probabilities, rewards=[0, 0])
    assert (caught.value.state, caught.value.action) == (1, 1)
    assert MDP.from_arrays(probabilities, rewards=[0, 0], normalize=True).outcomes(1, 1) == {0: 0.5, 1: 0.5}


def test_repeated_pair_and_state_without_actions():
    with pytest.raises(ModelError, match="state 1, action 0: this pair is given twice"):
        MDP.from_pairs([1, 0, 1], [0, 0, 0], [[1, 0]] * 3, rewards=[0, 0, 0])
    with pytest.raises(ModelError, match="state 2: it has no available action"):
        MDP.from_pairs([0, 1], [0, 0], [[1, 0, 0]] * 2, rewards=[0, 0])


@pytest.mark.parametrize(("probability", "reward"), [(0, 5), (1, -np.inf)])
def test_unavailable_actions(probability, reward):
    mdp = MDP.from_arrays([[[probability], [1]]], rewards=[[reward, -1]], layout="sas")
    assert solve(mdp, 0.9).values == pytest.approx([-10])
    with pytest.raises(ModelError, match="state 0: it has no available action"):
        MDP.from_arrays([[[probability]]], rewards=[[reward]], layout="sas")


SPARSE_IDENTITY = """
import re, certmdp, numpy, scipy.sparse
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
identity = scipy.sparse.identity(200_000)
before = peak()
values = certmdp.solve(certmdp.MDP.from_arrays([identity], rewards=[identity]), 0.9).values
print(abs(values - 10).max(), peak() - before)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_sparse_input_stays_sparse():
    error, megabytes = map(float, subprocess.check_output([sys.executable, "-c", SPARSE_IDENTITY]).split())
    assert error < 1e-6
    assert megabytes < 50


def test_reward_that_depends_on_next_state():
    probabilities, rewards = np.array([[0, 0.25, 0.75]] * 3), np.array([[np.nan, 4, -2]] * 3)
    solution = solve(MDP.from_arrays([probabilities], rewards=[rewards], terminals=[1, 2]), 0.9)
    assert solution.values == pytest.approx([-0.5, 0, 0])


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist])
def test_order_of_axes_is_never_guessed(convert):
    with pytest.raises(ModelError, match="never guessed; give layout="):
        MDP.from_arrays(convert(np.full((2, 2, 2), 0.5)), rewards=np.zeros((2, 2)))


def test_terminal_states_have_no_reward():
    visited_states = []

    def step(state, action):
        visited_states.append(state)
        yield 1, "T", 2

    solution = solve(MDP.from_function(step, actions=["go"], initial="s0", terminals=["T"]), 0.9)
    assert solution.values == pytest.approx([2, 0])
    assert visited_states == ["s0"]


def test_terminated_flag_ends_process():
    table = {0: {0: [(0.5, 1, -1, True), (0.5, 1, -1, True)]}, 1: {0: [(1, 1, -1, True)]}}
    assert solve(MDP.from_gymnasium(table), 0.9).values == pytest.approx([-1, -1, 0])
