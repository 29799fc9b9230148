"""Reads the discount factor, value and policy arguments of the functions on a model."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._convert import Actions, Floats, is_keyed, to_float_array, to_float_vector, to_integer_vector
from ._criterion import get_native_model as get_native_model
from ._criterion import read_criterion
from ._errors import ModelError
from ._gymnasium import END_STATE
from ._matching import match_actions, match_states
from ._model import MDP
from ._names import check_order, format_key
from ._solution import Solution

Values: TypeAlias = ArrayLike | Mapping[Any, float] | Solution
Policy: TypeAlias = ArrayLike | Mapping[Any, Any] | Callable[[Any], Any] | Solution
# States, actions and their probabilities.
Randomized: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int64], Floats]


def read_discount(mdp: MDP, discount: float | None, interest: float | None) -> float:
    return read_criterion(mdp, discount, interest=interest)[1].discount


def _list_by_state(mdp: MDP, source: Any, name: str, terminal_entry: Any) -> list[Any]:
    """The entries of a mapping or a function over the user's states. Terminal states need none."""
    terminals = set(mdp._model.terminals())
    if callable(source):
        return [terminal_entry if k in terminals else source(state) for k, state in enumerate(mdp.states)]
    entries: dict[int, Any] = {}
    for state, entry in source.items():
        if (index := mdp.state_number(state)) in entries:
            raise ModelError(f"state {format_key(mdp.states[index])}: it is in {name} twice", index)
        entries[index] = entry
    entries = dict.fromkeys(terminals, terminal_entry) | entries
    for index, state in enumerate(mdp.states):
        if index not in entries:
            raise ModelError(f"state {format_key(state)}: it is missing from {name}", index)
    return [entries[index] for index in range(mdp.n_states)]


def match_indices(mdp: MDP, solution: Solution) -> tuple[list[int] | None, dict[int, int] | None]:
    """The model's indices for a solution's states and actions, where they differ."""
    return match_states(mdp, solution), match_actions(mdp, solution)


def permute_to_model(mdp: MDP, solution: Solution, entries: NDArray[Any]) -> NDArray[Any]:
    """Permute the last axis of one of the solution's arrays to the model's order of states."""
    states = match_states(mdp, solution)
    return entries if states is None else entries[..., np.argsort(states)]


def get_stage_policies(mdp: MDP, solution: Solution) -> list[Actions | Randomized]:
    """A solution's policy for each stage that it keeps; only one unless the horizon is finite."""
    if solution.evaluated and not solution._is_constrained:
        raise ModelError("an evaluation keeps only the most probable actions; give the evaluated policy")
    states, actions = match_indices(mdp, solution)

    def map_actions(indices: NDArray[Any]) -> NDArray[Any]:
        if actions is None:
            return indices
        return np.array([actions.get(action, -1) for action in indices.tolist()], indices.dtype)

    if solution._choices is None:
        return [
            map_actions(stage) for stage in np.atleast_2d(permute_to_model(mdp, solution, solution.policy))
        ]
    state_indices, action_indices, probabilities = solution._choices
    return [
        (
            state_indices if states is None else np.array(states, np.int64)[state_indices],
            map_actions(action_indices),
            probabilities,
        )
    ]


def _append_end_row(mdp: MDP, entries: NDArray[Any], fill: float) -> NDArray[Any]:
    """An agent's tables have no row for the state that `from_gymnasium` adds."""
    last = mdp.n_states - 1
    if entries.shape[:1] != (last,) or last not in mdp._model.terminals() or mdp.states[last] != END_STATE:
        return entries
    return np.concatenate([entries, np.full((1, *entries.shape[1:]), fill, entries.dtype)])


def read_values(mdp: MDP, argument: Any) -> Floats:
    if isinstance(argument, Solution):
        return permute_to_model(mdp, argument, argument._result.values)
    entries = _list_by_state(mdp, argument, "the values", 0.0) if is_keyed(argument) else argument
    return _append_end_row(mdp, to_float_vector(entries, "the values"), 0)


def read_state_values(mdp: MDP, argument: Any) -> Floats:
    """Like `read_values`, and checks that there is one value for each state."""
    values = read_values(mdp, argument)
    if len(values) != mdp.n_states:
        raise ModelError(f"there are {len(values)} values for {mdp.n_states} states; give one for each")
    return values


def read_policy(mdp: MDP, argument: Any) -> Actions | Randomized:
    """A numeric array holds action indices. Every other form holds the user's keys."""
    if isinstance(argument, Solution):
        first, *later = get_stage_policies(mdp, argument)
        if any(not np.array_equal(first, other) for other in later):
            raise ModelError("this solution's policy changes by stage; give one stage's, as policy[0]")
        return first
    if hasattr(argument, "iterrows"):
        argument = _convert_policy_frame(argument)
    if callable(argument) or is_keyed(argument):
        return _index_policy(mdp, _list_by_state(mdp, argument, "the policy", None))
    entries = argument
    if hasattr(argument, "__array__") and np.asarray(argument).dtype.kind in "OUT":
        entries = np.asarray(argument).tolist()
    if isinstance(entries, list | tuple):
        if not all(isinstance(entry, Real | list | np.ndarray) for entry in entries):
            return _index_policy(mdp, entries)
        if mdp._index.actions.has_integer_keys and all(isinstance(entry, Real) for entry in entries):
            raise ModelError(
                "this model's actions are integers other than their indices, so a list could mean either; "
                "give a dict from states to actions, or a NumPy array of action indices"
            )
    table = to_float_array(argument, "the policy")
    if table.ndim != 2:
        indices = _append_end_row(mdp, to_integer_vector(table, "the policy"), -1)
        _check_length(mdp, indices)
        for state in ((indices < -1) | (indices >= mdp.n_actions)).nonzero()[0][:1].tolist():
            message = (
                f"the policy gives action {indices[state]}, but actions are numbered 0 to {mdp.n_actions - 1}"
            )
            raise ModelError(f"state {format_key(mdp.states[state])}: {message}", state)
        return indices.astype(np.int32)
    table = _append_end_row(mdp, table, 0)
    if table.shape != (mdp.n_states, mdp.n_actions):
        raise ModelError(
            f"a randomized policy has the shape {(mdp.n_states, mdp.n_actions)}, not {table.shape}"
        )
    check_order(argument, "the policy", None, mdp._index.actions)
    rows, columns = table.nonzero()
    return rows.astype(np.int64), columns.astype(np.int64), table[rows, columns]


def split_frame_by_stage(frame: Any) -> list[Any] | None:
    """A frame for each stage, if this is a frame with the column `stage`."""
    if not hasattr(frame, "iterrows") or not {"stage", "state", "action"} <= set(frame.columns):
        return None
    stages = list(frame.groupby("stage", dropna=False))
    for expected, (stage, _) in enumerate(stages):
        if stage != expected:
            raise ModelError(
                f"this frame has stage {stage} but no stage {expected}; number them 0, 1, 2, ..."
            )
    return [rows.drop(columns="stage") for _, rows in stages] or None


def _convert_policy_frame(frame: Any) -> Any:
    """A pandas frame has the columns of a policy's file, or else probabilities by state and action."""
    if not {"state", "action"} <= set(frame.columns):
        return frame.to_dict("index")
    if "stage" in frame.columns:
        raise ModelError(
            "this frame has a policy for each stage; evaluate it with horizon=, or give the rows of one "
            "stage, without that column"
        )
    if "probability" not in frame.columns:
        return frame.set_index("state")["action"]
    probabilities: dict[Any, dict[Any, float]] = {}
    for state, action, probability in zip(frame["state"], frame["action"], frame["probability"], strict=True):
        if action in probabilities.setdefault(state, {}):
            raise ModelError(
                f"state {format_key(state)}, action {format_key(action)}: it is in the policy twice"
            )
        probabilities[state][action] = probability
    return probabilities


def _check_length(mdp: MDP, choices: Any) -> None:
    if len(choices) != mdp.n_states:
        raise ModelError(f"there are {len(choices)} actions in the policy for {mdp.n_states} states")


def _index_policy(mdp: MDP, choices: Any) -> Actions | Randomized:
    _check_length(mdp, choices)
    terminals = set(mdp._model.terminals())
    # By type, since a test against an abstract class would take most of the time in each state.
    mapping_types = {cls for cls in set(map(type, choices)) if issubclass(cls, Mapping)}
    states, actions, probabilities = [], [], []
    for state, choice in enumerate(choices):
        if state in terminals:
            continue
        for action, probability in choice.items() if type(choice) in mapping_types else [(choice, 1.0)]:
            try:
                actions.append(mdp.action_number(action))
            except ModelError as error:
                raise ModelError(f"state {format_key(mdp.states[state])}: {error}", state) from None
            states.append(state)
            probabilities.append(probability)
    if mapping_types:
        return (
            np.array(states, np.int64),
            np.array(actions, np.int64),
            to_float_vector(probabilities, "the policy"),
        )
    policy = np.full(mdp.n_states, -1, np.int32)
    policy[states] = actions
    return policy


def read_actions(mdp: MDP, argument: Any) -> Actions:
    policy = read_policy(mdp, argument)
    if isinstance(policy, tuple):
        raise ModelError(
            "this policy must give one action for each state; only evaluate takes a randomized one"
        )
    return policy
