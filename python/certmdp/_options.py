"""The options of a model: labels, terminal states and measures."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ._convert import Floats, Matrix, to_integer_vector
from ._errors import ModelError
from ._grid import compute_coordinates
from ._initial_distribution import read_initial_distribution
from ._names import Labels, ModelIndex, check_order, format_key
from ._state_sets import read_members

# The user's objects for the states and the actions, if any.
Keys: TypeAlias = tuple[Sequence[Any] | None, Sequence[Any] | None]
ModelOptions: TypeAlias = tuple[list[int], bool, Labels, list[tuple[str, Floats]]]

NO_KEYS: Keys = (None, None)


class Options(TypedDict, total=False):
    """The keywords that `MDP.from_arrays` and `MDP.from_pairs` share."""

    terminals: Iterable[Any] | None
    normalize: bool
    state_names: Iterable[Hashable] | None
    action_names: Iterable[Hashable] | None
    coordinates: Mapping[str, ArrayLike] | None
    measures: Mapping[str, Matrix] | None
    sets: Mapping[str, Iterable[Any]] | None
    start: Any
    discount: float | None


def get_named_option(options: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Return an option that is a dict by name, or a data frame with a column for each name."""
    value: Any = options.get(name)
    if hasattr(value, "columns"):
        return {column: value[column] for column in value.columns}
    return dict(value or {})


def read_options(
    options: Options, n_states: int, read_measure: Callable[[Any, str], Floats]
) -> tuple[ModelOptions, Keys]:
    """`read_measure` reads a measure in the forms in which the caller reads rewards."""
    for unknown in options.keys() - Options.__annotations__.keys():
        raise TypeError(
            f"unexpected keyword {unknown!r}; the options are {', '.join(Options.__annotations__)}"
        )
    states, actions = _read_keys(options.get("state_names")), _read_keys(options.get("action_names"))
    if states is not None and len(states) != n_states:
        raise ModelError(f"there are {len(states)} state_names for {n_states} states; give one for each")
    labels = Labels(
        state_names=None if states is None else [format_key(state) for state in states],
        action_names=None if actions is None else [format_key(action) for action in actions],
        coordinates=_read_coordinates(get_named_option(options, "coordinates"), n_states)
        or compute_coordinates(states or ()),
        sets=[],
        start=[],
        discount=options.get("discount"),
    )
    state_index = ModelIndex(labels, n_states, 0, states).states
    for axis, column in get_named_option(options, "coordinates").items():
        check_order(column, f"the coordinate {axis}", state_index)
    labels["sets"] = [
        (name, read_members(value, state_index, name))
        for name, value in get_named_option(options, "sets").items()
    ]
    if options.get("start") is not None:
        labels["start"] = read_initial_distribution(options["start"], state_index)
    measures = [
        (name, read_measure(value, name)) for name, value in get_named_option(options, "measures").items()
    ]
    terminals = read_members(options.get("terminals"), state_index, "terminals")
    return (terminals, bool(options.get("normalize")), labels, measures), (states, actions)


def _read_keys(names: Iterable[Hashable] | None) -> tuple[Any, ...] | None:
    if names is None:
        return None
    keys = names.tolist() if isinstance(names, np.ndarray) else names
    return tuple(tuple(name) if isinstance(name, list) else name for name in keys)


def _read_coordinates(value: Mapping[str, ArrayLike] | None, n_states: int) -> tuple[list[str], Any] | None:
    if not value:
        return None
    columns = [to_integer_vector(column, f"the coordinate {axis}") for axis, column in value.items()]
    for axis, column in zip(value, columns, strict=True):
        if len(column) != n_states:
            raise ModelError(f"the coordinate {axis} has {len(column)} entries for {n_states} states")
    return list(value), np.stack(columns, axis=1, dtype=np.int64).ravel()
