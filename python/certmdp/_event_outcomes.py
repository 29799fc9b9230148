"""Calls the vectorised functions of `MDP.from_events`, and checks what they return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._broadcast import BroadcastContext
from ._convert import Floats, to_float_array
from ._errors import ModelError
from ._spaces import Array, Grid, Space


class Outcomes(NamedTuple):
    """Arrays by group of pairs, pair and event, each of length 1 along what it does not depend on."""

    probabilities: Floats
    next: list[Array]
    rewards: Floats
    measures: list[Floats]


def call_vectorized(function: Callable[..., Any], name: str, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except Exception as error:
        error.add_note(f"in {name}, which gets arrays: write min as np.minimum, and if as np.where")
        raise


def evaluate_predicate(predicate: Callable[..., Any], name: str, size: int, *arguments: Any) -> Array:
    """Evaluate a predicate on `size` states or pairs."""
    mask = np.asarray(call_vectorized(predicate, name, *arguments))
    if mask.dtype != bool or mask.shape not in ((), (size,)):
        raise ModelError(
            f"{name} must return True or False for each of the {size} entries that it gets, not "
            f"{mask.dtype} in the shape {mask.shape}"
        )
    return np.broadcast_to(mask, size)


@dataclass
class StepEvaluator:
    step: Callable[[Any, Any, Any], Any]
    probabilities: Callable[[Any, Any, Any], Any] | Floats
    grid: Grid
    actions: Space
    events: Space
    amounts: list[str]

    def compute_outcomes(self, states: Array, actions: Array, compact: bool) -> Outcomes:
        """The functions get flat arrays with an entry for each outcome, or `compact` equivalents."""
        events = np.arange(len(self.events)).reshape(1, 1, -1)
        shape = np.broadcast_shapes(states.shape, actions.shape, events.shape)
        context = BroadcastContext(shape)
        prepare = context.wrap_array if compact else lambda array: np.broadcast_to(array, shape).flatten()
        indexed_spaces = (self.grid, states), (self.actions, actions), (self.events, events)

        def call_with_arguments(function: Callable[..., Any], name: str) -> Any:
            result = call_vectorized(
                function, name, *(space.take(indices, prepare) for space, indices in indexed_spaces)
            )
            if not context.is_supported:
                context.reject_operation()
            return result

        def convert_result(
            result: Any, label: str, convert: Callable[[Any, str], Array] = to_float_array
        ) -> Array:
            storage = context.unwrap_result(result)
            array = convert(storage, label)
            if array.ndim == 0:
                array = array.reshape(1, 1, 1)
            elif array.shape == (context.size,):
                array = array.reshape(shape)
            elif storage is result:
                raise ModelError(
                    f"{label} has the shape {array.shape}; return a number, or an entry for each of the "
                    f"{context.size} in the arguments"
                )
            return np.require(array, requirements=["C", "A", "E"])

        if callable(self.probabilities):
            probabilities = call_with_arguments(self.probabilities, "probabilities")
            probabilities = convert_result(probabilities, "the result of probabilities").copy()
        else:
            probabilities = self.probabilities.reshape(1, 1, -1)
        result = call_with_arguments(self.step, "step")
        if not isinstance(result, tuple | list) or len(result) != 1 + len(self.amounts):
            raise ModelError(f"step must return (next state, {', '.join(self.amounts)})")
        next_levels = [
            convert_result(value, label, _convert_levels) for label, value in self._split_state(result[0])
        ]
        named = zip((f"the {name}" for name in self.amounts), result[1:], strict=True)
        rewards, *measures = (convert_result(value, label) for label, value in named)
        return Outcomes(probabilities, next_levels, rewards, measures)

    def _split_state(self, state: Any) -> list[tuple[str, Any]]:
        axes = self.grid.axes
        if isinstance(state, Mapping) and state.keys() == set(axes):
            state = [state[axis] for axis in axes]
        elif len(axes) == 1 and not isinstance(state, Mapping | tuple):
            state = [state]
        elif not (isinstance(state, tuple) and len(state) == len(axes)):
            description = (
                f"the keys {list(state)}" if isinstance(state, Mapping) else f"a {type(state).__name__}"
            )
            raise ModelError(
                f"step must return the next state as a dict with the keys {axes}, not {description}"
            )
        return [(f"the next {axis}", value) for axis, value in zip(axes, state, strict=True)]


def _convert_levels(value: Any, name: str) -> Array:
    if type(value) is np.ndarray and value.dtype.kind in "bi":
        return value.astype(np.int64, copy=False)
    return to_float_array(value, name)
