from collections.abc import Callable
from typing import Any, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from .._convert import Floats
from .._lqr import Problem
from . import Model

_Diagnostics: TypeAlias = tuple[float, float | None, float, float, float, int]
_StoppingFields: TypeAlias = tuple[float, int | None, bool]
_ApproximationFields: TypeAlias = tuple[Floats, float | None, float, int, Floats, str | None]

def solve_lqr(problem: Problem) -> tuple[Floats, Floats, _Diagnostics]: ...
def solve_finite_horizon_lqr(problem: Problem, horizon: int) -> list[Floats]: ...
def simulate_lqr(
    problem: Problem, gains: list[Floats], periods: int | None, start: list[float], seed: int
) -> tuple[list[Floats], float]: ...
def successive_approximation(
    operator: Callable[[Floats], Floats], start: Floats, modulus: float, stopping: _StoppingFields
) -> _ApproximationFields: ...
def newton_kantorovich(
    function: Callable[[Floats], Floats],
    derivative: Callable[[Floats], Any],
    start: Floats,
    stopping: _StoppingFields,
) -> _ApproximationFields: ...

@final
class Bellman:
    def __new__(cls, model: Model, discount: float) -> Self: ...
    def apply(self, values: Floats) -> Floats: ...
    def residual(self, values: Floats) -> Floats: ...
    def active_sets(self, values: Floats, tolerance: float | None) -> list[list[int]]: ...
    def directional_derivative(
        self, values: Floats, direction: Floats, tolerance: float | None
    ) -> Floats: ...
    def residual_derivative(self, values: Floats) -> tuple[NDArray[np.uintp], NDArray[np.uintp], Floats]: ...
    def basis_derivative(self, basis: Floats, weights: list[float]) -> Floats: ...
