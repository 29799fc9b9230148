"""Verifies a solution, from certmdp or from any other tool."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from . import _native
from ._arguments import Policy, Values, match_indices, permute_to_model, read_actions, read_values
from ._convert import Actions, Floats
from ._errors import ModelError, SettingsError
from ._problem import Models, read_problem
from ._solution import Solution


@dataclass(frozen=True, eq=False)
class Verdict:
    """What `verify` could prove. It is true only if bounds were claimed and all of them hold."""

    confirmed: bool | None
    """Whether every claim is proven; None if nothing was claimed."""
    error_bound: float
    """The values are at most this far from the optimal ones."""
    policy_loss_bound: float
    """`policy` loses at most this much in any state."""
    residual: float
    """The Bellman residual: the largest change of a value in one more backup."""
    unsupported: list[str]
    """A sentence for each kind of claim that is not proven."""
    lower: Floats = field(repr=False)
    """Lower bounds on the optimal values."""
    upper: Floats = field(repr=False)
    """Upper bounds on the optimal values."""
    policy: Actions = field(repr=False)
    """The given policy, or else the greedy one."""

    def __bool__(self) -> bool:
        return bool(self.confirmed)


def verify(
    mdp: Models,
    values: Values,
    policy: Policy | None = None,
    *,
    discount: float | None = None,
    interest: float | None = None,
    discount_rate: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    until: Any = None,
    reach: Any = None,
    minimize: bool | None = None,
    temperature: float | None = None,
    terminal_values: Values | None = None,
    tolerance: float | None = None,
) -> Verdict:
    """Derive bounds for a solution, with a small checker that shares no kernel with the solvers.

    The keywords that set the criterion are those of `solve`, and by default the solution's. Bare values are
    the gains under the average reward, and those of the first stage under a finite horizon.

    Args:
        mdp: The model, or one for each stage.
        values: A `Solution`, whose bounds and other fields are the claims to check, or values from anywhere.
        policy: A policy to check with the values. By default, the solution's or the greedy one.
        tolerance: Claims that the error of the values and the policy's loss are at most this.

    >>> drone = certmdp.examples.drone()
    >>> certmdp.verify(drone, certmdp.solve(drone)).confirmed
    True
    >>> [certmdp.verify(drone, [69.49, 61.02], tolerance=claim).confirmed for claim in (0.1, 1e-6)]
    [True, False]
    """
    if tolerance is not None and not (isinstance(tolerance, Real) and float(tolerance) >= 0):
        raise SettingsError(
            f"tolerance= must be a number, at least 0, not {tolerance!r}", parameters=["tolerance"]
        )
    solution = values if isinstance(values, Solution) else None
    problem = read_problem(
        mdp,
        discount,
        saved=solution,
        terminal_values=terminal_values,
        interest=interest,
        discount_rate=discount_rate,
        horizon=horizon,
        average=average,
        until=until,
        reach=reach,
        minimize=minimize,
        temperature=temperature,
    )
    mdp, candidate = problem.mdp, None
    if solution is not None and policy is None:
        if not any(match_indices(mdp, solution)):
            candidate = solution._result
        elif solution._is_constrained:
            raise ModelError(
                "this solution's states or actions are in another order; check it with its own model"
            )
        elif not (solution.evaluated or solution.horizon or solution.temperature):
            # Its certificate is in the other model's order, so only its values and policy are checked.
            policy = solution
    if solution is not None and solution.criterion == "average":
        values = permute_to_model(mdp, solution, solution.gain)
    has_claims = candidate is not None and (
        not candidate.evaluated or (solution is not None and solution._is_constrained)
    )
    checked = candidate or (read_values(mdp, values), None if policy is None else read_actions(mdp, policy))
    fields = _native.verify(problem.native, checked, tolerance)
    return Verdict(not fields["unsupported"] if has_claims or tolerance is not None else None, **fields)
