"""The states, actions and events of `MDP.from_events`, as the arrays that the user's functions get."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import ModelError
from ._names import format_key

Array: TypeAlias = NDArray[Any]

MAX_PAIRS = 2**31 - 1
MAX_EVENTS = 10_000_000
# The memory of a state, action or event that has a Python object and a name.
_KEY_BYTES = 200
# The minimum memory of a state in the finished model and its solution.
_STATE_BYTES = 120


def check_count(count: float, noun: str, max_count: int) -> None:
    if not 1 <= count <= max_count:
        raise ModelError(f"there are {count:,.0f} {noun}, but there must be from 1 to {max_count:,}")


def get_length(value: Any, name: str) -> int:
    """Return the length without creating an array, so that a huge range is rejected at once."""
    if isinstance(value, range):
        return max(0, -((value.start - value.stop) // value.step))
    try:
        if not isinstance(value, str | set | frozenset | Mapping):
            return len(value)
    except TypeError:
        pass
    raise ModelError(f"{name} must be a list, a range or an array, not {value!r}")


def _convert_column(value: Any, name: str) -> Array:
    """Narrow types are widened, since arithmetic in `step` would wrap around in them."""
    if isinstance(value, range):
        return np.arange(value.start, value.stop, value.step, dtype=np.int64)
    size = get_length(value, name)
    try:
        array = np.asarray(value if hasattr(value, "__array__") else list(value))
    except ValueError:
        array = np.empty(0)
    # NumPy turns the numbers among strings into strings.
    if array.dtype.kind == "U" and not all(isinstance(entry, str) for entry in value):
        array = np.array(list(value), dtype=object)
    if array.shape != (size,):
        raise ModelError(f"{name} must be a flat list of numbers or names, or of tuples of equal length")
    return array.astype({"i": np.int64, "u": np.int64, "f": np.float64}.get(array.dtype.kind, array.dtype))


class Space:
    """A finite set whose elements are described by one array, or by a dict or a tuple of them."""

    def __init__(self, columns: list[Array], form: Sequence[str] | type[tuple[Any, ...]] | None) -> None:
        self.columns = columns
        self.form = form

    def __len__(self) -> int:
        return len(self.columns[0])

    def unravel_indices(self, indices: Array) -> Iterable[Array]:
        return [indices] * len(self.columns)

    def take(self, indices: Array, prepare: Callable[[Array], Array] = lambda array: array) -> Any:
        """Return the elements at `indices`, in the user's form and in new arrays."""
        arrays = [
            prepare(c[index]) for c, index in zip(self.columns, self.unravel_indices(indices), strict=True)
        ]
        if isinstance(self.form, Sequence):
            return dict(zip(self.form, arrays, strict=True))
        return arrays[0] if self.form is None else tuple(arrays)

    def list_keys(self) -> tuple[Any, ...]:
        lists = [column.tolist() for column in self.columns]
        return tuple(lists[0] if self.form is None else zip(*lists, strict=True))

    def list_names(self) -> list[str]:
        if not isinstance(form := self.form, Sequence):
            return [format_key(key) for key in self.list_keys()]
        return [f"({', '.join(map('{}={}'.format, form, key))})" for key in self.list_keys()]


def _check_list_memory(count: int, name: str) -> None:
    _native.check_memory(_KEY_BYTES * count, f"a list of {count:,} {name}")


def read_space(value: Any, label: str, max_count: int) -> Space:
    """Actions or events: values, tuples of values, or a dict of arrays of equal length."""
    if isinstance(value, Mapping) or hasattr(value, "columns"):
        sizes = {name: get_length(value[name], f"{label}[{name!r}]") for name in value}
        if len(set(sizes.values())) != 1:
            raise ModelError(
                f"the arrays in {label} must have one length, with an entry for each combination, not {sizes}"
            )
        check_count(max(sizes.values()), label, max_count)
        _check_list_memory(max(sizes.values()) * len(sizes), label)
        return Space([_convert_column(value[name], f"{label}[{name!r}]") for name in sizes], list(sizes))
    check_count(get_length(value, label), label, max_count)
    _check_list_memory(get_length(value, label), label)
    first = next(iter(value))
    if isinstance(first, tuple | list | np.ndarray) and len({np.size(entry) for entry in value}) == 1:
        return Space([_convert_column(column, label) for column in zip(*value, strict=True)], tuple)
    return Space([_convert_column(value, label)], None)


class Grid(Space):
    """The states: all combinations of the levels of the axes, in row-major order."""

    def __init__(self, states: Any) -> None:
        axes = states if isinstance(states, Mapping) else {"state": states}
        self.shape = tuple(get_length(levels, f"the axis {name}") for name, levels in axes.items())
        check_count(min(math.prod(self.shape), 10**300) if axes else 0, "states", MAX_PAIRS)
        self.axes = list(axes)
        state_bytes = _STATE_BYTES + 8 * len(axes) + (_KEY_BYTES if len(axes) == 1 else 0)
        _native.check_memory(state_bytes * len(self), f"a grid of {len(self):,} states")
        columns = [_convert_column(levels, f"the axis {name}") for name, levels in axes.items()]
        for name, column in zip(axes, columns, strict=True):
            if column.dtype.kind not in "bif":
                raise ModelError(f"the axis {name} must hold numbers; number its levels, as with range")
        super().__init__(columns, self.axes if isinstance(states, Mapping) else None)

    def __len__(self) -> int:
        return math.prod(self.shape)

    def unravel_indices(self, indices: Array) -> Iterable[Array]:
        return [index.reshape(indices.shape) for index in np.unravel_index(indices.ravel(), self.shape)]

    def list_state_keys(self) -> tuple[Any, ...] | None:
        """The keys of the states, or None if their integer coordinates are the keys."""
        if len(self.columns) == 1:
            return tuple(self.columns[0].tolist())
        if all(column.dtype.kind != "f" for column in self.columns):
            return None
        _native.check_memory(_KEY_BYTES * len(self), f"naming {len(self):,} states")
        return tuple(itertools.product(*(column.tolist() for column in self.columns)))

    @cached_property
    def _lookups(self) -> list[dict[Any, int]]:
        return [{level: index for index, level in enumerate(column.tolist())} for column in self.columns]

    def is_one_state(self, value: Any) -> bool:
        if isinstance(value, Mapping):
            return value.keys() == set(self.axes)
        if isinstance(value, tuple):
            return len(value) == len(self.axes) and all(map(np.isscalar, value))
        return bool(np.isscalar(value))

    def get_index(self, state: Any, name: str) -> int:
        try:
            levels = [state[axis] for axis in self.axes] if isinstance(state, Mapping) else np.ravel(state)
            axis_indices = [lookup[level] for lookup, level in zip(self._lookups, levels, strict=True)]
        except (KeyError, ValueError):
            axes = ", ".join(map(str, self.axes))
            raise ModelError(
                f"{name}: {format_key(state)} is not on the grid; give a level of {axes}"
            ) from None
        return int(np.ravel_multi_index(axis_indices, self.shape))
