"""Progress reporting: to the user's callback, or as a progress bar."""

import math
import sys
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

# A callback that takes the fields of `Progress`, and whether it gets every report or one every 50 ms.
ProgressCallback: TypeAlias = tuple[Callable[[int, float, float, float], object], bool]


class Progress(NamedTuple):
    """The argument of a `progress=` callback. Raising `StopIteration` in the callback stops the solve.

    >>> seen = []
    >>> solution = certmdp.solve(certmdp.examples.drone(), method="value-iteration", progress=seen.append)
    >>> seen[0].bound > seen[-1].bound
    True
    """

    iterations: int
    """Iterations finished."""
    bound: float
    """The best bound so far on the policy's loss; infinite until there is one."""
    target: float
    """The bound at which the solve will stop, as far as is known yet."""
    elapsed: float
    """Seconds since the solve began."""


class ProgressBar:
    """Bounds fall geometrically, so the bar fills with their logarithm. Plain text suits notebooks too."""

    WIDTH = 24

    def __init__(self) -> None:
        self._first_bound = math.inf
        self._line_length = 0

    def __call__(self, iterations: int, bound: float, target: float, elapsed: float) -> None:
        if self._first_bound == math.inf:
            self._first_bound = bound
        fraction = 0.0
        if 0 < target < self._first_bound < math.inf:
            first = math.log(self._first_bound)
            fraction = (first - math.log(min(max(bound, target), self._first_bound))) / (
                first - math.log(target) or 1
            )
        self.draw(
            fraction, f"iteration {iterations:,}, bound {bound:.1e}, target {target:.1e}, {elapsed:.1f} s"
        )

    def draw(self, fraction: float, text: str) -> None:
        line = f"[{'#' * round(fraction * self.WIDTH):-<{self.WIDTH}}] {text}"
        print(f"\r{line:{self._line_length}}", end="", file=sys.stderr, flush=True)
        self._line_length = len(line)

    def close(self) -> None:
        """End the line, so that it stays visible."""
        if self._line_length:
            print(file=sys.stderr)
