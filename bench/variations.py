"""The race's models at other sizes, seeds and discounts, and with their states in random order."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import models
import numpy as np
import scipy.sparse as sp
from models import Arrays

RESIZED: dict[str, Callable[[], Arrays]] = {
    "garnet": partial(models.garnet, 30_000, 4, 3, seed=1),
    "dense": partial(models.dense, 400, 7, seed=1),
    "rover": partial(models.rover, 130, 0.2, seed=1),
    "scheduler": partial(models.scheduler, 60, 0.1, 0.15, 0.01),
    "tandem": partial(models.tandem, 90, 0.25),
    "inventory": partial(models.inventory, 300, 12),
    "savings": partial(models.savings, 250, 5),
    "forest": partial(models.forest, 60_000, 0.03),
    "epidemic": partial(models.epidemic, 2500, 40),
    "pendulum": partial(models.pendulum, 81, 9),
}


def build_with_discount(build: Callable[[], Arrays], discount: float) -> Arrays:
    return replace(build(), discount=discount)


def build_shuffled(build: Callable[[], Arrays]) -> Arrays:
    m = build()
    permutation = np.random.default_rng(0).permutation(m.n_states).astype(np.int32)
    order = np.argsort(permutation[m.states], kind="stable")
    rows = m.transitions[order]
    rows = sp.csr_matrix(
        (rows.data, permutation[rows.indices], rows.indptr), shape=rows.shape
    ).sorted_indices()
    return Arrays(permutation[m.states][order], m.actions[order], m.rewards[order], rows, m.discount)


VARIED: dict[str, Callable[[], Arrays]] = {}
for name, build in RESIZED.items():
    VARIED[name] = build
    VARIED[f"{name}~"] = partial(build_shuffled, build)
    for discount in (0.5, 0.9, 0.999999):
        VARIED[f"{name}@{discount}"] = partial(build_with_discount, build, discount)
