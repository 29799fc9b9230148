from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

from .._convert import Floats
from .._names import Labels
from . import Model

def compute_poisson_pmf(mean: float, maximum: int | None, rescale: bool) -> Floats: ...
def compute_binomial_pmf(trials: int, probability: float, maximum: int | None, rescale: bool) -> Floats: ...
def discretize_autoregression(
    n: int, process: tuple[float, float, float], width: float | None
) -> list[Floats]: ...

@final
class Assembler:
    def __new__(
        cls,
        axes: list[tuple[str, Floats]],
        event_names: list[str],
        labels: Labels,
        terminals: list[int],
        measures: list[str],
        minimize: bool,
        normalize: bool,
    ) -> Self: ...
    def keep_outcomes(self, keep: bool) -> None: ...
    def add(
        self,
        shape: tuple[int, ...],
        pairs: tuple[NDArray[np.uint32], NDArray[np.uint32]],
        probabilities: Floats,
        next: list[NDArray[Any]],
        rewards: Floats,
        measures: list[Floats],
    ) -> None: ...
    def finish(self) -> Model: ...
