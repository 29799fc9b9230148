from collections.abc import Callable, Iterable
from os import PathLike
from typing import Any, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from .._arguments import Randomized
from .._convert import Actions, Floats, Integers, Rows
from .._functions import Functions
from .._names import Labels
from .._options import ModelOptions
from .._progress import ProgressCallback
from . import analysis as analysis
from . import control as control
from . import events as events
from . import files as files

_Path: TypeAlias = str | PathLike[str]
_SolveResult: TypeAlias = tuple[Solution, BaseException | None]
_ModelMetadata: TypeAlias = tuple[Labels, str, list[int] | None]

VERSION: str
OFF_GRID: int

@final
class Model:
    n_states: int
    n_actions: int
    n_inputs: int
    bytes: int
    minimize: bool
    discount: float | None
    has_rates: bool
    def labels(self) -> Labels: ...
    def terminals(self) -> list[int]: ...
    def pair_states(self) -> NDArray[np.int32]: ...
    def pair_actions(self) -> NDArray[np.int32]: ...
    def pair_rows(self) -> NDArray[np.int32]: ...
    def rewards(self) -> Floats: ...
    def measures(self) -> list[tuple[str, Floats]]: ...
    def rows(self) -> Rows: ...
    def available_actions(self, state: int) -> list[int]: ...
    def outcomes(self, state: int, action: int) -> list[tuple[int, float]] | None: ...
    def with_averaged_outcomes(self) -> Model: ...
    def with_rewards(self, rewards: Floats, minimize: bool) -> Model: ...

@final
class Chunks:
    def __new__(
        cls, n_states: int, expected: tuple[int, int], minimize: bool, model_options: ModelOptions
    ) -> Self: ...
    def push(
        self,
        n_states: int,
        states: Integers,
        actions: Integers,
        transitions: Rows,
        rows: Integers | None,
        available: NDArray[np.bool_] | None,
        rewards: Floats,
        measures: list[tuple[str, Floats]],
        outcome_amounts: list[Rows | None],
    ) -> None: ...
    def build(self) -> Model: ...

@final
class Criterion:
    name: str
    discount: float
    formatted_discount: str
    discount_rate: float | None
    horizon: int | None
    temperature: float | None
    minimize: bool

@final
class Problem:
    models: list[Model]
    criterion: Criterion
    def __new__(
        cls,
        model: Model,
        stage_models: list[Model] | None,
        keywords: dict[str, Any],
        criterion: Criterion | None,
        targets: list[int] | None,
        terminal_values: Floats | None,
    ) -> Self: ...

@final
class Settings:
    def __new__(
        cls,
        evaluator: str,
        tolerance: float | None,
        relative_tolerance: float | None,
        max_iterations: int | None,
        time_limit: float | None,
        threads: int | None,
        portable: bool,
        initial_values: Floats | None,
        keep_iterates: bool,
        initial_policy: Actions | None = None,
        method: str | None = None,
        stopping_rule: str | None = None,
        threshold: float | None = None,
        relaxation: float | None = None,
        order: list[int] | None = None,
        sweeps: int | Iterable[int] | None = None,
    ) -> Self: ...
    def with_checkpoint(
        self,
        problem: Problem,
        path: _Path,
        every: float | None,
        on_failure: Callable[[str], None],
    ) -> tuple[Settings, int | None]: ...

@final
class Solution:
    values: Floats
    policy: Actions
    lower: Floats
    upper: Floats
    error_bound: float
    policy_loss_bound: float
    residual: float
    evaluated: bool
    criterion: Criterion
    minimize: bool
    stages: tuple[Floats, Actions] | None
    tolerance: float | None
    converged: bool
    stop: str
    stop_reason: str
    method: str
    reason: str
    techniques: list[str]
    iterations: int
    work: tuple[int, int, int, int, int]
    def detail(self) -> Any: ...
    def stage_bounds(self) -> tuple[Floats, Floats]: ...
    def iterates(self, model: Model) -> list[tuple[Floats, Actions, float, Floats | None]]: ...

def from_pairs(
    n_states: int,
    states: Integers,
    actions: Integers,
    transitions: Rows,
    rows: Integers | None,
    available: NDArray[np.bool_] | None,
    rewards: Floats,
    minimize: bool,
    model_options: ModelOptions | None,
    outcomes: tuple[Any, ...] | None = None,
) -> Model: ...
def from_rates(
    n_states: int,
    states: Integers,
    actions: Integers,
    rates: Rows,
    available: NDArray[np.bool_] | None,
    reward_rates: Floats,
    lumps: tuple[Floats | None, Rows | None, list[tuple[int, Rows]]],
    minimize: bool,
    model_options: ModelOptions,
) -> Model: ...
def get_timing(model: Model) -> tuple[float, Floats, Floats | None] | None: ...
def with_timing(model: Model, timing: tuple[float, Floats, Floats | None]) -> Model: ...
def compute_expected_amounts(
    n_states: int, transitions: Rows, rows: Integers | None, amounts: Rows
) -> Floats: ...
def explore(
    functions: Functions, initial_states: list[Any], max_states: int
) -> tuple[Model, list[Any], list[Any]]: ...
def check_memory(required_bytes: float, subject: str) -> None: ...
def check_terminal_amounts(
    name: str, amounts_by_state: Floats, terminals: list[int], state_names: list[str] | None
) -> None: ...
def resolve_state_indices(name: str, entries: list[int], n_states: int) -> list[int]: ...
def build_example(name: str, assignments: list[tuple[str, str]]) -> Model: ...
def describe_example(name: str) -> tuple[str, list[tuple[str, str, str]]]: ...
def with_targets(model: Model, targets: list[int]) -> Model: ...
def with_start(model: Model, start: list[tuple[int, float]]) -> Model: ...
def get_targets(model: Model) -> list[int] | None: ...
def with_cemetery(model: Model, discount: float) -> Model: ...
def solve(
    problem: Problem,
    settings: Settings,
    callback: ProgressCallback | None,
) -> _SolveResult: ...
def evaluate(
    problem: Problem,
    policies: list[Actions | Randomized],
    settings: Settings,
    callback: ProgressCallback | None,
) -> _SolveResult: ...
def evaluate_columns(
    model: Model,
    criterion: Criterion,
    policy: Actions | Randomized,
    columns: list[Floats],
    settings: Settings,
    callback: ProgressCallback | None,
) -> list[_SolveResult]: ...
def verify(
    problem: Problem,
    candidate: Solution | tuple[Floats, Actions | None],
    tolerance: float | None,
) -> dict[str, Any]: ...
def compute_q_values(model: Model, values: Floats, criterion: Criterion) -> Floats: ...
def compute_advantages(model: Model, values: Floats, criterion: Criterion) -> Floats: ...
def compute_greedy_policy(model: Model, values: Floats, criterion: Criterion) -> Actions: ...
def compute_stage_scores(models: list[Model], solution: Solution, advantages: bool) -> list[Floats]: ...
def find_optimal_actions(model: Model, solution: Solution, stage: int) -> list[list[int]]: ...
def compute_log_choice_probabilities(model: Model, solution: Solution) -> Floats: ...
def compute_fingerprint(model: Model) -> str: ...
def save_solution(path: _Path, solution: Solution, metadata: _ModelMetadata, model: Model | None) -> None: ...
def load_solution(path: _Path) -> tuple[Solution, _ModelMetadata]: ...
def run_command(arguments: list[str]) -> int: ...
