"""One policy's values under several reward columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._convert import Floats, flatten_array, to_float_array
from ._errors import ModelError
from ._model import MDP
from ._names import check_order
from ._solution import Solution

Columns: TypeAlias = ArrayLike | Sequence[str] | Mapping[Any, ArrayLike]


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What `evaluate` returns for `rewards=`. The arrays are by state, then by column.

    Under a finite horizon they are those of the first stage. `evaluation[name]` is one column of `values`.

    >>> scheduler = certmdp.examples.scheduler()
    >>> totals = certmdp.evaluate(scheduler, certmdp.solve(scheduler), rewards=["drops", "energy"])
    >>> totals.values.shape, totals["energy"].shape
    ((49, 2), (49,))
    """

    names: list[Any]
    """The names of the columns, or else their indices."""
    error_bounds: Floats
    """For each column, a bound on the error of its values."""
    values: Floats = field(repr=False)
    """The policy's values; under the average reward, its gains."""
    lower: Floats = field(repr=False)
    """Lower bounds on those."""
    upper: Floats = field(repr=False)
    """Upper bounds on those."""

    @classmethod
    def of(cls, names: list[Any], solutions: list[Solution]) -> Self:
        """Stack the evaluations of single columns."""
        values = [
            solution.gain if solution.criterion == "average" else solution._result.values
            for solution in solutions
        ]
        bounds = (
            [solution._result.lower for solution in solutions],
            [solution._result.upper for solution in solutions],
        )
        errors = np.array([solution.error_bound for solution in solutions])
        return cls(names, errors, *map(np.column_stack, (values, *bounds)))

    def __getitem__(self, name: Any) -> Floats:
        return self.values[:, {name: k for k, name in enumerate(self.names)}[name]]


def read_columns(mdp: MDP, argument: Any) -> tuple[list[Any], list[Floats]]:
    """The columns' names, and their amounts by pair."""
    argument = [argument] if isinstance(argument, str) else argument
    if isinstance(argument, list | tuple) and all(isinstance(name, str) for name in argument):
        measures = mdp.measures
        for name in [name for name in argument if name not in measures][:1]:
            raise ModelError(f"the model has no measure {name}; it has {', '.join(measures) or 'none'}")
        argument = {name: measures[name] for name in argument}
    if hasattr(argument, "items"):
        columns = {
            name: _read_column(mdp, column, f"the rewards {name}") for name, column in argument.items()
        }
    else:
        table = to_float_array(argument, "the rewards")
        if table.shape[:-1] not in ((mdp.n_pairs,), (mdp.n_states, mdp.n_actions)):
            raise ModelError(
                f"the rewards have the shape {table.shape}, but need ({mdp.n_pairs}, columns) by pair or "
                f"({mdp.n_states}, {mdp.n_actions}, columns) by state and action"
            )
        columns = {k: _read_column(mdp, table[..., k], "the rewards") for k in range(table.shape[-1])}
    if not columns:
        raise ModelError("the rewards must have at least one column")
    return list(columns), list(columns.values())


def _read_column(mdp: MDP, argument: Any, name: str) -> Floats:
    amounts = to_float_array(argument, name)
    if amounts.shape == (mdp.n_states, mdp.n_actions):
        if hasattr(argument, "columns"):
            check_order(argument, name, mdp._index.states, mdp._index.actions)
        return flatten_array(amounts[mdp.pair_states, mdp.pair_actions])
    if amounts.shape != (mdp.n_pairs,):
        shapes = f"{(mdp.n_pairs,)} by pair or {(mdp.n_states, mdp.n_actions)} by state and action"
        raise ModelError(f"{name} have the shape {amounts.shape}, but need {shapes}")
    return flatten_array(amounts)
