"""Evaluating a given policy."""

from typing import Any, overload

import numpy as np

from . import _native
from ._arguments import (
    Policy,
    Randomized,
    Values,
    get_stage_policies,
    read_policy,
    read_state_values,
    split_frame_by_stage,
)
from ._columns import Columns, Evaluation, read_columns
from ._convert import Actions, normalize_limit
from ._errors import ModelError, SettingsError
from ._keywords import read_flag, read_keyword
from ._problem import Models, Problem, ProgressOption, read_problem, run_with_progress
from ._solution import Solution
from ._solve import Evaluator


@overload
def evaluate(
    mdp: Models, policy: Policy, discount: float | None = None, *, rewards: None = None, **keywords: Any
) -> Solution: ...
@overload
def evaluate(
    mdp: Models, policy: Policy, discount: float | None = None, *, rewards: Columns, **keywords: Any
) -> Evaluation: ...
def evaluate(  # type: ignore[misc]  # the overloads abbreviate these keywords as **keywords
    mdp: Models,
    policy: Policy,
    discount: float | None = None,
    *,
    interest: float | None = None,
    discount_rate: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    until: Any = None,
    reach: Any = None,
    minimize: bool | None = None,
    terminal_values: Values | None = None,
    first_stage_only: bool = False,
    by_stage: bool | None = None,
    rewards: Columns | None = None,
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    evaluator: Evaluator = "auto",
    max_iterations: int | None = None,
    time_limit: float | None = None,
    threads: int | None = None,
    portable: bool = False,
    initial_values: Values | None = None,
    keep_iterates: bool = False,
    progress: ProgressOption = False,
) -> Solution | Evaluation:
    """Find the values of a given policy. `lower`, `upper` and `error_bound` are about those values.

    The policy is an array of action indices; a list of action names; a dict or a function from states to
    actions; or a `Solution`. A randomized one is an array of probabilities by state and action, or gives a
    dict of probabilities in place of an action. The other keywords are those of `solve`.

    Args:
        by_stage: Under a finite horizon, `policy` holds a policy for each stage. This is inferred for a
            `Solution`, a frame with the column `stage`, and an integer array by stage and state.
        rewards: Several rewards in place of the model's, which gives an `Evaluation`: names of measures; an
            array by pair, or by state and action, with one more axis; or a dict of such arrays without it.

    >>> drone = certmdp.examples.drone()
    >>> certmdp.evaluate(drone, ["deliver", "deliver"]).values.round(3)
    array([-25.217, -60.   ])
    >>> coin = {"High": {"deliver": 0.5, "charge": 0.5}, "Low": "charge"}
    >>> round(certmdp.evaluate(drone, coin).value("High"), 3)
    41.0
    """
    problem = read_problem(
        mdp,
        discount,
        terminal_values=terminal_values,
        first_stage_only=first_stage_only,
        interest=interest,
        discount_rate=discount_rate,
        horizon=horizon,
        average=average,
        until=until,
        reach=reach,
        minimize=minimize,
    )
    settings = _native.Settings(
        evaluator,
        tolerance,
        relative_tolerance,
        normalize_limit(max_iterations),
        time_limit,
        threads,
        portable,
        read_keyword("initial_values", initial_values, lambda value: read_state_values(problem.mdp, value)),
        keep_iterates,
    )
    policies = _read_policies(problem, policy, read_flag("by_stage", by_stage))
    if rewards is None:
        return problem.run(_native.evaluate, progress, policies, settings)
    if len(policies) > 1 or len(problem.models) > 1 or terminal_values is not None:
        raise SettingsError(
            "rewards= takes one model, one policy for all stages, and no terminal values",
            kind="incompatible",
            parameters=["rewards"],
        )
    named_columns = read_keyword("rewards", rewards, lambda value: read_columns(problem.mdp, value))
    assert named_columns is not None
    names, columns = named_columns
    arguments = problem.mdp._model, problem.criterion, policies[0], columns, settings
    results = run_with_progress(_native.evaluate_columns, progress, *arguments)
    return Evaluation.of(names, [problem.build_solution(*result) for result in results])


def _read_policies(problem: Problem, argument: Any, by_stage: bool | None) -> list[Actions | Randomized]:
    mdp, stages = problem.mdp, problem.criterion.horizon
    if stages is None:
        if by_stage:
            raise SettingsError(
                "by_stage= requires horizon=", kind="incompatible", parameters=["by_stage", "horizon"]
            )
        return [read_policy(mdp, argument)]
    if isinstance(argument, Solution):
        return get_stage_policies(mdp, argument)
    if by_stage is not False and (frames := split_frame_by_stage(argument)):
        argument, by_stage = frames, True
    elif by_stage and hasattr(argument, "iterrows"):
        raise ModelError("a frame with a policy for each stage needs the columns stage, state and action")
    if by_stage is None and isinstance(argument, np.ndarray):
        by_stage = argument.ndim == 3 or (
            argument.dtype.kind in "iu" and argument.shape == (stages, mdp.n_states)
        )
        could_be_probabilities = (
            argument.shape == (mdp.n_states, mdp.n_actions) and (argument.sum(axis=1) == 1).all()
        )
        if by_stage and could_be_probabilities:
            raise ModelError(
                "this policy could hold actions by stage or probabilities by state; give by_stage="
            )
    if not by_stage:
        return [read_policy(mdp, argument)]
    models = problem.models
    return [read_policy(models[min(stage, len(models) - 1)], policy) for stage, policy in enumerate(argument)]
