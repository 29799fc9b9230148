"""Reads a collection of states, which may be a list of them or a mask."""

from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from . import _native
from ._errors import ModelError
from ._names import KeyIndex, check_order


def read_mask(entries: Iterable[Any], n_states: int, name: str) -> list[int] | None:
    """Return the states that a Boolean or 0/1 mask selects, or None if `entries` lists states."""
    if isinstance(entries, Set | range | Mapping):
        return None
    if (
        isinstance(entries, np.ndarray)
        and entries.ndim > 1
        and entries.size == n_states == max(entries.shape)
    ):
        entries = entries.ravel()
    values = entries.tolist() if isinstance(entries, np.ndarray) else list(entries)
    types = set(map(type, values))
    if values and types <= {bool, np.bool_}:
        if len(values) != n_states:
            raise ModelError(f"{name}: a mask has an entry for each of {n_states} states, not {len(values)}")
        return [state for state, value in enumerate(values) if value]
    if not all(issubclass(cls, Real | np.bool_) for cls in types) or not set(values) <= {0, 1}:
        return None
    integers = [int(value) for value in values]
    indices = _native.resolve_state_indices(name, integers, n_states)
    return None if indices == integers else indices


def read_start_probabilities(
    value: Any, n_states: int, is_state: Callable[[Any], bool]
) -> list[float] | None:
    """Return a probability for each state if `value` is such a list, and is not a list of states."""
    if not isinstance(value, list | np.ndarray) or len(value) != n_states:
        return None
    if not all(isinstance(entry, Real) for entry in value) or all(map(is_state, value)):
        return None
    return [float(entry) for entry in value]


def read_state_set(
    argument: Iterable[Any], states: KeyIndex, name: str, find_states: Callable[[Any], list[int]]
) -> list[int]:
    """Return the indices of the states in a collection. `find_states` looks up an entry of a list."""
    if isinstance(argument, Mapping) and all(
        isinstance(value, bool | np.bool_) for value in argument.values()
    ):
        argument = {state for state, is_member in argument.items() if is_member}
    if isinstance(states.keys, range):
        # The results of `np.nonzero` and `np.argwhere` on a mask.
        if isinstance(argument, tuple) and len(argument) == 1 and isinstance(argument[0], np.ndarray):
            return [states.get_index(state) for state in argument[0].tolist()]
        if isinstance(argument, np.ndarray) and argument.shape[1:] == (1,):
            argument = argument.ravel()
    entries = argument if hasattr(argument, "__len__") else list(argument)
    indices = read_mask(entries, len(states.keys), name)
    if indices is None:
        return [index for entry in entries for index in find_states(entry)]
    check_order(argument, name, states)
    return indices


def is_one_state(value: Any, states: KeyIndex) -> bool:
    if isinstance(value, tuple):
        with suppress(ModelError, TypeError):
            return states.get_index(value) >= 0
        return False
    return isinstance(value, str) or not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0


def read_members(value: Any, states: KeyIndex, name: str) -> list[int]:
    """One state, a collection of states, or a mask."""
    if value is None:
        return []
    if is_one_state(value, states):
        return [states.get_index(value.item() if isinstance(value, np.ndarray) else value)]
    return read_state_set(value, states, name, lambda state: [states.get_index(state)])
