"""Describes a toy-text environment of Gymnasium as arguments for `MDP.from_function`."""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from typing import Any

from ._errors import ModelError
from ._names import format_key

END_STATE = "end"

# Gymnasium's classes whose `step` and `reset` change no action, observation, reward or termination.
_TRANSPARENT_WRAPPERS = frozenset(
    {
        "Wrapper",
        "TimeLimit",
        "OrderEnforcing",
        "PassiveEnvChecker",
        "Autoreset",
        "AutoResetWrapper",
        "RecordEpisodeStatistics",
        "RecordVideo",
        "RenderCollection",
        "HumanRendering",
    }
)


def _list_layers(environment: Any) -> list[Any]:
    """Return the wrappers from the outermost inwards, then the environment itself."""
    layers, core = [environment], getattr(environment, "unwrapped", environment)
    while layers[-1] is not core:
        inner = getattr(layers[-1], "env", core)
        layers.append(core if any(inner is layer for layer in layers) else inner)
    return layers


def _check_wrapper(wrapper: Any) -> None:
    overriding_classes = [cls for cls in type(wrapper).__mro__ if vars(cls).keys() & {"step", "reset"}]
    if getattr(wrapper, "__dict__", {}).keys() & {"step", "reset"} or not all(
        cls.__module__.partition(".")[0] in ("gymnasium", "gym")
        and cls.__name__ in {*_TRANSPARENT_WRAPPERS, "Env"}
        for cls in overriding_classes
    ):
        raise ModelError(
            f"the wrapper {type(wrapper).__name__} overrides `step` or `reset`, so the table `P` may "
            "not describe it; give the wrapper its own `P`, or give `environment.unwrapped` to ignore it"
        )


def _find_table(environment: Any) -> tuple[Mapping[Any, Any], list[Any]]:
    """Return the outermost table, and the layers from the one that holds it inwards."""
    if isinstance(environment, Mapping | Sequence):
        return _convert_to_mapping(environment, "P"), []
    layers = _list_layers(environment)
    # Older wrappers forward every attribute, so `hasattr` would not say which layer holds the table.
    has_table = [inspect.getattr_static(layer, "P", None) is not None for layer in layers]
    index = has_table.index(True) if any(has_table) else len(layers) - 1
    table = getattr(layers[index], "P", None)
    if not isinstance(table, Mapping | Sequence):
        raise ModelError(
            f"{type(layers[index]).__name__} has no table of transitions, P[state][action], as FrozenLake, "
            "CliffWalking and Taxi have; describe it with MDP.from_function"
        )
    for wrapper in layers[:index]:
        _check_wrapper(wrapper)
    if getattr(layers[index], "fickle_passenger", False):
        raise ModelError("Taxi's table omits the fickle passenger; make it with fickle_passenger=False")
    return _convert_to_mapping(table, "P"), layers[index:]


def _convert_to_mapping(entries: Any, name: str) -> Mapping[Any, Any]:
    if not isinstance(entries, Mapping | list | tuple):
        raise ModelError(f"{name} must be a dict or a list, not a {type(entries).__name__}")
    return entries if isinstance(entries, Mapping) else dict(enumerate(entries))


def _find_start(layers: list[Any], states: list[Any]) -> dict[Any, float]:
    for layer in layers:
        for name in ("initial_state_distrib", "isd"):
            probabilities = getattr(layer, name, None)
            if isinstance(probabilities, Mapping):
                return {state: float(value) for state, value in probabilities.items() if value}
            # A wrapper's table may have other states than the environment inside it.
            if probabilities is not None and len(probabilities) == len(states):
                return {
                    state: float(value) for state, value in zip(states, probabilities, strict=True) if value
                }
    return {}


def _find_column_count(layers: list[Any], states: list[Any]) -> int | None:
    """FrozenLake has `nrow` and `ncol`, and CliffWalking `shape`."""
    if not all(isinstance(state, Integral) for state in states):
        return None
    for layer in layers:
        for shape in ((getattr(layer, "nrow", 0), getattr(layer, "ncol", 0)), getattr(layer, "shape", ())):
            if isinstance(shape, Sequence) and len(shape) == 2 and math.prod(shape) == len(states):
                return int(shape[1])
    return None


def build_arguments(environment: Any) -> dict[str, Any]:
    if isinstance(environment, str):
        raise ModelError(f"give the environment, not its name: gymnasium.make({environment!r})")
    table, layers = _find_table(environment)
    table = {state: _convert_to_mapping(row, f"P[{format_key(state)}]") for state, row in table.items()}
    states = list(table)
    with suppress(TypeError):
        states = sorted(states)

    def step(state: Any, action: Any) -> Iterator[tuple[float, Any, float]]:
        for outcome in table[state][action]:
            if not isinstance(outcome, tuple | list) or len(outcome) != 4:
                raise ModelError(
                    f"state {format_key(state)}, action {format_key(action)}: P holds {outcome!r}; "
                    "it must hold a list of (probability, next state, reward, terminated)"
                )
            probability, next_state, reward, terminated = outcome
            # The table may have rewards after termination, which the environment never returns.
            yield probability, END_STATE if terminated else next_state, reward

    arguments = {
        "step": step,
        "states": [*states, END_STATE],
        "actions": table.__getitem__,
        "terminals": [END_STATE],
        "initial": _find_start(layers, states),
        "max_states": max(len(states) + 1, 1_000_000),
    }
    if column_count := _find_column_count(layers, states):
        arguments["axes"] = ("row", "column")
        arguments["coordinates"] = lambda state: None if state == END_STATE else divmod(state, column_count)
    return arguments
