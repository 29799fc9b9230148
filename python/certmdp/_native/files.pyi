from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any, TypeAlias

from .._convert import Actions, Floats
from . import Model

_Path: TypeAlias = str | PathLike[str]
_LoadOptions: TypeAlias = tuple[bool, bool, bool]

def from_table(
    header: list[str], columns: list[list[Any]], name: Callable[[Any], str], options: _LoadOptions
) -> tuple[Model, list[str]]: ...
def load_model(path: _Path, keywords: Mapping[str, Any]) -> tuple[Model, list[str]]: ...
def load_policy(path: _Path, model: Model) -> tuple[list[Actions | tuple[Any, Any, Floats]], list[str]]: ...
def load_values(path: _Path, model: Model) -> tuple[Floats, list[str]]: ...
def save_model(path: _Path, model: Model, discount: float | None, currency: str | None) -> list[str]: ...
