"""Two models of any size for features.py."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from certmdp import MDP


@dataclass
class Outcomes:
    """The next state by state, action and event; each event's probability; rewards, all below 0."""

    targets: np.ndarray
    probabilities: np.ndarray
    rewards: np.ndarray
    labels: dict

    def build_pairs(self) -> tuple:
        n, m, k = self.targets.shape
        entries = np.tile(self.probabilities, n * m), self.targets.flatten(), np.arange(0, n * m * k + 1, k)
        rows = scipy.sparse.csr_array(entries, (n * m, n))
        rows.sum_duplicates()
        return *np.divmod(np.arange(n * m), m), rows, self.rewards.ravel()

    def build_columns(self) -> dict[str, np.ndarray]:
        state, action, event = np.indices(self.targets.shape).reshape(3, -1)
        outcome = {"next_state": self.targets.ravel(), "probability": self.probabilities[event]}
        return {"state": state, "action": action, **outcome, "reward": self.rewards[state, action]}

    def build_mdp(self) -> MDP:
        states, actions, rows, rewards = self.build_pairs()
        options = {"measures": {"effort": actions}, "start": {0: 1}, "discount": 0.99, **self.labels}
        return MDP.from_pairs(states, actions, rows, rewards, **options)


def dams(states: int) -> Outcomes:
    """Two reservoirs in series, with a town below. An action opens either gate, both or none."""
    side = round(states**0.5)
    upper, lower = np.indices((side, side)).reshape(2, -1, 1, 1)
    upper_gate, lower_gate = np.indices((2, 2)).reshape(2, -1, 1)
    rain, stream = np.indices((4, 2)).reshape(2, -1)
    passed, supplied = np.minimum(upper, 3 * upper_gate), np.minimum(lower, 4 * lower_gate)
    levels = upper - passed + rain, lower - supplied + passed + stream
    targets = np.ravel_multi_index(np.broadcast_arrays(*levels), (side, side), mode="clip")
    costs = (
        1 + (4 - supplied) ** 2 / 8 + 0.2 * upper_gate + 3 * (upper / side - 0.6) ** 2 + (lower / side) ** 2
    )
    labels = {
        "coordinates": {"upper": upper.ravel(), "lower": lower.ravel()},
        "sets": {"goal": (lower.ravel() >= 0.9 * side).nonzero()[0]},
    }
    return Outcomes(targets, np.outer([0.3, 0.3, 0.3, 0.1], [0.6, 0.4]).ravel(), -costs[..., 0], labels)


def links(states: int) -> Outcomes:
    """A reader moves between named pages, a few of which draw most links. An action picks the links shown."""
    random = np.random.default_rng(0)
    targets = (states * random.random((states, 4, 8)) ** 3).astype(int)
    targets[:, :, -1] = (np.arange(states)[:, None] + 1) % states
    costs = 1 + random.random((states, 4)) - 0.1 * np.arange(4)
    labels = {"state_names": [f"page{k}" for k in range(states)], "sets": {"goal": range(50, states, 100)}}
    return Outcomes(targets, np.arange(8, 0, -1) / 36, -costs, labels)


MODELS = {"dams": dams, "links": links}
