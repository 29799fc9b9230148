"""Exact forecasts of the state distribution and the rewards, by period."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _native
from .._arguments import Policy, Values
from .._convert import Floats
from .._counts import read_count
from .._keywords import read_flag
from .._model import MDP
from .._names import format_key
from .._solution import Solution
from .inputs import (
    get_estimated_criterion,
    name_quantities,
    read_native_policy,
    read_period_discount,
    read_start,
    read_terminal_values,
    unpack_source,
)
from .tables import Tabular, merge_columns


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Tabular):
    """Expected counts and amounts by period, the first being period 0.

    Attributes:
        states: The count by period and state as the period begins, with a last row for the end.
        actions: The count by period and action.
        amounts: The reward or cost and each measure, by period. A solution with `reach` or a temperature
            adds "reach_probability" or "soft_value", whose discounted total tends to the solution's value.
        totals: Their sums. That of the reward or cost includes `terminal_value`.
        discounted_totals: The same, with period `t` counting `discount ** t`.
        terminal_value: The total terminal value of the final counts; 0 without terminal values.
    """

    states: Floats | None
    actions: Floats
    amounts: dict[str, Floats]
    totals: dict[str, float]
    discounted_totals: dict[str, float]
    terminal_value: float
    _mdp: MDP

    def to_dict(self) -> dict[str, Any]:
        """A row for each period: its amounts, then columns such as "do repair" and "in Broken"."""
        actions = {f"do {format_key(key)}": self.actions[:, k] for k, key in enumerate(self._mdp.actions)}
        counts = () if self.states is None else zip(self._mdp.states, self.states[:-1].T, strict=True)
        states = {f"in {format_key(key)}": column for key, column in counts}
        return merge_columns({"period": np.arange(len(self.actions))}, self.amounts, actions, states)


def forecast(
    source: MDP | Solution,
    policy: Policy | None = None,
    periods: int | None = None,
    *,
    start: Any = None,
    discount: float | None = None,
    interest: float | None = None,
    terminal_values: Values | None = None,
    until: Any = None,
    by_state: bool = True,
) -> Forecast:
    """Follow a policy, and find the expected counts, rewards and measures of each period without sampling.

    Args:
        source: A model; or a solution, which supplies its model, policy, start, discount and terminal
            values, as in `forecast(solution, 12)`.
        policy: As `evaluate` takes it, or a finite-horizon solution.
        periods: The number of periods. By default, the horizon of a solution.
        start: A state, or counts or probabilities as a dict or an array. By default the model's.
        discount: For `discounted_totals`. By default the solution's or the model's, or else 1.
        interest: A rate in place of `discount`.
        terminal_values: Each state's value after the last period. By default the solution's, if its
            whole horizon is followed.
        until: States in which the process stops.
        by_state: False omits `states`, so that memory does not grow with periods times states.

    >>> fleet = certmdp.forecast(certmdp.examples.drone(), ["deliver", "charge"], 2, start={"High": 50})
    >>> fleet.states.round().tolist(), fleet.amounts["reward"].tolist()
    ([[50.0, 0.0], [30.0, 20.0], [34.0, 16.0]], [500.0, 300.0])
    """
    mdp, solution, start = unpack_source(source, start)
    if solution is not None:
        if periods is None and isinstance(policy, int | float | np.number):
            policy, periods = None, read_count(policy, "periods")
        policy = solution if policy is None else policy
        periods = solution.horizon if periods is None else periods
        discount = solution.discount if discount is None and interest is None else discount
    if policy is None or periods is None:
        raise TypeError("give a model and a policy, or a solution; and then the number of periods")
    mdp, discount = read_period_discount(mdp, discount, interest, until)
    by_state = bool(read_flag("by_state", by_state))
    periods = read_count(periods, "periods")
    horizon = periods, discount, read_terminal_values(mdp, terminal_values, solution, periods, policy)
    estimated = get_estimated_criterion(solution, 1)
    (states, actions, amounts, totals, discounted), terminal_value = _native.analysis.forecast(
        mdp._model, read_native_policy(mdp, policy), read_start(mdp, start), horizon, by_state, estimated
    )
    return Forecast(
        states.reshape(periods + 1, mdp.n_states) if by_state else None,
        actions.reshape(periods, mdp.n_actions),
        name_quantities(mdp, amounts.reshape(periods, len(totals)).T, estimated),
        name_quantities(mdp, totals.tolist(), estimated),
        name_quantities(mdp, discounted.tolist(), estimated),
        terminal_value,
        mdp,
    )
