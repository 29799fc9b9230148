"""Reads policies and values from files."""

from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _grid, _native
from ._convert import Floats
from ._criterion import get_native_model
from ._errors import emit_warnings
from ._model import MDP


def load_policy(path: str | PathLike[str], mdp: MDP) -> NDArray[Any]:
    """Read a policy for a model from a table, a workbook, a list, JSON or a saved solution.

    The result holds action indices by state or, if randomized, probabilities by state and action. A policy
    with stages has them as a first axis. The reader's notes are issued as `ModelWarning`.

    >>> drone = certmdp.examples.drone()
    >>> certmdp.solve(drone).save("rule.csv")
    >>> certmdp.load_policy("rule.csv", drone).tolist()
    [0, 1]
    """
    stages = emit_warnings(*_native.files.load_policy(path, get_native_model(mdp)))
    is_randomized = any(isinstance(stage, tuple) for stage in stages)
    policies = _build_probability_tables(mdp, stages) if is_randomized else np.array(stages)
    return policies if len(stages) > 1 else np.asarray(policies[0])


def _build_probability_tables(mdp: MDP, stages: list[Any]) -> Floats:
    shape = len(stages), mdp.n_states, mdp.n_actions
    _grid.check_dense_size(shape, len(stages) * mdp.n_states, "give the file to the command")
    tables = np.zeros(shape)
    for table, stage in zip(tables, stages, strict=True):
        states, actions, probabilities = (
            stage if isinstance(stage, tuple) else (stage >= 0, stage[stage >= 0], 1)
        )
        table[states, actions] = probabilities
    return tables


def load_values(path: str | PathLike[str], mdp: MDP) -> Floats:
    """Read a number for each of a model's states, such as values to verify or initial counts.

    The file is of any kind that `load_policy` takes. Under a column `count`, `weight` or `probability`, a
    state that is not listed has 0.

    >>> drone = certmdp.examples.drone()
    >>> certmdp.solve(drone).save("values.json")
    >>> certmdp.load_values("values.json", drone).round(2).tolist()
    [69.49, 61.02]
    """
    return emit_warnings(*_native.files.load_values(path, get_native_model(mdp)))
