"""Builds the core's model from rates."""

from typing import Any

import numpy as np

from . import _native
from ._convert import (
    Floats,
    Rows,
    is_sparse,
    to_float_array,
    to_float_vector,
    to_integer_vector,
    to_mask,
    to_rows,
)
from ._errors import ModelError
from ._names import KeyIndex, check_order
from ._options import Keys, Options, read_options


def from_rates(
    states: Any,
    actions: Any,
    rates: Any,
    rewards: tuple[Any, Any, Any],
    costs: tuple[Any, Any, Any],
    available: Any,
    options: Options,
) -> tuple[_native.Model, Keys]:
    """`rewards` and `costs` each hold the amounts per unit of time, on decisions and on transitions."""
    maximize, minimize = (any(part is not None for part in parts) for parts in (rewards, costs))
    if maximize == minimize:
        raise ModelError(
            "give either rewards, to maximize (reward_rates=, decision_rewards=, transition_rewards=), or "
            "costs, to minimize (cost_rates=, decision_costs=, transition_costs=)"
        )
    noun, (amount_rates, decisions, transitions) = ("cost", costs) if minimize else ("reward", rewards)
    matrix, shape = to_rows(rates, "rates")
    states, actions = to_integer_vector(states, "states"), to_integer_vector(actions, "actions")
    measure_lumps: dict[str, Rows] = {}

    def read_by_pair(value: Any, label: str) -> Floats:
        amounts = to_float_vector(value, label)
        if amounts.shape != states.shape:
            raise ModelError(f"there are {len(amounts)} {label} for {len(states)} pairs; give one for each")
        return amounts

    def read_by_transition(value: Any, label: str) -> Rows:
        lumps, actual_shape = to_rows(value, label)
        if actual_shape != shape:
            raise ModelError(f"{label} have the shape {actual_shape}, but need that of the rates, {shape}")
        return lumps

    def read_measure(value: Any, name: str) -> Floats:
        if (value if is_sparse(value) else to_float_array(value, name)).ndim != 2:
            return read_by_pair(value, f"amounts of {name}")
        measure_lumps[name] = read_by_transition(value, f"the lump sums of {name}")
        return np.zeros(len(states))

    model_options, keys = read_options(options, shape[1], read_measure)
    for label, frame in (("rates", rates), (f"transition_{noun}s", transitions)):
        check_order(frame, label, None, KeyIndex("state", keys[0] or range(shape[1])))
    lumps = (
        None if decisions is None else read_by_pair(decisions, f"decision_{noun}s"),
        None if transitions is None else read_by_transition(transitions, f"transition_{noun}s"),
        [
            (index, measure_lumps[name])
            for index, (name, _) in enumerate(model_options[3])
            if name in measure_lumps
        ],
    )
    amount_rates = (
        np.zeros(len(states)) if amount_rates is None else read_by_pair(amount_rates, f"{noun}_rates")
    )
    available = None if available is None else to_mask(available, states.shape, "available")
    return _native.from_rates(
        shape[1], states, actions, matrix, available, amount_rates, lumps, minimize, model_options
    ), keys
