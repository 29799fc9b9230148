"""The mapping between the user's keys for states and actions, and their indices."""

import difflib
import re
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from ._errors import ModelError
from ._native import OFF_GRID


class Labels(TypedDict):
    """The core's labels. Coordinates are the names of the axes, and a row-major array by state."""

    state_names: list[str] | None
    action_names: list[str] | None
    coordinates: tuple[list[str], NDArray[np.int64]] | None
    sets: list[tuple[str, list[int]]]
    start: list[tuple[int, float]]
    discount: float | None


def format_key(key: object) -> str:
    """The text that represents a state or an action in files and messages."""
    return f"({', '.join(map(format_key, key))})" if isinstance(key, tuple) else str(key)


class KeyIndex:
    """The keys of a model's states or actions, with lookup by key."""

    def __init__(self, noun: str, keys: Sequence[Any], points: Sequence[Any] = ()) -> None:
        self.noun = noun
        self.keys = keys
        self._coordinates = points

    @cached_property
    def _indices(self) -> dict[Hashable, int]:
        return {key: index for index, key in enumerate(self.keys)}

    @cached_property
    def _aliases(self) -> dict[str, int]:
        aliases = {format_key(point): index for index, point in enumerate(self._coordinates) if point}
        return aliases | {format_key(key): index for index, key in enumerate(self.keys)}

    @cached_property
    def has_integer_keys(self) -> bool:
        """Whether some key is an integer other than its index, so that an integer argument is ambiguous."""
        keys = () if isinstance(self.keys, range) else self.keys
        return any(isinstance(key, Integral) and key != index for index, key in enumerate(keys))

    def get_index(self, key: Any) -> int:
        """Return the index for a key, its name, its coordinates or, if unambiguous, an index."""
        # A policy given as a dict comes here twice for each state, nearly always with a key itself.
        if type(key) is int and not self.has_integer_keys and 0 <= key < len(self.keys):
            return key
        if type(key) in (str, tuple) and not isinstance(self.keys, range) and key in self._indices:
            return self._indices[key]
        if isinstance(key, list | np.ndarray):
            key = tuple(key)
        if isinstance(key, Integral) and not self.has_integer_keys:
            index = int(key) if 0 <= int(key) < len(self.keys) else None
        elif isinstance(self.keys, range):
            index = (
                int(key) if isinstance(key, float) and key.is_integer() and int(key) in self.keys else None
            )
        elif (index := self._indices.get(key)) is None:
            index = self._aliases.get(format_key(key))
        if index is None:
            raise ModelError(f"there is no {self.noun} {format_key(key)}; {self._format_hint(key)}")
        return index

    def _format_hint(self, key: object) -> str:
        if isinstance(self.keys, range):
            return f"{self.noun}s are numbered 0 to {len(self.keys) - 1}"
        names = [format_key(key) for key in self.keys[:1000]]
        if isinstance(key, str) and (matches := difflib.get_close_matches(key, names, n=1)):
            return f"did you mean {matches[0]}?"
        return f"the {self.noun}s are {', '.join(names[:6])}{', ...' if len(names) > 6 else ''}"

    def get_indices(self, keys: Iterable[Any]) -> list[int]:
        # A string is one name, not a list of letters.
        return [self.get_index(key) for key in ([keys] if isinstance(keys, str | Integral) else keys)]

    def permutation(self, labels: Sequence[Any]) -> list[int] | None:
        """The index of each label, if the labels are a permutation of the keys other than the identity."""
        if len(labels) != len(self.keys) or labels == self.keys:
            return None
        try:
            indices = [self.get_index(label) for label in labels]
        except ModelError:
            return None
        identity = list(range(len(indices)))
        return indices if indices != identity and sorted(indices) == identity else None

    def get_key(self, index: int) -> Any:
        return None if index < 0 else self.keys[index]


def check_order(value: Any, name: str, rows: KeyIndex | None, columns: KeyIndex | None = None) -> None:
    """Raise `ModelError` if a series or frame that is read by position has its labels in another order."""
    for axis, names in (("index", rows), ("columns", columns)):
        labels = getattr(value, axis, None)
        if names is not None and isinstance(labels, Iterable) and names.permutation(tuple(labels)):
            order = ", ".join(map(format_key, names.keys[:4])) + (", ..." if len(names.keys) > 4 else "")
            raise ModelError(
                f"{name}: the {names.noun}s in the {axis} are not in the model's order, {order}; "
                "reorder them, as with reindex, or give a NumPy array to read it by position"
            )


_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def _parse_name(name: str) -> int | str:
    return int(name) if _INTEGER.fullmatch(name) else name


def list_coordinates(labels: Labels) -> list[tuple[int, ...] | None]:
    if labels["coordinates"] is None:
        return []
    axes, flat_coordinates = labels["coordinates"]
    return [
        None if OFF_GRID in point else tuple(point)
        for point in flat_coordinates.reshape(-1, len(axes)).tolist()
    ]


def parse_keys(
    names: list[str] | None, count: int, points: Sequence[tuple[int, ...] | None] = ()
) -> Sequence[Any]:
    """Parse the core's names into the integers or tuples that they represent."""
    if names is None:
        return tuple(point or index for index, point in enumerate(points)) or range(count)
    named = zip(names, points or [None] * len(names), strict=True)
    return tuple(point if point and format_key(point) == name else _parse_name(name) for name, point in named)


class ModelIndex:
    """A model's labels, and the index of its keys. `states` and `actions` are the user's objects, if any."""

    def __init__(
        self,
        labels: Labels,
        n_states: int,
        n_actions: int,
        states: Sequence[Any] | None = None,
        actions: Sequence[Any] | None = None,
    ) -> None:
        points = list_coordinates(labels)
        self.labels = labels
        self.states = KeyIndex("state", states or parse_keys(labels["state_names"], n_states, points), points)
        self.actions = KeyIndex("action", actions or parse_keys(labels["action_names"], n_actions))
