"""Reads the policies, initial distributions and terminal values that the analyses take."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from .. import _native
from .._arguments import (
    Policy,
    Randomized,
    get_native_model,
    get_stage_policies,
    read_policy,
    read_state_values,
    split_frame_by_stage,
)
from .._convert import Actions, Floats
from .._criterion import read_criterion
from .._errors import ModelError, SettingsError
from .._initial_distribution import read_initial_weights
from .._keywords import read_keyword
from .._matching import match_states
from .._model import MDP
from .._solution import Solution

# The last form holds the actions of every stage.
NativePolicy: TypeAlias = Actions | Randomized | tuple[Actions]
Policies: TypeAlias = Policy | Mapping[str, Policy]


def priority(mdp: MDP, actions: Iterable[Any]) -> Actions:
    """The policy that takes the first of these actions that is available, as an array of action indices.

    >>> certmdp.priority(certmdp.examples.inventory(capacity=3), [2, 1, 0]).tolist()
    [2, 2, 1, 0]
    """
    return _native.analysis.build_priority_policy(
        get_native_model(mdp), mdp._index.actions.get_indices(actions)
    )


def unpack_source(source: MDP | Solution, start: Any) -> tuple[MDP, Solution | None, Any]:
    """Return the model, the solution if `source` is one, and `start`, which defaults to the solution's."""
    if not isinstance(source, Solution):
        return source, None, start
    if source._later_models:
        raise SettingsError(
            "this requires one model for all periods, and the solution has one for each stage"
        )
    if start is None and source._is_constrained:
        states, weights = zip(*source._detail["start"], strict=True)
        start = np.bincount(states, weights, source.mdp.n_states)
    return source.mdp, source, start


def read_period_discount(
    mdp: MDP, discount: float | None, interest: float | None, until: Any
) -> tuple[MDP, float]:
    """Return the model with `until` applied, and the discount factor: by default the model's, or else 1."""
    if discount is None and interest is None and get_native_model(mdp).discount is None:
        discount = 1
    mdp, criterion = read_criterion(mdp, discount, interest=interest, until=until)
    return mdp, criterion.discount


def read_native_policy(mdp: MDP, policy: Any) -> NativePolicy:
    if isinstance(policy, Solution) and policy.horizon is not None:
        stages = np.array(get_stage_policies(mdp, policy), np.int32)
        if stages.shape[1] != mdp.n_states:
            raise ModelError(f"there are {stages.shape[1]} actions in the policy for {mdp.n_states} states")
        return (stages.ravel(),)
    is_table = isinstance(policy, np.ndarray) and policy.dtype.kind in "iu" and policy.ndim == 2
    stage_policies = (
        list(policy) if is_table and policy.shape[1] == mdp.n_states else split_frame_by_stage(policy)
    )
    if not stage_policies or (is_table and policy.shape == (mdp.n_states, mdp.n_actions)):
        return read_policy(mdp, policy)
    native_policies = [read_policy(mdp, stage) for stage in stage_policies]
    if any(isinstance(native_policy, tuple) for native_policy in native_policies):
        raise ModelError(
            "a policy that changes by stage must give one action for each state, or be evaluated"
        )
    return (np.concatenate(native_policies),)


def read_terminal_values(
    mdp: MDP, terminal_values: Any, solution: Solution | None, periods: int | None, policies: Any = None
) -> Floats | None:
    """Return the given terminal values; or else those of a solution whose horizon is `periods`.

    That is `solution` or, without it, the solutions in `policies`, which must agree.
    """
    if terminal_values is not None:
        return read_keyword("terminal_values", terminal_values, lambda value: read_state_values(mdp, value))
    candidates = policies.values() if isinstance(policies, Mapping) else [policies]
    found = []
    for source in candidates if solution is None else [solution]:
        if isinstance(source, Solution) and source.horizon is not None and source.horizon == periods:
            values = np.empty(mdp.n_states)
            values[match_states(mdp, source) or slice(None)] = source.terminal_values
            # The caller's `until` may have added terminal states.
            values[mdp._model.terminals()] = 0
            found.append(values)
    if any(not np.array_equal(values, found[0]) for values in found):
        raise SettingsError("the solutions have different terminal values; give terminal_values=")
    return found[0] if found else None


def read_named_policies(mdp: MDP, policies: Any) -> dict[str, NativePolicy]:
    """A dict is one policy if its keys are all states. Otherwise they are the names of policies."""
    if not isinstance(policies, Mapping) or (policies and all(_is_state(mdp, key) for key in policies)):
        return {"policy": read_native_policy(mdp, policies)}
    native_policies = {}
    for name, policy in policies.items():
        try:
            if isinstance(policy, str | Real):
                mdp.state_number(name)
                raise ModelError("some keys of this policy are not states")
            native_policies[name] = read_native_policy(mdp, policy)
        except ModelError as error:
            error.add_note(f"in the policy {name!r}")
            raise
    return native_policies


def prepend_solution(
    mdp: MDP, solution: Solution, native_policies: dict[str, NativePolicy]
) -> dict[str, NativePolicy]:
    if "solution" in native_policies:
        raise ModelError('the name "solution" is taken by the first argument; use another')
    return {"solution": read_native_policy(mdp, solution)} | native_policies


def _is_state(mdp: MDP, key: Any) -> bool:
    try:
        mdp.state_number(key)
    except ModelError:
        return False
    return True


def read_start(mdp: MDP, start: Any) -> Floats | None:
    """A weight for each state, from any form of `start`."""
    return read_keyword("start", start, lambda value: read_initial_weights(value, mdp._index.states))


def build_settings(tolerance: float | None = None, threads: int | None = None) -> _native.Settings:
    return _native.Settings("auto", tolerance, None, None, None, threads, False, None, False)


def get_estimated_criterion(solution: Solution | None, discount: float) -> _native.Criterion | None:
    """The solution's criterion, unless another discount makes a total of its probabilities meaningless."""
    if solution is None or (solution.criterion == "reach" and discount != 1):
        return None
    return solution._result.criterion


def name_quantities(
    mdp: MDP, entries: Iterable[Any], criterion: _native.Criterion | None = None
) -> dict[str, Any]:
    """Name the entries of one of the core's lists: the reward or cost, then each measure.

    The value quantity of `criterion`, if it has one, is last in the list and first in the dict.
    """
    names = _native.analysis.list_quantities(mdp._model, criterion)
    measure_count = len(_native.analysis.list_quantities(mdp._model, None)) - 1
    # A measure may itself have one of the built-in names.
    for index in (0, *range(1 + measure_count, len(names))):
        while names.count(names[index]) > 1:
            names[index] += "_"
    items = list(zip(names, entries, strict=True))
    return dict(items[1 + measure_count :] + items[: 1 + measure_count])
