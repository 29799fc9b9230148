"""Builds a model from functions over the user's states. The core explores the reachable states."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from itertools import islice
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np

from . import _native
from ._convert import is_keyed, normalize_limit
from ._errors import ModelError, ModelWarning
from ._grid import compute_coordinates
from ._names import KeyIndex, check_order, format_key
from ._options import Keys
from ._pairs import build_from_arrays, extract_arrays
from ._state_sets import read_mask, read_start_probabilities

# With `max_states`, this stops a generator that never ends.
_MAX_ITEMS = 1_000_000


@dataclass
class Functions:
    """The callbacks of the extension module: the user's functions, with errors that name the state."""

    user_step: Callable[[Any, Any], Iterable[Sequence[Any]]]
    user_actions: Callable[[Any], Iterable[Hashable]]
    is_terminal: Callable[[Any], object]
    action_order: list[Hashable]
    measures: list[str]
    minimize: bool
    declared_states: frozenset[Hashable] | None
    max_items: int
    name = staticmethod(format_key)

    def actions(self, state: Hashable) -> list[Hashable]:
        return self._collect_items(self.user_actions, "actions", state)

    def step(self, state: Hashable, action: Hashable) -> list[Sequence[Any]]:
        return self._collect_items(self.user_step, "step", state, action)

    def raise_outcome_error(self, state: Hashable, action: Hashable, outcome: object) -> NoReturn:
        form = ", ".join(["probability", "next state", "cost" if self.minimize else "reward", *self.measures])
        problem = f"step gave {outcome!r}; it must yield ({form}), with a hashable state such as a tuple"
        raise ModelError(f"{_format_location(state, action)}: {problem}")

    def raise_next_state_error(self, state: Hashable, action: Hashable, next_state: Hashable) -> NoReturn:
        problem = f"next state {format_key(next_state)} is not in states=; add it, or remove the transition"
        raise ModelError(f"{_format_location(state, action)}: {problem}")

    def _collect_items(self, function: Callable[..., Any], name: str, *arguments: Hashable) -> list[Any]:
        try:
            result = function(*arguments)
            items = list(islice(result, self.max_items + 1)) if isinstance(result, Iterable) else None
        except Exception as error:
            error.add_note(f"in {name}, at {_format_location(*arguments)}")
            raise
        if items is None:
            raise ModelError(
                f"{_format_location(*arguments)}: {name} returned {result!r}; it must yield, or return a list"
            )
        if len(items) > self.max_items:
            raise ModelError(
                f"{_format_location(*arguments)}: {name} yields more than {self.max_items} items; "
                "it must be finite"
            )
        return items


def _format_location(state: Hashable, *action: Hashable) -> str:
    return ", action ".join([f"state {format_key(state)}", *map(format_key, action)])


def _resolve_mask(value: Any, declared_states: list[Hashable] | None, name: str) -> Any:
    """Replace a mask over `declared_states` by its states. A tuple may be one state, so it is not a mask."""
    if not (isinstance(value, list) or getattr(value, "ndim", 0) == 1):
        return value
    entries = value if isinstance(value, list) else value.tolist()
    if declared_states is not None and len(entries) == len(declared_states):
        if (indices := read_mask(entries, len(declared_states), name)) is not None:
            check_order(value, name, KeyIndex("state", declared_states))
            return [declared_states[index] for index in indices]
    elif len(entries) > 2 and all(
        isinstance(entry, Real | np.bool_) and entry in (0, 1) for entry in entries
    ):
        raise ModelError(f"{name} holds only 0 and 1; as a mask it needs an entry for each state in states=")
    return entries


def _read_start(initial: Any, declared_states: list[Hashable] | None) -> dict[Hashable, float]:
    """States are hashable, so a list, a set or a dict cannot be taken for one."""
    if declared_states is not None and isinstance(initial, list | np.ndarray):
        probabilities = read_start_probabilities(
            initial, len(declared_states), set(declared_states).__contains__
        )
        if probabilities is not None:
            return dict(zip(declared_states, probabilities, strict=True))
    initial = (
        dict(initial.items()) if is_keyed(initial) else _resolve_mask(initial, declared_states, "initial")
    )
    if isinstance(initial, Mapping):
        return dict(initial)
    if isinstance(initial, list | set):
        return dict.fromkeys(initial, 1 / max(len(set(initial)), 1))
    return {} if initial is None else {initial: 1.0}


def _list_states(states: Iterable[Hashable], max_states: int) -> list[Hashable]:
    declared_states = list(islice(states, max_states + 1))
    if len(declared_states) > max_states:
        raise ModelError(f"states= holds more than {max_states} states; shorten it, or raise max_states")
    seen = set()
    for state in declared_states:
        if state in seen:
            raise ModelError(f"state {format_key(state)} is in states= twice; remove one")
        seen.add(state)
    return declared_states


def _build_terminal_predicate(terminals: Any) -> Callable[[Any], object]:
    members = list(terminals) if isinstance(terminals, Iterable) and not isinstance(terminals, str) else []
    # It may be one state, such as "done" or (3, 4), and not a collection of them.
    return frozenset([*members, terminals] if isinstance(terminals, Hashable) else members).__contains__


def from_function(
    step: Callable[[Any, Any], Iterable[Sequence[Any]]],
    *,
    actions: Iterable[Hashable] | Callable[[Any], Iterable[Hashable]],
    initial: Any,
    states: Iterable[Hashable] | None,
    terminals: Iterable[Hashable] | Hashable | Callable[[Any], object],
    minimize: bool,
    measures: Iterable[str],
    coordinates: Callable[[Any], Sequence[int] | None] | None,
    axes: Sequence[str] | None,
    discount: float | None,
    max_states: int,
) -> tuple[_native.Model, Keys]:
    if (max_states := normalize_limit(max_states)) < 1:
        raise ModelError(f"max_states must be at least 1, not {max_states}")
    declared_states = None if states is None else _list_states(states, max_states)
    start, terminals = (
        _read_start(initial, declared_states),
        _resolve_mask(terminals, declared_states, "terminals"),
    )
    if declared_states is None and not start:
        raise ModelError("give initial=, to explore from there, or states=, to list them all")
    members = None if declared_states is None else frozenset(declared_states)
    for state in start:
        if members is not None and state not in members:
            raise ModelError(f"the initial state {format_key(state)} is not in states=")
    if not (callable(actions) or isinstance(actions, Iterable)):
        raise ModelError(f"actions= must be a list, a range or a function of the state, not {actions!r}")
    max_items = max(max_states, _MAX_ITEMS)
    # An Enum class can be called too, but it is meant as the list of its members.
    order = list(islice(actions, max_items + 1)) if isinstance(actions, Iterable) else []
    if len(order) > max_items:
        raise ModelError(f"actions= holds more than {max_items} actions; it must be finite")
    functions = Functions(
        user_step=step,
        user_actions=(lambda _: order) if isinstance(actions, Iterable) else actions,
        is_terminal=terminals if callable(terminals) else _build_terminal_predicate(terminals),
        action_order=order,
        measures=[measures] if isinstance(measures, str) else list(measures),
        minimize=minimize,
        declared_states=members,
        max_items=max_items,
    )
    model, explored_states, explored_actions = _native.explore(
        functions, list(start) if declared_states is None else declared_states, max_states
    )
    has_terminals = len(terminals) if isinstance(terminals, Sized) else not callable(terminals)
    if has_terminals and not model.terminals():
        note = "no state of the model is among terminals=; check their spelling and type"
        # Exploration may never reach a terminal state, but states= lists them all.
        if declared_states is not None:
            raise ModelError(note)
        warnings.warn(note, ModelWarning, stacklevel=3)

    # The labels depend on the explored states, so the model is rebuilt with them.
    arrays = extract_arrays(model)
    labels = arrays.model_options[2]
    labels["coordinates"] = compute_coordinates(explored_states, coordinates, axes)
    labels["start"] = [
        (index, start[state]) for index, state in enumerate(explored_states) if start.get(state)
    ]
    labels["discount"] = discount
    if not order and all(isinstance(action, Integral) for action in explored_actions):
        arrays = arrays._replace(actions=np.argsort(np.argsort(explored_actions))[arrays.actions])
        explored_actions = sorted(explored_actions)
        labels["action_names"] = [format_key(action) for action in explored_actions]
    return build_from_arrays(arrays), (tuple(explored_states), tuple(explored_actions))
