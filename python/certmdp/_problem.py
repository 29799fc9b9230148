"""Resolves the models and the criterion of a call, and runs a solver on them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from . import _native
from ._arguments import permute_to_model, read_state_values
from ._convert import Floats
from ._criterion import get_native_model, index_targets, wrap_resolved
from ._errors import ModelError
from ._initial_distribution import read_initial_distribution
from ._keywords import read_flag, read_keyword
from ._matching import match_states
from ._model import MDP
from ._progress import Progress, ProgressBar
from ._solution import Solution

Models: TypeAlias = MDP | Sequence[MDP]
ProgressOption: TypeAlias = bool | Callable[[Progress], object] | None


class Problem(NamedTuple):
    """The core's resolved problem. `models` holds its models, with the user's keys."""

    native: _native.Problem
    models: list[MDP]

    @property
    def mdp(self) -> MDP:
        return self.models[0]

    @property
    def criterion(self) -> _native.Criterion:
        return self.native.criterion

    def run(self, function: Callable[..., Any], progress: ProgressOption, *arguments: Any) -> Solution:
        return self.build_solution(*run_with_progress(function, progress, self.native, *arguments))

    def build_solution(self, result: _native.Solution, exception: Any) -> Solution:
        solution = Solution(result, self.mdp, self.models[1:])
        if exception is not None:
            exception.solution = solution
            raise exception
        return solution


def read_problem(
    argument: Models, discount: float | None, saved: Solution | None = None, **keywords: Any
) -> Problem:
    """`keywords` are those of `solve`. Their defaults come from `saved`, and then from the model."""
    is_staged = isinstance(argument, list | tuple) and len(argument) > 0 and isinstance(argument[0], MDP)
    models: Any = argument if is_staged else [argument]
    mdp, *later_models = models
    model = get_native_model(mdp)
    for stage, other in enumerate(later_models, 1):
        if get_native_model(other).n_states != mdp.n_states or other._keys != mdp._keys:
            raise ModelError(
                f"the models of stages 0 and {stage} must have the same states and actions, in order"
            )
    stage_models = [other._model for other in later_models] if is_staged else None
    defaults = (None, None, None) if saved is None else _read_saved_criterion(mdp, saved)
    index_targets(mdp, keywords)
    keywords["discount"] = discount
    start = keywords.get("start")
    if start is not None:
        keywords["start"] = read_keyword(
            "start", start, partial(read_initial_distribution, states=mdp._index.states)
        )
    if (terminal_values := keywords.pop("terminal_values", None)) is not None:
        # A dict or a function need not cover the targets, so those are applied first.
        target_mdp = wrap_resolved(mdp, _native.Problem(model, stage_models, keywords, *defaults).models[0])
        keywords["terminal_values"] = read_keyword(
            "terminal_values", terminal_values, partial(read_state_values, target_mdp)
        )
    native = _native.Problem(model, stage_models, keywords, *defaults)
    resolved = native.models
    models = [wrap_resolved(mdp, resolved[0], start is not None)]
    if later_models:
        models += map(wrap_resolved, later_models, resolved[1:])
    return Problem(native, models)


def _read_saved_criterion(
    mdp: MDP, saved: Solution
) -> tuple[_native.Criterion, list[int] | None, Floats | None]:
    """Return a solution's criterion, targets and terminal values, in the model's order of states."""
    targets = saved._targets
    if targets is not None and (states := match_states(mdp, saved)) is not None:
        targets = [states[target] for target in targets]
    terminal_values = permute_to_model(mdp, saved, saved.terminal_values) if saved.horizon else None
    return saved._result.criterion, targets, terminal_values


def run_with_progress(function: Callable[..., Any], progress: ProgressOption, *arguments: Any) -> Any:
    """Calls a solver whose last argument is a progress callback."""
    if callable(progress):
        return function(*arguments, (lambda *fields: progress(Progress(*fields)), True))
    if not read_flag("progress", progress):
        return function(*arguments, None)
    bar = ProgressBar()
    try:
        return_value = function(*arguments, (bar, False))
        if isinstance(return_value, tuple) and return_value[1] is None:
            result = return_value[0]
            bar.draw(
                1, f"converged at iteration {result.iterations:,}, error at most {result.error_bound:.1e}"
            )
    finally:
        bar.close()
    return return_value
