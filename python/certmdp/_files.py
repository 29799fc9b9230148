"""Reads models from files."""

from collections.abc import Iterable
from os import PathLike
from typing import Literal

from . import _native
from ._errors import emit_warnings
from ._model import MDP
from ._source_files import SourceFiles


def load(
    path: str | PathLike[str],
    *,
    reward: str | None = None,
    minimize: bool = False,
    maximize: bool = False,
    rewards_optional: bool = False,
    companions: str | PathLike[str] | Iterable[str | PathLike[str]] = (),
    normalize: bool = False,
    fully_observed: bool = False,
    implicit_terminals: bool = False,
    case_sensitive: bool = False,
    outcome: int | None = None,
    sheet: str | None = None,
    transitions: str | None = None,
    layout: Literal["sas", "ass", "ssa"] | None = None,
) -> MDP:
    """Read a model: a table, a workbook, or a Cassandra, DRN, .tra, UMB or .npz file, compressed or not.

    The format is recognised by the content. The reader's notes are issued as `ModelWarning`.

    Args:
        path: The file.
        reward: The reward model, column or array to optimise. A file with several needs it.
        minimize: Take the rewards as costs.
        maximize: Take the amounts as rewards. In a file of costs, `reward` needs this or `minimize`.
        rewards_optional: Where it is unclear what to optimise, make every reward 0, as for reachability.
        companions: Files of rewards, labels or state variables, in place of those found by the model's stem.
        normalize: Rescale rows that are further than 1e-5 from summing to 1.
        fully_observed: Read a POMDP as the MDP in which the state is known. Otherwise a POMDP is refused.
        implicit_terminals: Take states that occur only under `next_state` as terminal, not as typos.
        case_sensitive: Take names that differ only in case as different, not as typos.
        outcome: In a table with the column `idoutcome`, which of its alternative models to read.
        sheet: In a workbook, the sheet that holds the table, or the grid of costs or rewards.
        transitions: In a NumPy archive, the array of dense transitions.
        layout: The order of that array's axes, where its shape is ambiguous.

    >>> certmdp.examples.scheduler().save("scheduler.umb")
    >>> certmdp.load("scheduler.umb", reward="energy", minimize=True).minimize
    True
    """
    options = {
        "reward": reward,
        "minimize": minimize,
        "maximize": maximize,
        "rewards_optional": rewards_optional,
        "fully_observed": fully_observed,
        "companions": [companions] if isinstance(companions, str | PathLike) else list(companions),
        "table": (normalize, implicit_terminals, case_sensitive),
        "outcome": outcome,
        "sheet": sheet,
        "transitions": transitions,
        "layout": layout,
    }
    model, notes, paths, is_replaceable = _native.files.load_model(path, options)
    return MDP(emit_warnings(model, notes), files=SourceFiles(tuple(paths), is_replaceable))
