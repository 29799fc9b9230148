"""`from_events` builds the model that flat arrays define, whichever operations `step` uses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from certmdp import MDP

STATE_COUNT = 20_000
TABLE = np.sqrt(np.arange(STATE_COUNT))


def assign_by_nonzero(stock, order, demand):
    reward = np.zeros(stock.shape)
    reward[np.where((stock == 0) & (demand > order))[0]] = -100
    return reward


def assign_by_mask(stock, order, demand):
    reward = 1.0 * order
    reward[stock == 17_001] = 5
    return reward


def update_alias(stock, order, demand):
    reward = alias = 1.0 * order
    alias += demand * (stock == 3)
    return reward


def update_exported_array(stock, order, demand):
    reward = 1.0 * order
    view = np.asarray(reward)
    reward += stock == 3
    return view


def update_through_exported_array(stock, order, demand):
    reward = 1.0 * order
    np.asarray(reward)[np.asarray(stock) == 3] = 7
    return reward


def update_flat_array(stock, order, demand):
    reward = np.zeros(len(stock))
    reward += stock * demand
    return reward


def catch_errors(stock, order, demand):
    try:
        return order[:]
    except TypeError:
        return -1


# Each function, and whether it runs on compact storage throughout.
REWARD_FUNCTIONS = [
    (assign_by_nonzero, False),
    (assign_by_mask, False),
    (update_alias, True),
    (update_exported_array, False),
    (update_through_exported_array, False),
    (update_flat_array, True),
    (catch_errors, False),
    (lambda s, a, e: a if isinstance(s, np.ndarray) else 0, True),
    (lambda s, a, e: np.stack([s, a, e]).max(axis=0), False),
    (lambda s, a, e: np.array([s, a, e]).max(axis=0), True),
    (lambda s, a, e: TABLE[s] * e + np.take(TABLE, a), True),
    (lambda s, a, e: np.where(s > 5, np.clip(a - e, 0, None), 0.5).round(1).astype(float) ** 2, True),
    (lambda s, a, e: np.interp(s, [0, 9], [1, 2]) + np.isin(a, [1]) + np.searchsorted(TABLE, e), True),
    (lambda s, a, e: divmod(s, 7)[1] + np.full_like(a, 2) * s.ndim, True),
]


@pytest.mark.parametrize(("compute_reward", "is_compact"), REWARD_FUNCTIONS)
def test_rewards_equal_those_on_flat_arrays(compute_reward, is_compact):
    argument_types = set()

    def step(stock, order, demand):
        argument_types.add(type(stock))
        return np.clip(stock + order - demand, 0, STATE_COUNT - 1), compute_reward(stock, order, demand)

    probabilities = [0.25, 0.5, 0.25]
    mdp = MDP.from_events(
        step, states=range(STATE_COUNT), actions=range(3), events=range(3), probabilities=probabilities
    )
    flat_rewards = compute_reward(*np.indices((STATE_COUNT, 3, 3)).reshape(3, -1))
    assert_allclose(mdp.rewards, flat_rewards.reshape(-1, 3) @ probabilities, rtol=1e-14)
    assert (np.ndarray not in argument_types) == is_compact


@pytest.mark.parametrize("allowed", [None, lambda state, action: action >= 0])
def test_one_state_with_many_outcomes_is_split_into_chunks(allowed):
    sizes = []

    def step(state, action, event):
        sizes.append(len(state))
        return state, action + 0.0 * event

    mdp = MDP.from_events(
        step,
        states=[0],
        actions=range(2000),
        events=range(1000),
        probabilities=[1e-3] * 1000,
        allowed=allowed,
    )
    assert_allclose(mdp.rewards, np.arange(2000))
    assert max(sizes) < 600_000
