"""Builds the core's model from arrays, and converts it back to arrays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._convert import (
    Floats,
    Integers,
    Rows,
    flatten_array,
    is_sparse,
    select_rewards_or_costs,
    to_float_array,
    to_integer_vector,
    to_mask,
    to_rows,
)
from ._errors import ModelError
from ._layouts import attach_outcome_amounts, read_pair_amounts, read_pair_matrix, read_transition_amounts
from ._names import KeyIndex, Labels, check_order
from ._options import NO_KEYS, Keys, ModelOptions, Options, get_named_option, read_options


def from_arrays(
    transitions: Any, rewards: Any, costs: Any, layout: str | None, available: Any, options: Options
) -> tuple[_native.Model, Keys]:
    value, label, minimize = select_rewards_or_costs(rewards, costs)
    tensor = read_pair_matrix(transitions, layout, "transitions")
    shape = n_states, n_actions = tensor.n_states, tensor.n_actions
    model_options, keys = None, NO_KEYS
    if options:
        model_options, keys = read_options(
            options, n_states, lambda value, label: read_pair_amounts(value, tensor, layout, label)
        )
        if keys[1] is not None and len(keys[1]) != n_actions:
            raise ModelError(
                f"there are {len(keys[1])} action_names for {n_actions} actions; give one for each"
            )
    by_pair = {label: value, "available": available, **get_named_option(options, "measures")}
    _check_labels(transitions, by_pair, keys, shape, layout)
    _native.check_memory(32.0 * n_states * n_actions, f"indexing {n_states * n_actions:,} pairs")
    states, actions = divmod(np.arange(n_states * n_actions), n_actions)
    available = None if available is None else to_mask(available, shape, "available")
    amounts = read_pair_amounts(value, tensor, layout, label)
    if model_options is not None and (terminals := model_options[0]):
        named_amounts = [(label, amounts), *model_options[3]]
        for original, (name, by_input) in zip(_list_quantities(value, options), named_amounts, strict=True):
            if read_transition_amounts(original, layout) is None:
                check_terminal_amounts(name, by_input.reshape(shape), terminals, model_options[2])
    model = _native.from_pairs(
        n_states,
        states,
        actions,
        tensor.rows,
        tensor.compute_row_indices(),
        available,
        amounts,
        minimize,
        model_options,
    )
    return attach_outcome_amounts(
        model, _list_quantities(value, options), lambda quantity: read_transition_amounts(quantity, layout)
    ), keys


def check_terminal_amounts(name: str, amounts: Floats, terminals: list[int], labels: Labels) -> None:
    """Check amounts by state, or a table that repeats them for each action."""
    if amounts.ndim == 2:
        if not np.array_equal(amounts, np.broadcast_to(amounts[:, :1], amounts.shape), equal_nan=True):
            return
        amounts = amounts[:, 0]
    _native.check_terminal_amounts(name, flatten_array(amounts), terminals, labels["state_names"])


def check_new_rewards(model: _native.Model, name: str, amounts: Floats) -> None:
    """The same for `with_rewards`, where an array with an entry for each pair is read by pair."""
    if not (terminals := model.terminals()):
        return
    if amounts.shape == (model.n_inputs,):
        # A pair that is not in the model has the state -1, and an infinite entry in `MDP.rewards`.
        pair_states = model.pair_states()
        if ((pair_states >= 0) & (pair_states != np.arange(model.n_inputs))).any():
            return
        amounts = np.where(np.isinf(amounts), np.nan, amounts)
    check_terminal_amounts(name, amounts, terminals, model.labels())


def _list_quantities(rewards: Any, options: Options) -> list[Any]:
    return [rewards, *get_named_option(options, "measures").values()]


def read_outcome_amounts(value: Any) -> tuple[Rows, None] | None:
    return (to_rows(value, "amounts")[0], None) if np.ndim(value) == 2 else None


def _check_labels(
    transitions: Any, by_pair: dict[str, Any], keys: Keys, shape: tuple[int, int], layout: str | None
) -> None:
    frames = [
        (name, matrix)
        for name, matrices in {"transitions": transitions, **by_pair}.items()
        if isinstance(matrices, list | tuple) and layout in (None, "ass")
        for matrix in matrices
        if hasattr(matrix, "iterrows")
    ]
    # Without state_names, the first frame's labels set the order for the rest, unless they are state indices.
    frame_states = tuple(frames[0][1].index) if frames else None
    frame_states = None if frame_states and set(frame_states) == set(range(shape[0])) else frame_states
    states = KeyIndex("state", keys[0] or frame_states or range(shape[0]))
    actions = KeyIndex("action", keys[1] or range(shape[1]))
    for name, frame in frames:
        check_order(frame, name, states, states)
    for label, value in by_pair.items():
        check_order(value, label, states, actions)


def from_pairs(
    states: Any,
    actions: Any,
    transitions: Any,
    rewards: Any,
    costs: Any,
    row_indices: Any,
    available: Any,
    options: Options,
) -> tuple[_native.Model, Keys]:
    value, name, minimize = select_rewards_or_costs(rewards, costs)
    arrays = read_arrays(states, actions, transitions, row_indices, available)
    model_options, keys = (
        read_options(options, arrays.n_states, arrays.read_amounts) if options else (None, NO_KEYS)
    )
    arrays.check_frames({"transitions": transitions, name: value}, keys)
    model = _native.from_pairs(*arrays, arrays.read_amounts(value, name), minimize, model_options)
    return attach_outcome_amounts(model, _list_quantities(value, options), read_outcome_amounts), keys


class PairArrays(NamedTuple):
    """Pairs and their rows, in the forms that the extension module borrows."""

    n_states: int
    states: Integers
    actions: Integers
    transitions: Rows
    row_indices: Integers | None
    available: NDArray[np.bool_] | None

    def read_amounts(self, value: Any, name: str) -> Floats:
        """Rewards, costs or a measure, given for each pair or for each pair and next state."""
        if not (is_sparse(value) and value.ndim == 2):
            value = to_float_array(value, name)
            if value.ndim == 1:
                return flatten_array(value)
        if value.ndim != 2 or value.shape[1] != self.n_states:
            raise ModelError(
                f"{name} have the shape {value.shape}; give one for each pair, or a matrix with a row for "
                f"each pair and a column for each of the {self.n_states} states"
            )
        return _native.compute_expected_amounts(
            self.n_states, self.transitions, self.row_indices, to_rows(value, name)[0]
        )

    def check_frames(self, frames: dict[str, Any], keys: Keys) -> None:
        for name, frame in frames.items():
            check_order(frame, name, None, KeyIndex("state", keys[0] or range(self.n_states)))


def read_arrays(states: Any, actions: Any, transitions: Any, row_indices: Any, available: Any) -> PairArrays:
    matrix, (_, n_states) = to_rows(transitions, "transitions")
    states, actions = to_integer_vector(states, "states"), to_integer_vector(actions, "actions")
    if row_indices is not None:
        row_indices = to_integer_vector(row_indices, "rows")
    if available is not None:
        available = to_mask(available, states.shape, "available")
    return PairArrays(n_states, states, actions, matrix, row_indices, available)


class ModelArrays(NamedTuple):
    """The arguments of `_native.from_pairs`."""

    n_states: int
    states: Integers
    actions: Integers
    transitions: Rows
    rows: Integers
    available: NDArray[np.bool_]
    rewards: Floats
    minimize: bool
    model_options: ModelOptions
    outcomes: tuple[Any, ...] | None


def build_from_arrays(arrays: tuple[Any, ...]) -> _native.Model:
    return _native.from_pairs(*arrays)


def extract_arrays(model: _native.Model) -> ModelArrays:
    """Arrays that build the same model again, with its pairs in the same order."""
    _native.check_memory(2.0 * model.bytes, "a copy of the model")
    states, actions = model.pair_states(), model.pair_actions()
    model_options = (model.terminals(), False, model.labels(), model.measures())
    # Omitted pairs keep their index. They get the last action, which preserves the number of actions.
    is_available = states >= 0
    states, actions = np.where(is_available, states, 0), np.where(is_available, actions, model.n_actions - 1)
    return ModelArrays(
        model.n_states,
        states,
        actions,
        model.rows(),
        model.pair_rows(),
        is_available,
        model.rewards(),
        model.minimize,
        model_options,
        _native.analysis.get_unmerged_outcomes(model),
    )
