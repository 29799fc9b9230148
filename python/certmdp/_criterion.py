"""Reads the keywords that select the criterion. The core resolves their defaults and conflicts."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from . import _native
from ._errors import ModelError
from ._keywords import read_keyword
from ._model import MDP
from ._state_sets import read_state_set


def get_native_model(mdp: MDP) -> _native.Model:
    if isinstance(mdp, MDP):
        return mdp._model
    raise TypeError(f"expected an MDP, not a {type(mdp).__name__}; build one with MDP.from_arrays or load")


def read_criterion(
    mdp: MDP, discount: float | None = None, *, saved: _native.Criterion | None = None, **keywords: Any
) -> tuple[MDP, _native.Criterion]:
    """Return the model with the targets applied, and the criterion.

    `keywords` are those of `solve`. Their defaults come from `saved`, a solution's criterion, and then from
    the model.
    """
    model = get_native_model(mdp)
    index_targets(mdp, keywords)
    keywords["discount"] = discount
    problem = _native.Problem(model, None, keywords, saved, None, None)
    return wrap_resolved(mdp, problem.models[0]), problem.criterion


def index_targets(mdp: MDP, keywords: dict[str, Any]) -> None:
    """Replace the states of `until` and `reach` in `keywords` by their indices."""
    for name in ("until", "reach"):
        if keywords.get(name) is not None:
            keywords[name] = read_keyword(name, keywords[name], partial(read_states, mdp, name=name))


def wrap_resolved(mdp: MDP, model: _native.Model, has_new_start: bool = False) -> MDP:
    """Return `model`, a resolved copy of `mdp`, with the user's keys; or `mdp` itself if nothing changed."""
    if not has_new_start and _native.get_targets(model) == _native.get_targets(mdp._model):
        return mdp
    return MDP(model, mdp._keys, mdp._files)


def read_states(mdp: MDP, selector: Any, name: str) -> list[int]:
    """A set's name, a state, a collection of those, a mask over the states, or a predicate."""
    names, sets = mdp._index.states, dict(mdp._index.labels["sets"])
    if callable(selector):
        return [index for index, state in enumerate(names.keys) if selector(state)]
    if isinstance(selector, tuple):  # a state itself, if there is such a state
        try:
            return [names.get_index(selector)]
        except ModelError:
            pass

    def find_states(entry: Any) -> list[int]:
        try:
            return sets[entry] if isinstance(entry, str) and entry in sets else [names.get_index(entry)]
        except ModelError as error:
            raise ModelError(f"{error}; the sets are {', '.join(sets)}" if sets else str(error)) from None

    if isinstance(selector, Iterable) and not isinstance(selector, str):
        return read_state_set(selector, names, name, find_states)
    return list(find_states(selector))


def apply_targets(mdp: MDP, targets: list[int] | None) -> MDP:
    """The model in which these states are terminal targets."""
    if targets is None or targets == _native.get_targets(mdp._model):
        return mdp
    return MDP(_native.with_targets(mdp._model, targets), mdp._keys, mdp._files)


def with_initial_distribution(mdp: MDP, start: list[tuple[int, float]]) -> MDP:
    """The model with this initial distribution."""
    return MDP(_native.with_start(mdp._model, start), mdp._keys, mdp._files)


def with_cemetery(mdp: MDP, discount: float | None = None, *, interest: float | None = None) -> MDP:
    """The model whose total reward is this one's discounted reward.

    Each period it moves to a new last state, the cemetery, with probability `1 - discount`.

    >>> extended = certmdp.with_cemetery(certmdp.examples.drone(), 0.9)
    >>> extended.states, extended.discount
    (('High', 'Low', 'cemetery'), 1.0)
    """
    _, criterion = read_criterion(mdp, discount, interest=interest)
    model = _native.with_cemetery(mdp._model, criterion.discount)
    states, actions = mdp._keys
    return MDP(model, (states and (*states, MDP(model).states[-1]), actions), mdp._files)
