"""Reads an argument that is a count."""

from numbers import Real
from typing import Any

from ._errors import SettingsError


def read_count(value: Any, name: str) -> int:
    """Return a non-negative integer. A float such as 1e6 is accepted."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if is_number and 0 <= float(value) < 2**63 and float(value).is_integer():
        return int(value)
    raise SettingsError(
        f"{name}= must be an integer of at least 0 and below 2^63, not {value!r:.60}", parameters=[name]
    )
