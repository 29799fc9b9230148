"""Reads keyword arguments, so that an error names the keyword."""

from collections.abc import Callable
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from ._errors import ModelError, SettingsError

_Result = TypeVar("_Result")


def read_keyword(name: str, value: Any, read: Callable[[Any], _Result]) -> _Result | None:
    """Return `read(value)`, or None for None. An invalid value raises a `SettingsError` that names `name`."""
    if value is None:
        return None
    try:
        return read(value)
    except ModelError as error:
        raise SettingsError(f"{name}=: {error}", error.state, error.action, parameters=[name]) from None
    except (TypeError, ValueError, OverflowError) as error:
        if callable(value):  # The user's function raised it.
            raise
        raise SettingsError(f"{name}= has an invalid type or shape: {error}", parameters=[name]) from error


def read_number(name: str, value: Any) -> float | None:
    if value is None:
        return None
    if isinstance(value, Real) and not isinstance(value, bool):
        return float(value)
    raise SettingsError(f"{name}= must be a number, not {value!r:.60}", parameters=[name])


def read_string(name: str, value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise SettingsError(f"{name}= must be a string, not {value!r:.60}", parameters=[name])


def read_flag(name: str, value: Any) -> bool | None:
    if value is None:
        return None
    if isinstance(value, int | np.integer | np.bool_) and value in (0, 1):
        return bool(value)
    raise SettingsError(f"{name}= must be True or False, not {value!r:.60}", parameters=[name])
