"""Reads arrays that have an entry for every state, action and next state, as rows of pairs."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._convert import (
    Floats,
    Integers,
    Rows,
    check_array_memory,
    flatten_array,
    is_sparse,
    to_csr_arrays,
    to_float_array,
)
from ._errors import ModelError

Layout: TypeAlias = Literal["sas", "ass", "ssa"]

# The transposition that gives (state, action, next state).
_AXES = {"sas": (0, 1, 2), "ass": (1, 0, 2), "ssa": (0, 2, 1)}
_LAYOUTS = (
    '"sas" for [state, action, next] as in QuantEcon, "ass" for [action, state, next] as in pymdptoolbox, '
    'or "ssa" for [state, next, action] as in MATLAB'
)


class PairMatrix(NamedTuple):
    """A row for each pair. The rows keep their order in memory, which avoids a copy."""

    rows: Rows
    n_states: int
    n_actions: int
    by_action: bool

    def compute_row_indices(self) -> Integers | None:
        """The row of each pair, by state and then action; None if the rows are already in that order."""
        if not self.by_action:
            return None
        return np.arange(self.n_states * self.n_actions).reshape(self.n_actions, self.n_states).T.ravel()


def _is_list_of_matrices(value: Any) -> bool:
    is_sequence = isinstance(value, list | tuple) or (
        getattr(value, "dtype", None) == "O" and value.ndim == 1
    )
    return is_sequence and any(is_sparse(entry) or len(getattr(entry, "shape", ())) == 2 for entry in value)


def _fill_missing_rows(value: Any, layout: str | None) -> Any:
    """In nested lists, None in place of a row over the next states marks an unavailable action."""
    if layout == "ssa" or not isinstance(value, list | tuple):
        return value
    if not all(isinstance(block, list | tuple) and block for block in value):
        return value
    rows = [row for block in value for row in block]
    row_length = next(
        (len(row) for row in rows if isinstance(row, list | tuple | np.ndarray) and np.ndim(row)), 0
    )
    if row_length == 0 or all(row is not None for row in rows):
        return value
    return [[np.zeros(row_length) if row is None else row for row in block] for block in value]


def read_pair_matrix(value: Any, layout: str | None, name: str) -> PairMatrix:
    if layout is not None and layout not in _AXES:
        raise ModelError(f"there is no layout {layout!r}; give {_LAYOUTS}")
    if type(value) is not np.ndarray or value.ndim == 1:
        value = _fill_missing_rows(value, layout)
        if _is_list_of_matrices(value):
            layout = layout or "ass"
            if any(map(is_sparse, value)):
                return _stack_sparse(value, layout, name)
            value = list(value)
        elif is_sparse(value):
            return _convert_sparse(value, layout, name)
    array = to_float_array(value, name)
    array = array.transpose(_resolve_axes(array.shape, layout, name))
    n_states, n_actions, _ = array.shape
    if not array.flags.c_contiguous and (swapped := array.swapaxes(0, 1)).flags.c_contiguous:
        return PairMatrix(flatten_array(swapped), n_states, n_actions, True)
    return PairMatrix(flatten_array(array), n_states, n_actions, False)


def _resolve_axes(shape: tuple[int, ...], layout: str | None, name: str) -> tuple[int, int, int]:
    if len(shape) != 3:
        raise ModelError(
            f"{name} must have three dimensions or be a list of one matrix for each action, but the shape is "
            f"{shape}; for one row for each pair, use MDP.from_pairs"
        )
    if layout is None:
        raise ModelError(f"the order of the axes of {name} is never guessed; give layout={_LAYOUTS}")
    axes = _AXES[layout]
    if shape[axes[0]] != shape[axes[2]]:
        raise ModelError(
            f"{name} of shape {shape} in layout {layout!r} would have {shape[axes[0]]} states but "
            f"{shape[axes[2]]} next states; the layouts are {_LAYOUTS}"
        )
    return axes


def _convert_sparse(array: Any, layout: str | None, name: str) -> PairMatrix:
    axes = _resolve_axes(array.shape, layout, name)
    array = array.transpose(axes)
    n_states, n_actions, _ = array.shape
    check_array_memory((n_states, n_actions), "pairs")
    return PairMatrix(
        to_csr_arrays(array.reshape(n_states * n_actions, n_states), name), n_states, n_actions, False
    )


def _stack_sparse(matrices: Any, layout: str, name: str) -> PairMatrix:
    if layout != "ass":
        raise ModelError(f"a list of sparse {name} has one matrix for each action; omit layout={layout!r}")
    # SciPy is installed, as one of these matrices is a SciPy matrix.
    from scipy.sparse import csr_array

    matrices = [matrix if is_sparse(matrix) else to_float_array(matrix, name) for matrix in matrices]
    n_states = next(matrix.shape[0] for matrix in matrices if is_sparse(matrix))
    starts, columns, values = [np.zeros(1, np.int64)], [], []
    for action, matrix in enumerate(matrices):
        if matrix.shape != (n_states, n_states):
            message = f"action {action}: {name} have the shape {matrix.shape}, not {(n_states, n_states)}"
            raise ModelError(message, action=action)
        block_starts, block_columns, block_values = to_csr_arrays(
            matrix if is_sparse(matrix) else csr_array(matrix), name
        )
        if (
            len(block_starts) != n_states + 1
            or block_starts[0] != 0
            or len(block_columns) != len(block_values)
        ):
            raise ModelError(f"action {action}: the sparse matrix of {name} is malformed", action=action)
        starts.append(block_starts[1:] + starts[-1][-1:])
        columns.append(block_columns[: block_starts[-1]])
        values.append(block_values[: block_starts[-1]])
    stacked: tuple[Any, Any, Any] = np.concatenate(starts), np.concatenate(columns), np.concatenate(values)
    return PairMatrix(stacked, n_states, len(matrices), True)


def read_pair_amounts(value: Any, transitions: PairMatrix, layout: str | None, name: str) -> Floats:
    """Rewards, costs or a measure, given for each state, pair or transition."""
    _, n_states, n_actions, _ = transitions
    value = _fill_missing_rows(value, layout)
    if not (_is_list_of_matrices(value) or (is_sparse(value) and value.ndim == 3)):
        is_list_of_vectors = isinstance(value, list | tuple) and any(
            isinstance(entry, np.ndarray) for entry in value
        )
        value = to_float_array(value, name)
        if value.shape == (n_states, n_actions):
            if is_list_of_vectors and n_states == n_actions > 1 and layout in (None, "ass"):
                raise ModelError(
                    f"a list of arrays of {name} could be by state or by action; give one array by state and "
                    "action, from np.column_stack if each is for an action"
                )
            return flatten_array(value)
        if value.shape == (n_states,):
            return flatten_array(value.repeat(n_actions))
        if value.ndim != 3:
            hint = "; transpose them" if value.shape == (n_actions, n_states) else ""
            raise ModelError(
                f"{name} have the shape {value.shape}, but need {(n_states,)} for each state, "
                f"{(n_states, n_actions)} for each state and action, or the shape of the transitions{hint}"
            )
    # Without a layout, the transitions were a list of one matrix for each action.
    amounts = read_pair_matrix(value, layout or "ass", name)
    if (amounts.n_states, amounts.n_actions) != (n_states, n_actions):
        raise ModelError(
            f"{name} are for {amounts.n_states} states and {amounts.n_actions} actions, but the transitions "
            f"are for {n_states} and {n_actions}"
        )
    rows, order = transitions.compute_row_indices(), amounts.compute_row_indices()
    if order is None:
        return _native.compute_expected_amounts(n_states, transitions.rows, rows, amounts.rows)
    rows = None if transitions.by_action else order.argsort()
    return flatten_array(
        _native.compute_expected_amounts(n_states, transitions.rows, rows, amounts.rows)[order]
    )


def attach_outcome_amounts(
    model: _native.Model, amounts: Iterable[Any], read: Callable[[Any], tuple[Rows, Integers | None] | None]
) -> _native.Model:
    """Store for simulation the amounts by outcome, of the quantities for which `read` returns a matrix."""
    columns = [read(value) for value in amounts]
    return _native.analysis.with_outcome_amounts(model, columns) if any(columns) else model


def read_transition_amounts(value: Any, layout: str | None) -> tuple[Rows, Integers | None] | None:
    """Amounts that `read_pair_amounts` has accepted, if they are given for each transition."""
    value = _fill_missing_rows(value, layout)
    if not (_is_list_of_matrices(value) or np.ndim(value) == 3):
        return None
    tensor = read_pair_matrix(value, layout or "ass", "amounts")
    return tensor.rows, tensor.compute_row_indices()
