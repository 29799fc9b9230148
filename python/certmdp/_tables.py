"""Splits a data frame into a header and columns, with None for a blank. The core parses the cells."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from . import _native
from ._errors import ModelError

# Compared by name, as pandas is optional.
_MISSING_TYPE_NAMES = ("NAType", "NaTType")


def read_frame_columns(frame: Any) -> tuple[list[str], list[list[Any]]]:
    named = [(str(name), _normalize_cells(column)) for name, column in _list_columns(frame)]
    for name, column in named:
        if len(column) != len(named[0][1]):
            raise ModelError(
                f"the column {name} has {len(column)} rows, but {named[0][0]} has {len(named[0][1])}"
            )
    return [name for name, _ in named], [column for _, column in named]


def _list_columns(frame: Any) -> Iterable[tuple[Any, list[Any]]]:
    if hasattr(type(frame), "collect_schema") and hasattr(type(frame), "collect"):  # a lazy polars frame
        frame = frame.collect()
    if hasattr(frame, "reset_index"):  # pandas
        return _list_pandas_columns(frame)
    if hasattr(frame, "column_names"):  # Arrow
        return zip(frame.column_names, map(_list_cells, frame.columns), strict=True)
    if hasattr(frame, "get_columns"):  # polars
        return ((column.name, column.to_list()) for column in frame.get_columns())
    if isinstance(frame, np.ndarray) and frame.dtype.names:
        return ((name, frame[name].tolist()) for name in frame.dtype.names)
    if hasattr(frame, "items"):
        return ((name, _list_cells(column)) for name, column in frame.items())
    if isinstance(frame, Iterable) and not isinstance(frame, str | bytes | np.ndarray):
        rows = [row._asdict() if hasattr(row, "_asdict") else row for row in frame]
        if all(isinstance(row, Mapping) for row in rows):
            names = dict.fromkeys(name for row in rows for name in row)
            return ((name, [_replace_nan(row.get(name)) for row in rows]) for name in names)
    raise ModelError(
        f"a table is a pandas, polars or Arrow frame, a dict of columns or a list of dicts, not a "
        f"{type(frame).__name__}; for a file, use certmdp.load"
    )


def _list_pandas_columns(frame: Any) -> list[tuple[Any, list[Any]]]:
    """The index counts if one of its levels is a column of the model that the frame does not repeat."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    if any(_native.files.is_reserved_column(str(name)) for name in levels):
        frame = frame.reset_index(level=levels)
    return [(name, _list_cells(column)) for name, column in frame.items()]


def _replace_nan(cell: Any) -> Any:
    """NaN is how `DataFrame.to_dict` gives a blank."""
    return None if isinstance(cell, float | np.floating) and cell != cell else cell


def _list_cells(column: Any) -> list[Any]:
    if hasattr(column, "isna") and column.isna().any():  # pandas has several values for a blank
        return [
            None if blank else cell
            for cell, blank in zip(column.tolist(), column.isna().tolist(), strict=True)
        ]
    for method in ("to_pylist", "tolist", "to_list"):
        if hasattr(column, method):
            return list(getattr(column, method)())
    if isinstance(column, str | Mapping) or not isinstance(column, Iterable):
        raise ModelError(f"a column must be a list of cells, not a {type(column).__name__}")
    return list(column)


def _normalize_cells(cells: list[Any]) -> list[Any]:
    """Decode bytes, and replace the missing values of pandas with None."""
    types = set(map(type, cells))
    if missing_types := {kind for kind in types if kind.__name__ in _MISSING_TYPE_NAMES}:
        cells = [None if type(cell) in missing_types else cell for cell in cells]
    if any(issubclass(kind, bytes) for kind in types):
        try:
            cells = [cell.decode() if isinstance(cell, bytes) else cell for cell in cells]
        except UnicodeDecodeError as error:
            raise ModelError(f"the cell {error.object!r} is not valid UTF-8; decode it to str") from None
    return cells
