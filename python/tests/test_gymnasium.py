"""Gymnasium's toy-text environments."""

import gymnasium
import numpy as np
import pytest
from quantecon.markov import DiscreteDP

from certmdp import MDP, ModelError, evaluate, examples, solve, verify


def solve_with_quantecon(table, discount):
    end, n_actions = len(table), len(table[0])
    probabilities, rewards = np.zeros((end + 1, n_actions, end + 1)), np.zeros((end + 1, n_actions))
    probabilities[end, :, end] = 1
    for state, action in np.ndindex(end, n_actions):
        for probability, next_state, reward, terminated in table[state][action]:
            probabilities[state, action, end if terminated else next_state] += probability
            rewards[state, action] += probability * reward
    return (
        DiscreteDP(rewards, probabilities, discount).solve("value_iteration", epsilon=1e-9, max_iter=10_000).v
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("FrozenLake-v1", {}),
        ("FrozenLake-v1", {"map_name": "8x8"}),
        ("CliffWalking-v1", {}),
        ("CliffWalking-v1", {"is_slippery": True}),
        ("Taxi-v4", {}),
        ("Taxi-v4", {"is_rainy": True}),
    ],
)
def test_values_agree_with_quantecon(name, options):
    environment = gymnasium.make(name, **options)
    values = solve(MDP.from_gymnasium(environment), 0.95).values
    np.testing.assert_allclose(values, solve_with_quantecon(environment.unwrapped.P, 0.95), rtol=0, atol=1e-6)


def test_shortest_paths_have_known_values():
    lake = solve(MDP.from_gymnasium(gymnasium.make("FrozenLake-v1", is_slippery=False)), 0.9)
    assert lake.value(0) == pytest.approx(0.9**5)
    cliff = solve(MDP.from_gymnasium(gymnasium.make("CliffWalking-v1")), 0.9)
    assert cliff.value(36) == cliff.value((3, 0)) == pytest.approx(-(1 - 0.9**13) / 0.1)
    assert (cliff.mdp.start, cliff.values_grid.shape, cliff.mdp.terminals) == ({36: 1}, (4, 12), ["end"])


@pytest.mark.parametrize("seed", range(5))
def test_taxi_episode_return_equals_value(seed):
    environment = gymnasium.make("Taxi-v4")
    solution = solve(MDP.from_gymnasium(environment), 0.9)
    state, _ = environment.reset(seed=seed)
    expected, rewards, terminated = solution.values[state], [], False
    while not terminated and len(rewards) < 50:
        state, reward, terminated, _, _ = environment.step(solution.policy[state])
        rewards.append(reward)
    assert np.polyval(rewards[::-1], 0.9) == pytest.approx(expected, abs=1e-6)


def test_environment_without_complete_table_is_rejected():
    with pytest.raises(ModelError, match="BlackjackEnv has no table"):
        MDP.from_gymnasium(gymnasium.make("Blackjack-v1"))
    with pytest.raises(ModelError, match="not its name"):
        MDP.from_gymnasium("Taxi-v4")
    with pytest.raises(ModelError, match="fickle"):
        MDP.from_gymnasium(gymnasium.make("Taxi-v4", fickle_passenger=True))


def test_agent_tables_need_no_row_for_end_state():
    lake = MDP.from_gymnasium(gymnasium.make("FrozenLake-v1"))
    best = solve(lake, 0.9)
    q = best.q_values[:16]
    for policy in (q.argmax(axis=1), np.eye(4)[q.argmax(axis=1)]):
        np.testing.assert_allclose(evaluate(lake, policy, 0.9).values, best.values, atol=1e-8)
    assert verify(lake, q.max(axis=1), discount=0.9, tolerance=1e-6)
    with pytest.raises(ModelError, match="15 actions in the policy for 17 states"):
        evaluate(lake, q[1:].argmax(axis=1), 0.9)
    with pytest.raises(ModelError, match="18 actions in the policy for 19 states"):
        evaluate(examples.rover(), np.zeros(18))
