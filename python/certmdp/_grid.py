"""Grid coordinates of states, and dense arrays from entries by state or by pair."""

import math
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._convert import Floats
from ._errors import ModelError
from ._names import ModelIndex, format_key


def compute_coordinates(
    states: Sequence[Any], locate: Any = None, axes: Sequence[str] | None = None
) -> tuple[list[str], Any] | None:
    """Without `locate`, tuples of integers are their own coordinates, and other states are off the grid."""
    points = [locate(state) if locate else state if isinstance(state, tuple) else None for state in states]
    points = [(point,) if isinstance(point, Integral) else point for point in points]
    first = next((point for point in points if point is not None), ())
    names = list(axes or getattr(first, "_fields", ()) or (f"axis_{k}" for k in range(len(first))))
    for state, point in zip(states, points, strict=True):
        if point is None or (len(point) == len(names) and all(map(_is_coordinate, point))):
            continue
        if locate or axes:
            raise ModelError(
                f"state {format_key(state)}: its coordinates must be {len(names)} integers, not {point}"
            )
        return None
    off_grid = [_native.OFF_GRID] * len(names)
    flat_coordinates = np.array([off_grid if point is None else point for point in points], np.int64)
    return (names, flat_coordinates.ravel()) if names else None


def _is_coordinate(value: object) -> bool:
    return isinstance(value, Integral) and abs(int(value)) < 2**62


def check_dense_size(shape: tuple[int, ...], entry_count: int, remedy: str) -> None:
    """Raise `MemoryError` for a dense array that is large and mostly padding."""
    size = math.prod(shape)
    if size > max(2**27, 8 * entry_count):
        raise MemoryError(
            f"an array of shape {shape} would take {8e-9 * size:.3g} GB for {entry_count} entries; {remedy}"
        )


def _find_grid_states(index: ModelIndex) -> tuple[list[str], NDArray[np.intp], NDArray[np.int64]]:
    """The axes, the states that are on the grid, and their coordinates."""
    if index.labels["coordinates"] is None:
        raise ModelError("the states have no coordinates; give coordinates= when you build the model")
    names, flat_coordinates = index.labels["coordinates"]
    points = flat_coordinates.reshape(-1, len(names))
    states = (points != _native.OFF_GRID).all(axis=1).nonzero()[0]
    return names, states, points[states]


def compute_axes(index: ModelIndex) -> dict[str, range]:
    names, _, points = _find_grid_states(index)
    return {name: _compute_axis_range(column) for name, column in zip(names, points.T, strict=True)}


def _compute_axis_range(column: NDArray[np.int64]) -> range:
    if len(column) == 0:
        return range(0)
    lowest = int(column.min())
    return range(lowest, int(column.max()) + 1, int(np.gcd.reduce(column - lowest)) or 1)


def to_grid(index: ModelIndex, entries: NDArray[Any], fill: Any) -> NDArray[Any]:
    _, states, points = _find_grid_states(index)
    if entries.shape[:1] != (len(index.states.keys),):
        raise ModelError(
            f"there must be an entry for each of {len(index.states.keys)} states, not {entries.shape}"
        )
    ranges = [_compute_axis_range(column) for column in points.T]
    shape = tuple(map(len, ranges))
    check_dense_size(shape + entries.shape[1:], entries.size, "use the array by state")
    grid_indices = [
        (column - axis_range.start) // axis_range.step
        for column, axis_range in zip(points.T, ranges, strict=True)
    ]
    cells, counts = np.unique(
        np.ravel_multi_index(grid_indices, shape), return_index=True, return_counts=True
    )[1:]
    if len(cells) < len(states):
        point = format_key(tuple(points[cells[counts.argmax()]].tolist()))
        raise ModelError(f"several states have the coordinates {point}, so they do not fit in a grid")
    grid = np.full(shape + entries.shape[1:], fill, np.result_type(entries, np.min_scalar_type(fill)))
    grid[tuple(grid_indices)] = entries[states]
    return grid


def scatter_scores(model: _native.Model, scores: Floats, remedy: str) -> Floats:
    """A missing pair has the worst value, which is infinite. A terminal state's row is 0, like its value."""
    shape = model.n_states, model.n_actions
    check_dense_size(shape, len(scores), remedy)
    table = np.full(shape, np.inf if model.minimize else -np.inf)
    states = model.pair_states()
    is_available = states >= 0
    table[states[is_available], model.pair_actions()[is_available]] = scores[is_available]
    table[model.terminals()] = 0
    return table
