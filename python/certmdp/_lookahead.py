"""One-step lookahead from any values. The criterion is as in `solve`, and by default a solution's."""

from typing import Any

import numpy as np

from . import _native
from ._arguments import Values, read_values
from ._convert import Actions, Floats
from ._errors import SettingsError
from ._model import MDP
from ._problem import read_problem
from ._solution import Solution, build_score_table


def _read_arguments(
    mdp: MDP, values: Values, discount: float | None, **keywords: Any
) -> tuple[MDP, Floats, _native.Criterion]:
    solution = values if isinstance(values, Solution) else None
    if solution is not None and solution.criterion in ("horizon", "average"):
        raise SettingsError("this solution's values alone do not give its lookahead; use its own q_values")
    problem = read_problem(mdp, discount, saved=solution, **keywords)
    return problem.mdp, read_values(problem.mdp, values), problem.criterion


def _compute_scores(
    is_q_values: bool, per_pair: bool, mdp: MDP, values: Floats, criterion: _native.Criterion
) -> Floats:
    scores = (_native.compute_q_values if is_q_values else _native.compute_advantages)(
        mdp._model, values, criterion
    )
    if per_pair:
        return scores
    terminal_entries = values if is_q_values else np.zeros(1)
    return build_score_table(
        mdp, criterion.name, criterion.minimize, scores, terminal_entries, "give per_pair=True"
    )


def q_values(
    mdp: MDP,
    values: Values,
    discount: float | None = None,
    *,
    interest: float | None = None,
    discount_rate: float | None = None,
    until: Any = None,
    per_pair: bool = False,
) -> Floats:
    """Each action's reward plus the discounted expected next value, by state and action.

    An unavailable action has the worst value, ±inf. A terminal state's row is 0. With `per_pair` there is one
    entry for each pair instead, in the order of `mdp.pair_states`.

    >>> certmdp.q_values(certmdp.examples.drone(), [10, 0], discount=0.9).round(2).tolist()
    [[15.4, 9.0], [-6.0, 7.2]]
    """
    return _compute_scores(
        True,
        per_pair,
        *_read_arguments(mdp, values, discount, interest=interest, discount_rate=discount_rate, until=until),
    )


def advantages(
    mdp: MDP,
    values: Values,
    discount: float | None = None,
    *,
    interest: float | None = None,
    discount_rate: float | None = None,
    until: Any = None,
    per_pair: bool = False,
) -> Floats:
    """Each Q-value minus the best one of its state, in the shapes of `q_values`.

    >>> certmdp.advantages(certmdp.examples.drone(), [10, 0], discount=0.9).round(2).tolist()
    [[0.0, -6.4], [-13.2, 0.0]]
    """
    return _compute_scores(
        False,
        per_pair,
        *_read_arguments(mdp, values, discount, interest=interest, discount_rate=discount_rate, until=until),
    )


def greedy_policy(
    mdp: MDP,
    values: Values,
    discount: float | None = None,
    *,
    interest: float | None = None,
    discount_rate: float | None = None,
    until: Any = None,
) -> Actions:
    """The index of the action with the best Q-value in each state; -1 in a terminal one.

    >>> certmdp.greedy_policy(certmdp.examples.drone(), [10, 0], discount=0.9).tolist()
    [0, 1]
    """
    mdp, value_array, criterion = _read_arguments(
        mdp, values, discount, interest=interest, discount_rate=discount_rate, until=until
    )
    return _native.compute_greedy_policy(mdp._model, value_array, criterion)
