"""Solving a model."""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Literal, TypeAlias

from . import _native
from ._arguments import Policy, Values, read_actions, read_state_values
from ._checkpoints import with_checkpoint
from ._convert import normalize_limit
from ._keywords import read_keyword
from ._problem import Models, ProgressOption, read_problem
from ._solution import Solution

Method: TypeAlias = Literal[
    "auto",
    "value-iteration",
    "relaxed-value-iteration",
    "gauss-seidel",
    "asynchronous",
    "q-value-iteration",
    "policy-iteration",
    "simple-policy-iteration",
    "modified-policy-iteration",
    "linear-program",
]
Evaluator: TypeAlias = Literal["auto", "sweeps", "krylov", "dense-lu", "sparse-lu"]
StoppingRule: TypeAlias = Literal["residual", "value-error", "policy-loss", "span"]


def solve(
    mdp: Models,
    discount: float | None = None,
    *,
    interest: float | None = None,
    discount_rate: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    until: Any = None,
    reach: Any = None,
    minimize: bool | None = None,
    temperature: float | None = None,
    terminal_values: Values | None = None,
    first_stage_only: bool = False,
    at_most: Mapping[str, float] | None = None,
    at_least: Mapping[str, float] | None = None,
    start: Any = None,
    occupancy: bool = False,
    tolerance: float | None = None,
    relative_tolerance: float | None = None,
    method: Method = "auto",
    evaluator: Evaluator = "auto",
    stopping_rule: StoppingRule | None = None,
    threshold: float | None = None,
    max_iterations: int | None = None,
    time_limit: float | None = None,
    checkpoint: str | PathLike[str] | None = None,
    checkpoint_every: float | None = None,
    threads: int | None = None,
    portable: bool = False,
    initial_values: Values | None = None,
    initial_policy: Policy | None = None,
    relaxation: float | None = None,
    order: Iterable[Any] | None = None,
    sweeps: int | Iterable[int] | None = None,
    keep_iterates: bool = False,
    progress: ProgressOption = False,
) -> Solution:
    """Find the optimal values and an optimal policy, with bounds on the error of both.

    Other Python threads run meanwhile. Ctrl-C raises `KeyboardInterrupt`, with the best `.solution` so far.

    Args:
        mdp: The model; or a list with one for each stage of a finite horizon.
        discount: The discount factor, from 0 to 1; 1 gives the total. By default, the model's own.
        interest: An interest rate per period, in place of `discount`: 0.04 means the discount 1 / 1.04.
        discount_rate: In continuous time, a reward at time `t` counts `exp(-discount_rate * t)` times.
        horizon: Count only this many periods. The discount is then 1, unless one is given or stored.
        average: Count the reward per period, or per unit of time, in the long run.
        until: Stop in these states, with the value 0: a set's name, a state, a list of those, a mask or a
            predicate. At discount 1, only policies that reach them for certain count.
        reach: Find the highest probability of reaching these states, given as for `until`.
        minimize: With `reach`, find the lowest.
        temperature: Solve the soft Bellman equation, whose policy is a logit at this temperature.
        terminal_values: With a horizon, each state's value after the last stage; by default 0.
        first_stage_only: With a horizon, keep only stage 0, so that memory does not grow with it.
        at_most: Upper bounds on the expected discounted totals of measures. The policy may randomize.
        at_least: Lower bounds on the same.
        start: The initial distribution, in place of the model's: a state, or a probability for each.
            `start_value`, constraints, occupancies and analyses of the solution use it.
        occupancy: Also give `Solution.occupancy`.
        tolerance: Bounds the error of the values and the policy's loss. By default, the smaller of 1e-6 and
            1e-8 of the largest value, or as near to that as floating point allows.
        relative_tolerance: The same bound, as a fraction of the largest value.
        method: The algorithm. The default needs no tuning, and `Solution.reason` says what it did.
        evaluator: How "auto" and the two kinds of exact policy iteration evaluate a policy.
        stopping_rule: A textbook test on the last change of the values, in place of a tolerance.
        threshold: The epsilon of `stopping_rule`.
        max_iterations: Stop after this many iterations.
        time_limit: Stop after this many seconds.
        checkpoint: Save a discounted solve to this file as it goes, and resume from the file if it exists.
        checkpoint_every: The seconds between two checkpoints; by default 300.
        threads: The maximum number of threads; by default, one for each core. Results do not depend on it.
        portable: Use no vector instructions beyond the baseline of the platform.
        initial_values: A warm start: values, or an earlier `Solution`.
        initial_policy: A warm start: a policy as for `evaluate`, but not a randomized one.
        relaxation: For "relaxed-value-iteration": each step is divided by this number, at least 1.
        order: For "asynchronous": the states of one sweep. Each must occur, and may recur.
        sweeps: For "modified-policy-iteration": the sweeps in a round, or a list whose last entry repeats.
        keep_iterates: Keep every iterate in `Solution.iterates`.
        progress: True shows a bar. A function is called with a `Progress` after every iteration.

    Raises:
        ConvergenceError: The tolerance was not reached. The error holds the best `.solution` so far.
        InfeasibleError: The constraints cannot be met.
        ModelError: The input is invalid.

    >>> solution = certmdp.solve(certmdp.examples.drone(), discount=0.9, tolerance=1e-9)
    >>> solution.action("Low"), round(solution.value("Low"), 6), solution.error_bound <= 1e-9
    ('charge', 61.016949, True)
    """
    problem = read_problem(
        mdp,
        discount,
        interest=interest,
        discount_rate=discount_rate,
        horizon=horizon,
        average=average,
        until=until,
        reach=reach,
        minimize=minimize,
        temperature=temperature,
        terminal_values=terminal_values,
        first_stage_only=first_stage_only,
        at_most=at_most,
        at_least=at_least,
        occupancy=occupancy,
        start=start,
    )
    mdp = problem.mdp
    settings = _native.Settings(
        evaluator,
        tolerance,
        relative_tolerance,
        normalize_limit(max_iterations),
        time_limit,
        threads,
        portable,
        read_keyword("initial_values", initial_values, lambda value: read_state_values(mdp, value)),
        keep_iterates,
        read_keyword("initial_policy", initial_policy, lambda value: read_actions(mdp, value)),
        method,
        stopping_rule,
        threshold,
        relaxation,
        read_keyword("order", order, lambda value: mdp._index.states.get_indices(value)),
        sweeps,
    )
    if checkpoint is not None or checkpoint_every is not None:
        settings = with_checkpoint(settings, problem, checkpoint, checkpoint_every)
    return problem.run(_native.solve, progress, settings)
