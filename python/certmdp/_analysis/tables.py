"""The base class of results that are tables."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas

# `repr` truncates a larger table.
_MAX_ROWS, _MAX_COLUMNS = 20, 12


class Tabular(ABC):
    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The main table by column, for any library of data frames."""

    def to_frame(self) -> "pandas.DataFrame":
        """The columns of `to_dict` as a pandas frame."""
        import pandas

        return pandas.DataFrame(self.to_dict())

    def __repr__(self) -> str:
        table = self.to_dict()
        columns = [
            [name, *map(_format_cell, entries[:_MAX_ROWS])]
            for name, entries in list(table.items())[:_MAX_COLUMNS]
        ]
        widths = [max(map(len, column)) for column in columns]
        lines = ["  ".join(map(str.rjust, row, widths)) for row in zip(*columns, strict=True)]
        if len(table) > _MAX_COLUMNS or len(next(iter(table.values()))) > _MAX_ROWS:
            lines.append("(truncated; to_dict and to_frame return the full table)")
        return "\n".join(lines)


def _format_cell(cell: object) -> str:
    return f"{cell:.7g}" if isinstance(cell, float) else str(cell)


def merge_columns(*tables: dict[str, Any]) -> dict[str, Any]:
    """Merge tables by column. A duplicate name gets a trailing underscore."""
    columns: dict[str, Any] = {}
    for table in tables:
        for name, column in table.items():
            while name in columns:
                name += "_"
            columns[name] = column
    return columns
