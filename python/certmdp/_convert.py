"""Converts array-like input to the few layouts that the extension module borrows.

An array that is in such a form already passes through without a copy.
"""

import math
from collections.abc import ValuesView
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import ModelError

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int32] | NDArray[np.int64]
Actions: TypeAlias = NDArray[np.int32]
# A flattened dense matrix, or a CSR matrix as (starts, columns, values).
Rows: TypeAlias = Floats | tuple[Integers, Integers, Floats]


class Sparse(Protocol):
    """Any of SciPy's sparse matrices and arrays."""

    def tocsr(self) -> Any: ...


Matrix: TypeAlias = ArrayLike | Sparse

_FLOAT64 = np.dtype(np.float64)
_INDEX_TYPES = (np.dtype(np.int64), np.dtype(np.int32))


def is_sparse(matrix: object) -> bool:
    return hasattr(matrix, "tocsr")


def check_array_memory(shape: tuple[int, ...], name: str) -> None:
    """Raise `ModelError` if a float64 array of this shape exceeds the available memory."""
    _native.check_memory(8.0 * math.prod(shape), f"an array of {name} in the shape {shape}")


def flatten_array(array: NDArray[Any]) -> NDArray[Any]:
    """Return the entries as a contiguous, aligned 1-D array."""
    if not array.flags.c_contiguous:
        check_array_memory(array.shape, "numbers")
    array = array.ravel()
    return array if array.flags.aligned else array.copy()


def to_float_array(value: Any, name: str) -> Floats:
    """Return a float64 array, in any memory order."""
    if type(value) is np.ndarray and value.dtype == _FLOAT64:
        return value
    if is_sparse(value):
        check_array_memory(value.shape, name)
        value = _convert_to_csr(value, name).toarray().reshape(value.shape)
    elif isinstance(value, np.ndarray) and value.dtype != _FLOAT64:
        check_array_memory(value.shape, name)
    elif hasattr(value, "isna") and np.asarray(value.isna()).any():
        # NumPy cannot convert pandas' NA.
        value = value.astype(object).mask(value.isna(), np.nan) if hasattr(value, "mask") else value
    elif isinstance(value, ValuesView):
        value = list(value)
    try:
        array = np.asarray(value)
        if array.dtype.kind in "biufO":
            array = array.astype(_FLOAT64, copy=False)
    except (TypeError, ValueError, OverflowError) as error:
        raise ModelError(f"{name} must be a rectangular array of numbers: {error}") from None
    if array.dtype != _FLOAT64:
        raise ModelError(f"{name} must hold real numbers, not {array.dtype}")
    # Masked entries are not valid data.
    return np.where(value.mask, np.nan, array) if hasattr(value, "filled") else array


def to_float_vector(value: Any, name: str) -> Floats:
    array = to_float_array(value, name)
    if array.ndim != 1:
        raise ModelError(f"{name} must have one dimension, not the shape {array.shape}")
    return flatten_array(array)


def to_integer_vector(value: Any, name: str) -> Integers:
    if type(value) is np.ndarray and value.ndim == 1 and value.dtype in _INDEX_TYPES:
        return flatten_array(value)
    array = to_float_vector(value, name)
    is_integer = (array == np.floor(array)) & (np.abs(array) < 2.0**53)
    if not is_integer.all():
        index = int(is_integer.argmin())
        raise ModelError(f"{name} must hold integers below 2^53; entry {index} is {array[index]}")
    return array.astype(np.int64)


def normalize_limit(limit: Any) -> Any:
    """Accept a float such as 1e6 as an integer limit, and infinity as no limit."""
    return int(min(limit, 2**62)) if isinstance(limit, int | float) and limit >= 1 else limit


def is_keyed(value: Any) -> bool:
    """A dict, or a pandas series, whose index says which state each entry is for."""
    return not is_sparse(value) and hasattr(value, "items") and getattr(value, "ndim", 1) == 1


def to_mask(value: Any, shape: tuple[int, ...], name: str) -> NDArray[np.bool_]:
    array = to_float_array(value, name)
    if array.shape != shape or not np.isin(array, (0, 1)).all():
        raise ModelError(f"{name} must hold True or False in the shape {shape}; its shape is {array.shape}")
    return flatten_array(array == 1)


def to_rows(matrix: Any, name: str) -> tuple[Rows, tuple[int, int]]:
    """A dense or sparse matrix, and its shape."""
    sparse = is_sparse(matrix)
    if not sparse:
        matrix = to_float_array(matrix, name)
    shape = matrix.shape
    if len(shape) != 2:
        raise ModelError(f"{name} must be a matrix with a column for each state, not of shape {shape}")
    return (to_csr_arrays(matrix, name) if sparse else flatten_array(matrix)), shape


def to_csr_arrays(matrix: Any, name: str) -> tuple[Integers, Integers, Floats]:
    if matrix.format != "csr":
        matrix = _convert_to_csr(matrix, name)
    return (
        to_integer_vector(matrix.indptr, name),
        to_integer_vector(matrix.indices, name),
        to_float_vector(matrix.data, name),
    )


def _convert_to_csr(matrix: Any, name: str) -> Any:
    """Converts to CSR. SciPy trusts the indices as it does so, and bad ones would corrupt memory."""
    if matrix.dtype.kind not in "biuf":
        raise ModelError(f"{name} must hold real numbers, not {matrix.dtype}")
    try:
        if matrix.format in ("lil", "dok", "dia"):
            matrix = matrix.tocsr()
        # The constructors check the sizes, and COO's indices. Repeated entries must be summed in float64.
        if matrix.format == "coo":
            parts = (matrix.data.astype(_FLOAT64), matrix.coords)
            return type(matrix)(parts, shape=matrix.shape).tocsr()
        matrix = type(matrix)(
            (matrix.data.astype(_FLOAT64), matrix.indices, matrix.indptr), shape=matrix.shape
        )
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise ModelError(f"{name}: the sparse matrix is malformed: {error}") from None
    return matrix.tocsr()


def select_rewards_or_costs(rewards: Any, costs: Any) -> tuple[Any, str, bool]:
    """Return the argument that was given, its name, and whether to minimize."""
    if (rewards is None) == (costs is None):
        raise ModelError("give either rewards=, to maximize, or costs=, to minimize")
    return (rewards, "rewards", False) if costs is None else (costs, "costs", True)


def check_extension(path: str | PathLike[str], *extensions: str) -> None:
    """Raise `ModelError` if the extension of `path` is that of another format."""
    if Path(path).suffix.lower() not in ("", *extensions):
        raise ModelError(f"{path}: cannot write this kind of file; end the name in {' or '.join(extensions)}")
