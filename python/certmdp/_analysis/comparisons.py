"""Compares policies with the optimum."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from .. import _native
from .._convert import Floats
from .._counts import read_count
from .._criterion import read_criterion
from .._errors import ModelError
from .._model import MDP
from .._solution import Solution
from .inputs import (
    Policies,
    build_settings,
    name_quantities,
    prepend_solution,
    read_named_policies,
    read_start,
    read_terminal_values,
    unpack_source,
)
from .tables import Tabular, merge_columns


class Difference(NamedTuple):
    """A state in which a policy differs from the optimal one. `loss`, its contribution to the gap, is
    `visits` times the `cost` of one visit."""

    state: Any
    action: Any
    optimal_action: Any
    visits: float
    cost: float
    loss: float


@dataclass(frozen=True, eq=False, repr=False)
class Assessment:
    """One policy's performance. A gap is its loss relative to the optimum, for rewards and costs alike.

    Attributes:
        value: Its value from the initial distribution; under the average criterion, its gain.
        gap: Its gap from the initial distribution.
        smallest_gap: Its smallest gap in a state that is not terminal.
        largest_gap: Its largest gap.
        values: Its value in each state.
        error_bound: A bound on the error of `values`.
        visits: Its visits to each state: discounted, expected, or as stationary probabilities.
        totals: The reward or cost and each measure from `start`, accumulated under the criterion.
        period_totals: Their undiscounted sums over the first `periods` periods, if those were given.
    """

    value: float
    gap: float
    smallest_gap: float
    largest_gap: float
    values: Floats
    error_bound: float
    visits: Floats
    totals: dict[str, float]
    period_totals: dict[str, float] | None
    _mdp: MDP
    _differences: tuple[Any, Floats]

    @cached_property
    def differences(self) -> list[Difference]:
        """The states in which it differs from the optimal policy, the largest loss first."""
        states, actions = self._mdp.states, self._mdp.actions
        rows = zip(*(table.reshape(-1, 3).tolist() for table in self._differences), strict=True)
        return [Difference(states[k], actions[a], actions[best], *rest) for (k, a, best), rest in rows]

    def __repr__(self) -> str:
        return f"<Assessment: value {self.value:.7g}, gap {self.gap:.7g}>"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    """The result of `compare`. Index it by a policy's name, or by "optimal", for an `Assessment`.

    Attributes:
        optimum: The optimal solution, with its certificate.
        start: The initial distribution.
        assessments: By name, the optimal policy's first.
    """

    optimum: Solution
    start: Floats
    assessments: dict[str, Assessment]

    def __getitem__(self, name: str) -> Assessment:
        return self.assessments[name]

    def to_dict(self) -> dict[str, Any]:
        """A row for each policy, with its gaps and its measures: over `periods`, if those were given."""
        rows = self.assessments.values()
        gaps = {
            key: [getattr(row, key) for row in rows]
            for key in ("value", "gap", "smallest_gap", "largest_gap")
        }
        differing = {"states_that_differ": [len(row._differences[1]) // 3 for row in rows]}
        totals = [row.period_totals or row.totals for row in rows]
        measures = {name: [policy_totals[name] for policy_totals in totals] for name in list(totals[0])[1:]}
        return merge_columns({"policy": list(self.assessments)}, gaps, differing, measures)


def compare(
    source: MDP | Solution,
    policies: Policies | None = None,
    discount: float | None = None,
    *,
    interest: float | None = None,
    discount_rate: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    until: Any = None,
    reach: Any = None,
    minimize: bool | None = None,
    start: Any = None,
    periods: int | None = None,
    tolerance: float | None = None,
    threads: int | None = None,
) -> Comparison:
    """Solve the model, evaluate each policy exactly, and find where they differ.

    Args:
        source: A model; or a solution, which supplies its model, start, criterion and terminal values. The
            optimum is unconstrained, so a constrained solution is compared too, as "solution".
        policies: A dict from names to policies as `evaluate` takes them; or one policy, named "policy". By
            default, the solution's.
        start: A state, a dict of weights or an array of them. By default the model's initial distribution,
            or else the uniform one.
        periods: Also sum the reward and each measure over this many periods, undiscounted.

    The other keywords are those of `solve`.

    >>> result = certmdp.compare(certmdp.examples.drone(), {"eager": lambda state: "deliver"}, start="High")
    >>> round(result["eager"].gap, 3), result["eager"].differences[0][:3]
    (94.709, ('Low', 'deliver', 'charge'))
    """
    mdp, solution, start = unpack_source(source, start)
    if policies is None and solution is None:
        raise TypeError("give a model and policies, or a solution")
    mdp, criterion = read_criterion(
        mdp,
        discount,
        interest=interest,
        discount_rate=discount_rate,
        horizon=horizon,
        average=average,
        until=until,
        reach=reach,
        minimize=minimize,
        saved=None if solution is None else solution._result.criterion,
    )
    # Over a horizon the optimum changes by stage, and it is in the comparison anyway.
    is_optimum = policies is None and solution is not None and solution.horizon and not solution.evaluated
    native_policies = (
        {} if is_optimum else read_named_policies(mdp, solution if policies is None else policies)
    )
    if policies is not None and solution is not None and solution._is_constrained:
        native_policies = prepend_solution(mdp, solution, native_policies)
    if "optimal" in native_policies:
        raise ModelError('the name "optimal" is taken by the optimum, which is always compared; use another')
    optimum, distribution, results = _native.analysis.compare(
        mdp._model,
        list(native_policies.values()),
        (criterion, read_terminal_values(mdp, None, solution, criterion.horizon)),
        read_start(mdp, start),
        None if periods is None else read_count(periods, "periods"),
        build_settings(tolerance, threads),
    )
    assessments = {}
    for name, fields in zip(["optimal", *native_policies], results, strict=True):
        for key in ("totals", "period_totals"):
            fields[key] = fields[key] and name_quantities(mdp, fields[key])
        assessments[name] = Assessment(_mdp=mdp, _differences=fields.pop("differences"), **fields)
    return Comparison(Solution(optimum, mdp), distribution, assessments)
