"""The exceptions. The extension module raises them too."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from ._solution import Solution


class _StructuredError(Exception):
    """`kind` is the category, and `parameters` holds the keywords that the message names."""

    kind: str
    parameters: tuple[str, ...]

    @property
    def parameter(self) -> str | None:
        """The first keyword that the message names: the invalid one, or else the one that is the remedy."""
        return self.parameters[0] if self.parameters else None


class ModelError(_StructuredError, ValueError):
    """Invalid input. `state` and `action` are the indices of the invalid state and action, or None.

    `kind` is the category, such as "invalid-model". `parameters` holds the keywords that the message names,
    and `parameter` is the first of them.

    >>> try:
    ...     certmdp.MDP.from_pairs([0, 1], [0, 0], [[1, 0], [0.6, 0.6]], rewards=[0, 0])
    ... except certmdp.ModelError as error:
    ...     print(error.state, error.action, str(error)[:55])
    1 0 state 1, action 0: the probabilities sum to 1.2, not 1.
    """

    __module__ = "certmdp"

    kind = "invalid-model"

    def __init__(
        self,
        message: str,
        state: int | None = None,
        action: int | None = None,
        kind: str | None = None,
        parameters: Iterable[str] = (),
    ) -> None:
        super().__init__(message)
        self.state = state
        self.action = action
        self.kind = kind or self.kind
        self.parameters = tuple(dict.fromkeys(parameters))


class SettingsError(ModelError):
    """The criterion or the settings are invalid or incompatible."""

    __module__ = "certmdp"
    kind = "invalid-value"


class ValueOverflowError(ModelError, OverflowError):
    """The rewards are so large that the values would not fit in floating point."""

    __module__ = "certmdp"
    kind = "overflow"


class InfeasibleError(ModelError):
    """It is proven that no policy satisfies the constraints."""

    __module__ = "certmdp"
    kind = "infeasible"


class ConvergenceError(_StructuredError, RuntimeError):
    """The tolerance was not reached. `solution` is the best so far, and its bounds are valid.

    >>> try:
    ...     certmdp.solve(certmdp.examples.drone(), method="value-iteration", max_iterations=2)
    ... except certmdp.ConvergenceError as error:
    ...     print(error.solution.converged, error.solution.lower[0] <= 4100 / 59 <= error.solution.upper[0])
    False True
    """

    __module__ = "certmdp"
    kind = "not-converged"
    solution: "Solution"

    def __init__(self, message: str, parameters: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.parameters = tuple(parameters)


class ModelWarning(UserWarning):
    """The input was accepted, with a note on how it was interpreted."""

    __module__ = "certmdp"


_Content = TypeVar("_Content")


def emit_warnings(content: _Content, notes: list[str]) -> _Content:
    """Issue the notes on a file or a frame as warnings at the user's call site, and return `content`."""
    for note in notes:
        warnings.warn(note, ModelWarning, stacklevel=3)
    return content
