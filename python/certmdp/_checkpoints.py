"""Saving a long solve as it goes, and resuming it."""

import logging
from functools import partial
from os import PathLike
from pathlib import Path

from . import _native
from ._errors import SettingsError
from ._keywords import read_keyword
from ._problem import Problem


def with_checkpoint(
    settings: _native.Settings,
    problem: Problem,
    path: str | PathLike[str] | None,
    every: float | None,
) -> _native.Settings:
    """The settings that resume from a file and save to it."""
    if path is None:
        raise SettingsError(
            "checkpoint_every= requires checkpoint=",
            kind="incompatible",
            parameters=["checkpoint_every", "checkpoint"],
        )
    # A warning could be raised as an error, and a full disk must not end the solve.
    log = logging.getLogger("certmdp")
    on_failure = partial(log.warning, "a checkpoint could not be saved: %s")
    # Another thread may change the working directory meanwhile.
    file = read_keyword("checkpoint", path, lambda value: Path(value).absolute())
    assert file is not None
    settings, iterations = settings.with_checkpoint(problem.native, file, every, on_failure)
    if iterations is not None:
        log.info("resuming from %s, which was saved after %d iterations", file, iterations)
    return settings
