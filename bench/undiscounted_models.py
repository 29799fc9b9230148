"""Models of 100,000 states or more for the criteria without a discount.

In the total-reward models the last state is the target. Every `discount` is ignored.
"""

from collections.abc import Callable

import models
import numpy as np
import other_models
import scipy.sparse as sp
from models import Arrays, build_arrays, enumerate_pairs


def add_target_state(m: Arrays, goals: np.ndarray, rewards: np.ndarray) -> Arrays:
    """Add a last state, to which every action of the goal states leads."""
    n, leaves = m.n_states, np.isin(m.states, goals)
    rows = sp.hstack([sp.diags(1.0 - leaves) @ m.transitions, sp.csr_matrix(leaves[:, None].astype(float))])
    rows = sp.vstack([rows, sp.csr_matrix(([1.0], ([0], [n])))]).tocsr()
    rows.eliminate_zeros()
    rows.sort_indices()
    return Arrays(np.append(m.states, n), np.append(m.actions, 0), np.append(rewards, 0), rows, 1)


def marsh(side: int = 400, slip: float = 0.3, seed: int = 0) -> Arrays:
    """Cross slippery ground of uneven cost to its far corner."""
    s, a = enumerate_pairs(side * side, 4)
    row, col = np.divmod(s, side)
    steps = ((-1, 0), (0, 1), (1, 0), (0, -1))
    moves = [np.clip(row + r, 0, side - 1) * side + np.clip(col + c, 0, side - 1) for r, c in steps]
    weights = np.where(np.arange(4) == a[:, None], 1 - slip, slip / 3)
    cost = np.random.default_rng(seed).integers(1, 10, side * side)[s]
    m = build_arrays(s, a, -cost, np.stack(moves, axis=1), weights, 1)
    return add_target_state(m, np.array([side * side - 1]), m.rewards)


def random_exit(n: int = 200_000) -> Arrays:
    """A garnet with a cost for each step, and a way out of one state in a thousand."""
    m = models.garnet(n, actions=5, branching=5)
    return add_target_state(m, np.arange(0, n, 1000), -0.1 - m.rewards)


def clearing(cap: int = 320) -> Arrays:
    """The least cost of emptying two queues in series."""
    m = models.tandem(cap, arrival=0.2)
    return add_target_state(m, np.array([0]), m.rewards - 0.01)


TOTAL: dict[str, Callable[[], Arrays]] = {f.__name__: f for f in (marsh, random_exit, clearing)}

AVERAGE: dict[str, Callable[[], Arrays]] = {
    "garnet": models.garnet,
    "tandem": lambda: models.tandem(320, arrival=0.25),
    "scheduler": lambda: models.scheduler(320),
    "forest": lambda: models.forest(200_000),
    "pendulum": lambda: models.pendulum(321),
    "replacement": lambda: other_models.replacement(100_000),
}
