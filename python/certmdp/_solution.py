"""The result of a solve."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from . import _grid, _native
from ._convert import Actions, Floats, check_extension
from ._criterion import with_initial_distribution
from ._details import Details, make_readonly
from ._errors import ModelError
from ._model import MDP
from ._source_files import SourceFiles

if TYPE_CHECKING:
    import pandas


def build_score_table(
    mdp: MDP, criterion: str, minimize: bool, scores: Floats, terminal_entries: Any, remedy: str
) -> Floats:
    """Q-values or advantages by state and action. `terminal_entries` has the entry of each terminal state."""
    table = _grid.scatter_scores(mdp._model, scores, remedy)
    if criterion == "reach":
        terminals = mdp._model.terminals()
        table[np.isinf(table)] = np.inf if minimize else -np.inf
        table[terminals] = np.broadcast_to(terminal_entries, mdp.n_states)[terminals, None]
    return table


class Solution(Details):
    """Values and a policy, with certified error bounds. The arrays are by state, and read-only.

    Under a finite horizon they are by stage, then by state: `values[t]` and `policy[t]`, with the first
    decision at 0. `values`, `lower` and `upper` end with a row for the terminal values.

    >>> solution = certmdp.solve(certmdp.examples.drone())
    >>> solution.policy.tolist(), solution.action("High"), round(solution.value("High"), 4)
    ([0, 1], 'deliver', 69.4915)
    >>> bool(solution.lower[0] <= 4100 / 59 <= solution.upper[0])
    True
    """

    @property
    def values(self) -> Floats:
        """Each state's expected reward or cost; under the average reward, its bias, which has no bounds.

        The bias is NaN if the solve was stopped after the gains had converged; `reason` then says so.
        """
        stages = self._result.stages
        return stages[0].reshape(-1, self._n_states) if stages else self._result.values

    @property
    def policy(self) -> Actions:
        """Each state's action index; -1 in a terminal state. If randomized, the most probable action."""
        stages = self._result.stages
        return stages[1].reshape(-1, self._n_states) if stages else self._result.policy

    @property
    def lower(self) -> Floats:
        """Lower bounds on the exact values, or gains."""
        return self._stage_bounds[0] if self._result.stages else self._result.lower

    @property
    def upper(self) -> Floats:
        """Upper bounds on the exact values, or gains."""
        return self._stage_bounds[1] if self._result.stages else self._result.upper

    @property
    def _n_states(self) -> int:
        return len(self._result.values)

    @cached_property
    def _stage_bounds(self) -> list[Floats]:
        return [bounds.reshape(-1, self._n_states) for bounds in self._result.stage_bounds()]

    @property
    def _models(self) -> list[MDP]:
        """One for each stage that has a policy."""
        stage_count = len(self.policy) if self.horizon else 1
        return (
            [self.mdp, *self._later_models][:stage_count] if self._later_models else [self.mdp] * stage_count
        )

    def _compute_scores(self, advantages: bool) -> list[Floats]:
        return _native.compute_stage_scores([mdp._model for mdp in self._models], self._result, advantages)

    def _stack_stages(self, arrays: list[Floats]) -> Floats:
        return make_readonly(np.stack(arrays) if self.horizon else arrays[0])

    def _build_tables(self, advantages: bool, remedy: str) -> Floats:
        objective = self.criterion, self._result.minimize
        terminal_entries = 0.0 if advantages else self._result.values
        stages = zip(self._models, self._compute_scores(advantages), strict=True)
        return self._stack_stages(
            [build_score_table(mdp, *objective, scores, terminal_entries, remedy) for mdp, scores in stages]
        )

    @cached_property
    def pair_q_values(self) -> Floats:
        """The Q-value of each pair, in the order of `mdp.pair_states`."""
        return self._stack_stages(self._compute_scores(False))

    @cached_property
    def q_values(self) -> Floats:
        """Q-values by state and action: the worst, ±inf, for an unavailable action, 0 in a terminal state.

        Under the average reward, an action that leads to a worse gain also has that value.
        """
        return self._build_tables(False, "use pair_q_values")

    @cached_property
    def advantages(self) -> Floats:
        """Each Q-value minus the best one of its state, by state and action."""
        return self._build_tables(True, "use pair_q_values")

    def _arrange_on_grid(self, entries: Any, fill: float) -> Any:
        return (
            np.moveaxis(self.mdp.to_grid(entries.T, fill), -1, 0)
            if self.horizon
            else self.mdp.to_grid(entries, fill)
        )

    @property
    def values_grid(self) -> Floats:
        """The values arranged by the states' coordinates, with NaN where there is no state."""
        return np.asarray(self._arrange_on_grid(self.values, np.nan))

    @property
    def policy_grid(self) -> Actions:
        """The policy arranged by the states' coordinates, with -1 where there is no state or no action."""
        return np.asarray(self._arrange_on_grid(self.policy, -1))

    def _get_entry(self, table: Any, state: Any, stage: int) -> Any:
        if self.horizon and not 0 <= stage < len(table):
            raise ModelError(f"there is no stage {stage}; this solution keeps stages 0 to {len(table) - 1}")
        return (table[stage] if self.horizon else table)[self._index.states.get_index(state)]

    def value(self, state: Any, stage: int = 0) -> float:
        """The value of a state, given by its key. `stage` matters only under a finite horizon."""
        return float(self._get_entry(self.values, state, stage))

    def action(self, state: Any, stage: int = 0) -> Any:
        """The action to take in a state, both as keys; None in a terminal state."""
        return self._index.actions.get_key(int(self._get_entry(self.policy, state, stage)))

    @cached_property
    def _optimal_action_cache(self) -> dict[int, list[list[int]]]:
        return {}

    def optimal_actions(self, state: Any, stage: int = 0) -> list[Any]:
        """The actions that the bounds cannot rule out in a state. Every optimal action is among them.

        >>> mdp = certmdp.MDP.from_arrays([[[1], [1], [1]]], rewards=[[2, 1, 2]], layout="sas")
        >>> certmdp.solve(mdp, discount=0.9).optimal_actions(0)
        [0, 2]
        """
        self._get_entry(self.policy, state, stage)
        stage = stage if self.horizon else 0
        if stage not in self._optimal_action_cache:
            self._optimal_action_cache[stage] = _native.find_optimal_actions(
                self._models[stage]._model, self._result, stage
            )
        return list(
            map(
                self._index.actions.get_key,
                self._optimal_action_cache[stage][self._index.states.get_index(state)],
            )
        )

    def to_dict(self) -> dict[str, Any]:
        """The columns `state`, `action`, `value`, `lower` and `upper`, for any library of data frames.

        As in a saved table, a criterion may add `stage`, `gain` and `bias`, `probability` or `occupancy`.
        """
        actions, probabilities = self.policy.ravel(), np.ones(self._n_states)
        rows = np.arange(len(actions))
        if self._choices is not None:
            terminals = (actions < 0).nonzero()[0]
            terminal_rows = terminals, actions[terminals], probabilities[terminals]
            merged: list[Any] = [np.append(self._choices[k], terminal_rows[k]) for k in range(3)]
            rows, actions, probabilities = (column[np.argsort(merged[0], kind="stable")] for column in merged)
        keys = self._index.states.keys
        columns: dict[str, Any] = {"stage": rows // self._n_states} if self.horizon else {}
        columns["state"] = [keys[state] for state in (rows % self._n_states).tolist()]
        columns["action"] = list(map(self._index.actions.get_key, actions.tolist()))
        if self._choices is not None:
            columns["probability"] = probabilities
        is_gain = self.criterion == "average"
        value_columns = {"gain": self.gain} if is_gain else {"value": self.values}
        value_columns |= {"lower": self.lower, "upper": self.upper} | (
            {"bias": self.values} if is_gain else {}
        )
        columns |= {name: array.ravel()[rows] for name, array in value_columns.items()}
        if isinstance(self._detail, dict):
            columns["occupancy"] = probabilities * self.visits[rows]
        return columns

    def to_frame(self) -> "pandas.DataFrame":
        """The columns of `to_dict` as a pandas frame.

        >>> certmdp.solve(certmdp.examples.drone()).to_frame().round(2)
          state   action  value  lower  upper
        0  High  deliver  69.49  69.49  69.49
        1   Low   charge  61.02  61.02  61.02
        """
        import pandas

        columns = self.to_dict()
        # The None of a terminal state would turn integer actions into floats.
        if np.any(self.policy < 0):
            columns["action"] = pandas.Series(columns["action"], dtype=object)
        return pandas.DataFrame(columns)

    @property
    def _source_files(self) -> SourceFiles:
        models = [] if isinstance(self._source, tuple) else [self._source, *self._later_models]
        return SourceFiles([path for mdp in models for path in mdp._files.paths])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the solution as JSON, which `load` and `certmdp verify` read, or as a `.csv` or `.tsv` table.

        An `.xlsx` workbook has that table, and a summary with the verdict and the guarantee. A file that
        the model was loaded from is never overwritten.

        >>> certmdp.solve(certmdp.examples.drone()).save("policy.csv")
        """
        check_extension(path, ".json", ".csv", ".tsv", ".xlsx")
        self._source_files.check_output(path)
        source, is_table = self._source, Path(path).suffix.lower() in (".csv", ".tsv", ".xlsx")
        if not isinstance(source, tuple):
            # A table does not store the fingerprint, which takes a pass over the whole model.
            fingerprint = "" if is_table else _native.compute_fingerprint(source._model)
            source = source._model.labels(), fingerprint, self._targets
        has_probabilities = self.temperature is not None and is_table
        _native.save_solution(path, self._result, source, self.mdp._model if has_probabilities else None)

    @classmethod
    def load(cls, path: str | PathLike[str], mdp: MDP | Sequence[MDP] | None = None) -> Self:
        """Read a solution that was saved as JSON. Q-values, ties and grids need its model, or models, too.

        >>> certmdp.solve(certmdp.examples.drone()).save("drone.json")
        >>> certmdp.Solution.load("drone.json").action("Low")
        'charge'
        """
        result, metadata = _native.load_solution(path)
        if mdp is None:
            return cls(result, metadata)
        first, *later_models = mdp if isinstance(mdp, Sequence) else [mdp]
        if first.n_states == len(result.values) and len(later_models) + 1 in (1, result.criterion.horizon):
            if start := metadata[0]["start"]:
                first = with_initial_distribution(first, start)
            solution = cls(result, first, later_models, metadata[2])
            if _native.compute_fingerprint(solution.mdp._model) == metadata[1]:
                if metadata[0]["action_names"] == first._index.labels["action_names"]:
                    return solution
                result = _native.files.renumber_actions(result, metadata[0], first._model)
                return cls(result, first, later_models, metadata[2])
        raise ModelError(f"{path} is the solution of another model; load it without mdp=, or solve again")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._result, self._source, self._later_models, self._targets)

    def _repr_html_(self) -> str | None:
        if isinstance(self._source, tuple) or self.mdp.has_rates:
            return None
        return _native.analysis.draw_solution(self.mdp._model, self._result)

    def __repr__(self) -> str:
        subject = (
            "constrained" if self._is_constrained else "a given policy" if self.evaluated else self.method
        )
        verdict = "" if self.converged else f"NOT CONVERGED ({self.stop}), "
        discount = self._result.criterion.formatted_discount
        criterion = {
            "discounted": f"discount {discount}",
            "discount-rate": f"discount rate {self.discount_rate}",
            "horizon": f"horizon {self.horizon}, discount {discount}",
            "soft": f"discount {discount}, temperature {self.temperature}",
        }.get(self.criterion, self.criterion)
        return (
            f"<Solution: {verdict}{self._n_states:,} states, {criterion}, {subject}, "
            f"{'gains' if self.criterion == 'average' else 'values'} within {self.error_bound:.2g}, "
            f"policy loses at most {self.policy_loss_bound:.2g}>"
        )
