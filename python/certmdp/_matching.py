"""Matches the states and actions of a solution to those of a model, by name."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from . import _native
from ._errors import ModelError
from ._model import MDP
from ._names import KeyIndex, format_key
from ._solution import Solution

_REMEDY = "To apply it by index, give its array `policy` or `values` instead"


def _has_same_labels(mdp: MDP, other: Any) -> bool:
    """A quick test for models from `with_rewards`, which avoids creating an object for each state."""
    if not isinstance(other, MDP) or other._keys is not mdp._keys or other.n_states != mdp.n_states:
        return False
    if other is mdp or all(mdp._keys):
        return True
    labels, other_labels = mdp._model.labels(), other._model.labels()
    if (
        labels["state_names"] != other_labels["state_names"]
        or labels["action_names"] != other_labels["action_names"]
    ):
        return False
    coordinates, other_coordinates = labels["coordinates"], other_labels["coordinates"]
    return (
        np.array_equal(coordinates[1], other_coordinates[1])
        if coordinates and other_coordinates
        else coordinates is other_coordinates
    )


def _find_index(names: KeyIndex, key: Hashable) -> int:
    """Unlike `KeyIndex.get_index`, this never takes an integer key for an index."""
    index = names._indices.get(key)
    if index is None and (index := names._aliases.get(format_key(key))) is None:
        raise ModelError(
            f"this solution is of another model: it has the {names.noun} {format_key(key)}, which this model "
            f"lacks; {names._format_hint(key)}. {_REMEDY}"
        )
    return index


def _has_same_fingerprint(mdp: MDP, solution: Solution) -> bool:
    source = solution._source
    fingerprint = source[1] if isinstance(source, tuple) else _native.compute_fingerprint(source._model)
    return fingerprint == _native.compute_fingerprint(mdp._model)


def match_states(mdp: MDP, solution: Solution) -> list[int] | None:
    """The model's index for each of a solution's states; None if they are in the same order."""
    if _has_same_labels(mdp, solution._source):
        return None
    model_index, keys = mdp._index.states, solution._index.states.keys
    if len(keys) != mdp.n_states:
        raise ModelError(
            f"this solution is of another model: it has {len(keys)} states, and this model has {mdp.n_states}"
        )
    if keys == model_index.keys:
        return None
    try:
        indices = [_find_index(model_index, key) for key in keys]
    except ModelError:
        # Some formats store no state names. Equal rows and rewards then prove that the order is the same.
        is_unnamed = isinstance(keys, range) or isinstance(model_index.keys, range)
        if is_unnamed and _has_same_fingerprint(mdp, solution):
            return None
        raise
    if len(set(indices)) < len(indices):
        raise ModelError(f"two states of this solution match the same state of the model. {_REMEDY}")
    return None if indices == list(range(len(indices))) else indices


def match_actions(mdp: MDP, solution: Solution) -> dict[int, int] | None:
    """The model's index for each action that a solution uses; None if no index changes."""
    if _has_same_labels(mdp, solution._source):
        return None
    model_index, keys = mdp._index.actions, solution._index.actions.keys
    if keys == model_index.keys:
        return None
    # Only these count, since a table omits the actions that are available nowhere.
    has_choices = solution._is_constrained or not isinstance(solution._source, tuple)
    choices = solution._choices if has_choices else None
    used = solution.policy if choices is None else choices[1]
    indices = {index: _find_index(model_index, keys[index]) for index in np.unique(used[used >= 0]).tolist()}
    return indices if any(old != new for old, new in indices.items()) else None
