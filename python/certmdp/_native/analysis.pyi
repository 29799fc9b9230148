from collections.abc import Callable
from typing import Any, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from .._analysis.inputs import Plan
from .._convert import Actions, Floats, Integers
from . import Criterion, Model, Settings, Solution

_Visits: TypeAlias = tuple[Floats, list[float], float, str, int]
_Path: TypeAlias = tuple[NDArray[np.uint32], Actions, Floats]
_Flip: TypeAlias = tuple[float, float, list[tuple[str, str, str]]]

@final
class Chain:
    def __new__(cls, model: Model, plan: Plan) -> Self: ...
    def rows(self) -> tuple[Floats, Integers, Integers]: ...
    def recurrent_classes(self) -> list[list[int]]: ...
    def stationary(self, start: Floats | None, guess: Floats | None) -> _Visits: ...
    def occupancy(self, start: Floats | None, discount: float) -> _Visits: ...
    def by_pair(self, model: Model, visits: Floats) -> Floats: ...

def most_visited(visits: Floats, share: float) -> list[int]: ...
def priority(model: Model, actions: list[int]) -> Actions: ...
def quantities(model: Model) -> list[str]: ...
def unmerged_outcomes(model: Model) -> tuple[Any, ...] | None: ...
def compare(
    model: Model,
    plans: list[Plan],
    criterion: Criterion,
    start: Floats | None,
    periods: int | None,
    settings: Settings,
) -> tuple[Solution, Floats, list[dict[str, Any]]]: ...
def forecast(
    model: Model, plan: Plan, start: Floats | None, periods: int, discount: float, by_state: bool
) -> list[Floats]: ...
def simulate(
    model: Model,
    plans: list[Plan],
    start: Floats | None,
    episodes: tuple[int, int | None, float, bool, int, int],
    settings: Settings,
) -> list[tuple[list[Floats], list[list[tuple[float, float]]], list[_Path]]]: ...
def sweep(
    build: Callable[[float], tuple[Model, Criterion]],
    values: list[float],
    refinement: tuple[float | None, int, bool],
    settings: Settings,
) -> tuple[list[tuple[float, Solution]], list[_Flip]]: ...
