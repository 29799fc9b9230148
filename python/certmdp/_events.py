"""Builds a model from a vectorised function of state, action and event. The core indexes and merges."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import suppress
from typing import Any, TypedDict

import numpy as np

from . import _native
from ._convert import to_float_vector
from ._errors import ModelError, ModelWarning
from ._event_outcomes import StepEvaluator, evaluate_predicate
from ._names import KeyIndex, Labels, check_order
from ._options import Keys
from ._spaces import MAX_EVENTS, MAX_PAIRS, Array, Grid, read_space
from ._state_sets import read_mask, read_start_probabilities
from .events import Distribution

# Outcomes in one call of `step`: few enough that its temporary arrays stay in the cache.
_FLAT_CHUNK_SIZE = 2**15
_COMPACT_CHUNK_SIZE = 2**18


class EventOptions(TypedDict, total=False):
    """The keywords of `MDP.from_events` that describe the model, and not its steps."""

    minimize: bool
    measures: Iterable[str]
    terminals: Any
    start: Any
    sets: Mapping[str, Any]
    discount: float | None
    normalize: bool
    keep_outcomes: bool | None


def _select_states(selector: Any, grid: Grid, name: str) -> list[int]:
    """One state, a list of states, a mask or a predicate."""
    if callable(selector):
        return (
            evaluate_predicate(selector, name, len(grid), grid.take(np.arange(len(grid))))
            .nonzero()[0]
            .tolist()
        )
    if selector is None:
        return []
    if grid.is_one_state(selector) or isinstance(selector, Mapping):
        return [grid.get_index(selector, name)]
    selector = selector if isinstance(selector, Sized) else list(selector)
    if (indices := read_mask(selector, len(grid), name)) is not None:
        if hasattr(selector, "items"):
            check_order(selector, name, KeyIndex("state", grid.list_state_keys() or range(len(grid))))
        return indices
    return sorted({grid.get_index(state, name) for state in selector})


def _read_start(start: Any, grid: Grid) -> list[tuple[int, float]]:
    if isinstance(start, Mapping) and not grid.is_one_state(start):
        return [(grid.get_index(state, "start"), weight) for state, weight in start.items()]
    if hasattr(start, "to_dict") and start.dtype.kind == "f" and np.isclose(start.sum(), 1):
        raise ModelError("start could hold probabilities or states; give start.to_dict() or start.tolist()")
    probabilities = read_start_probabilities(start, len(grid), lambda level: level in grid.columns[0])
    if probabilities is not None:
        return [(state, probability) for state, probability in enumerate(probabilities) if probability]
    states = _select_states(start, grid, "start")
    return [(state, 1 / len(states)) for state in states]


def _build_evaluator(
    step: Callable[..., Any], states: Any, actions: Any, events: Any, probabilities: Any, amounts: list[str]
) -> StepEvaluator:
    if isinstance(events, Distribution):
        if probabilities is not None:
            raise ModelError("these events come with probabilities; for others, give events=events.values")
        events, probabilities = events
    if probabilities is None:
        raise ModelError("give probabilities=, or events from certmdp.events, which come with theirs")
    if isinstance(actions, Mapping):
        raise ModelError("give actions with several parts as a list of tuples, as from itertools.product")
    grid, event_space = Grid(states), read_space(events, "events", MAX_EVENTS)
    if not callable(probabilities):
        probabilities = to_float_vector(probabilities, "probabilities").copy()
        if len(probabilities) != len(event_space):
            raise ModelError(
                f"there are {len(probabilities)} probabilities for {len(event_space)} events; "
                "give one for each"
            )
    action_space = read_space(actions, f"actions for {len(grid):,} states", MAX_PAIRS // len(grid))
    return StepEvaluator(step, probabilities, grid, action_space, event_space, amounts)


def _list_pairs(
    evaluator: StepEvaluator, allowed: Callable[..., Any] | None, states: Array
) -> tuple[Array, Array]:
    """State and action indices that broadcast to a row of pairs for each state, or to a column of pairs."""
    actions = np.arange(len(evaluator.actions))
    if allowed is None:
        return states.reshape(-1, 1, 1), actions.reshape(1, -1, 1)
    states, actions = states.repeat(len(actions)), np.tile(actions, len(states))
    is_allowed = evaluate_predicate(
        allowed, "allowed", len(states), evaluator.grid.take(states), evaluator.actions.take(actions)
    )
    return states[is_allowed].reshape(-1, 1, 1), actions[is_allowed].reshape(-1, 1, 1)


def _split_pairs(states: Array, actions: Array, max_count: int) -> Iterator[tuple[Array, Array]]:
    """Split the result of `_list_pairs` where one state's outcomes exceed a chunk."""
    if actions.shape[1] > 1:
        for start in range(0, actions.shape[1], max_count):
            yield states, actions[:, start : start + max_count]
    else:
        for start in range(0, len(states), max_count):
            yield (
                states[start : start + max_count],
                actions[start : start + max_count] if len(actions) > 1 else actions,
            )


def _add_outcomes(
    assembler: "_native.events.Assembler",
    evaluator: StepEvaluator,
    allowed: Callable[..., Any] | None,
    states: Array,
) -> None:
    outcomes_per_state = len(evaluator.actions) * len(evaluator.events)
    compact = len(states) * outcomes_per_state > 4 * _FLAT_CHUNK_SIZE
    while len(states):
        state_count = (_COMPACT_CHUNK_SIZE if compact else _FLAT_CHUNK_SIZE) // outcomes_per_state + 1
        all_pairs, states = _list_pairs(evaluator, allowed, states[:state_count]), states[state_count:]
        for pairs in _split_pairs(*all_pairs, 2 * _COMPACT_CHUNK_SIZE // len(evaluator.events) + 1):
            outcomes = None
            if compact:
                # An error in the user's function recurs with flat arrays, and is reported from there.
                with suppress(Exception):
                    outcomes = evaluator.compute_outcomes(*pairs, compact=True)
            if outcomes is None:
                compact, outcomes = False, evaluator.compute_outcomes(*pairs, compact=False)
            pair_states, pair_actions = (
                indices.astype(np.uint32, order="C") for indices in np.broadcast_arrays(*pairs)
            )
            shape = *pair_states.shape[:2], len(evaluator.events)
            assembler.add(shape, (pair_states.ravel(), pair_actions.ravel()), *outcomes)


def from_events(
    step: Callable[..., Any],
    states: Any,
    actions: Any,
    events: Any,
    probabilities: Any,
    allowed: Callable[..., Any] | None,
    options: EventOptions,
) -> tuple[_native.Model, Keys]:
    for unknown in options.keys() - EventOptions.__annotations__.keys():
        known = ", ".join(EventOptions.__annotations__)
        raise TypeError(f"unexpected keyword {unknown!r}; the options are {known}")
    minimize, measure_names = bool(options.get("minimize")), options.get("measures", ())
    measures = [measure_names] if isinstance(measure_names, str) else list(measure_names)
    amounts = ["cost" if minimize else "reward", *measures]
    evaluator = _build_evaluator(step, states, actions, events, probabilities, amounts)
    grid = evaluator.grid
    terminals = _select_states(options.get("terminals"), grid, "terminals")
    if callable(options.get("terminals")) and not terminals:
        warnings.warn("terminals= marks no state of the grid", ModelWarning, stacklevel=3)
    keys = grid.list_state_keys()
    labels = Labels(
        # Otherwise files and the command would identify the state 3 by its coordinates, as "(3)".
        state_names=list(map(str, keys)) if keys and len(grid.axes) == 1 else None,
        action_names=evaluator.actions.list_names(),
        coordinates=None,
        sets=[(name, _select_states(value, grid, name)) for name, value in options.get("sets", {}).items()],
        start=_read_start(options.get("start"), grid),
        discount=options.get("discount"),
    )
    axes = [
        (str(name), column.astype(np.float64)) for name, column in zip(grid.axes, grid.columns, strict=True)
    ]
    normalize = bool(options.get("normalize"))
    assembler = _native.events.Assembler(
        axes, evaluator.events.list_names(), labels, terminals, measures, minimize, normalize
    )
    if (keep := options.get("keep_outcomes")) is not None:
        assembler.keep_outcomes(bool(keep))
    _add_outcomes(assembler, evaluator, allowed, np.delete(np.arange(len(grid)), terminals))
    return assembler.finish(), (keys, evaluator.actions.list_keys())
