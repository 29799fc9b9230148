"""Seeded random models, with QuantEcon's answers."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from quantecon.markov import DiscreteDP

import certmdp


@dataclass
class Case:
    probabilities: np.ndarray  # state, action, next state
    outcome_rewards: np.ndarray  # likewise
    available: np.ndarray  # state, action
    discount: float

    @property
    def rewards(self):
        return np.where(self.available, (self.probabilities * self.outcome_rewards).sum(axis=2), -np.inf)

    @property
    def reference(self):
        return DiscreteDP(self.rewards, self.probabilities, self.discount)

    @property
    def mdp(self):
        return certmdp.MDP.from_arrays(self.probabilities, self.rewards, layout="sas", discount=self.discount)

    def assert_matches(self, mdp, sign=1, **settings):
        """The model must have the values and the policy that QuantEcon finds for this case."""
        expected = self.reference.solve("policy_iteration")
        solution = certmdp.solve(mdp, discount=self.discount, **settings)
        np.testing.assert_allclose(sign * solution.values, expected.v, rtol=0, atol=1e-6)
        np.testing.assert_array_equal(solution.policy, expected.sigma)
        # QuantEcon's own rounding is far below this.
        assert (solution.lower - 1e-10 <= sign * expected.v).all()
        assert (sign * expected.v <= solution.upper + 1e-10).all()


@cache
def build_random_case(seed):
    """Probabilities are in 64ths and rewards are integers, so that float32 holds the same model."""
    rng = np.random.default_rng(seed)
    n_states, n_actions = [(5, 5), (9, 3), (4, 7), (30, 4)][seed % 4]
    weights = rng.dirichlet(np.full(n_states, 0.3), (n_states, n_actions))
    available = rng.random((n_states, n_actions)) < 0.8
    available[np.arange(n_states), rng.integers(n_actions, size=n_states)] = True
    available[0] = True
    outcome_rewards = rng.integers(-50, 50, (n_states, n_actions, n_states)).astype(float)
    return Case(rng.multinomial(64, weights) / 64, outcome_rewards, available, [0.5, 0.9, 0.99][seed % 3])
