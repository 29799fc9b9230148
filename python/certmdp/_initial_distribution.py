"""Reads a `start` argument, for the builders, `solve` and the analyses."""

from collections.abc import Set
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._convert import Floats, is_keyed, to_float_vector
from ._errors import ModelError
from ._names import KeyIndex
from ._state_sets import is_one_state, read_members


def _read_entries(start: Any, states: KeyIndex) -> tuple[list[int] | NDArray[np.intp], Floats | None]:
    """Return the indices of the states, and their weights unless `start` only lists states."""
    if is_keyed(start):
        items = list(start.items())
        return [states.get_index(state) for state, _ in items], to_float_vector(
            [weight for _, weight in items], "start"
        )
    if not is_one_state(start, states) and not isinstance(start, Set):
        is_numeric = isinstance(start, np.ndarray) and start.dtype.kind in "iuf"
        entries = start if is_numeric else list(start)
        if is_numeric or not entries or any(isinstance(entry, Real) for entry in entries):
            if isinstance(start, tuple) and len(start) != len(states.keys):
                return [states.get_index(start)], None
            if len(weights := to_float_vector(entries, "start")) != len(states.keys):
                raise ModelError(
                    f"start has {len(weights)} weights for {len(states.keys)} states; give a probability for "
                    "each state, one state, or a dict such as {state: 1.0}"
                )
            (indices,) = weights.nonzero()
            return indices, weights[indices]
        start = entries
    return sorted(set(read_members(start, states, "start"))), None


def read_initial_distribution(start: Any, states: KeyIndex) -> list[tuple[int, float]]:
    """Return `(state, probability)` pairs. States that are listed without weights are equally likely."""
    indices, weights = _read_entries(start, states)
    if weights is None:
        return [(int(state), 1 / len(indices)) for state in indices]
    return list(zip(map(int, indices), weights.tolist(), strict=True))


def read_initial_weights(start: Any, states: KeyIndex) -> Floats:
    """Return a weight for each state. A state that is listed without a weight has 1."""
    indices, weights = _read_entries(start, states)
    dense = np.zeros(len(states.keys))
    np.add.at(dense, np.asarray(indices, np.intp), 1.0 if weights is None else weights)
    return dense
