"""The fields that a solution has under every criterion."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

from . import _native
from ._convert import Actions, Floats
from ._criterion import apply_targets
from ._errors import ModelError
from ._model import MDP
from ._names import Labels, ModelIndex

# What a solution file stores of a model: its labels, its fingerprint and its targets.
ModelMetadata: TypeAlias = tuple[Labels, str, list[int] | None]


class Work(NamedTuple):
    """Work counters of a solve. They depend on neither the clock nor the number of threads."""

    backups: int
    sweeps: int
    evaluations: int
    rows_read: int
    refinements: int


class Iterate(NamedTuple):
    """A method's state after one iteration. Only Q-value iteration has `q_values`, one for each pair."""

    values: Floats
    policy: Actions
    change: float
    q_values: Floats | None


class Result:
    """The part of `Solution` that is not by state."""

    def __init__(
        self,
        result: _native.Solution,
        source: MDP | ModelMetadata,
        later: Sequence[MDP] = (),
        targets: list[int] | None = None,
    ) -> None:
        """`later` has the models of the stages after the first. `targets` are applied to the models again."""
        self._result = result
        # A solution loaded without its model has the model's metadata instead.
        self._source = source if isinstance(source, tuple) else apply_targets(source, targets)
        self._later_models = [apply_targets(mdp, targets) for mdp in later]

    @property
    def mdp(self) -> MDP:
        """The model that was solved, from any given `start`; states of `until` or `reach` are terminal."""
        if isinstance(self._source, tuple):
            raise ModelError("this requires the model; load the solution with Solution.load(path, mdp)")
        return self._source

    @cached_property
    def _index(self) -> ModelIndex:
        if isinstance(self._source, tuple):
            policy = self._result.stages[1] if self._result.stages else self._result.policy
            # A randomized policy can use actions that are not the most probable in any state.
            detail = self._result.detail()
            choices = detail["policy"][1] if isinstance(detail, dict) else policy
            action_count = int(max(policy.max(), choices.max(initial=-1))) + 1
            return ModelIndex(self._source[0], len(self._result.values), action_count)
        return self._source._index

    @property
    def _targets(self) -> list[int] | None:
        return (
            self._source[2] if isinstance(self._source, tuple) else _native.get_targets(self._source._model)
        )

    @property
    def error_bound(self) -> float:
        """No entry of `values`, or of an average's `gain`, is further than this from the exact one."""
        return self._result.error_bound

    @property
    def policy_loss_bound(self) -> float:
        """The policy loses at most this in any state; if constrained, from the initial distribution."""
        return self._result.policy_loss_bound

    @property
    def residual(self) -> float:
        """The Bellman residual: the largest change of a value in one more backup."""
        return self._result.residual

    @property
    def tolerance(self) -> float | None:
        """The absolute tolerance that applied; None under a stopping rule."""
        return self._result.tolerance

    @property
    def discount(self) -> float:
        """The discount factor; 1 without discounting. For a discount rate, that of one unit of time."""
        return self._result.criterion.discount

    @property
    def discount_rate(self) -> float | None:
        """The discount rate, if the model is continuous-time and was solved with one."""
        return self._result.criterion.discount_rate

    @property
    def criterion(self) -> str:
        """One of "discounted", "discount-rate", "horizon", "total", "reach", "average" and "soft"."""
        return self._result.criterion.name

    @property
    def horizon(self) -> int | None:
        """The number of stages, if it is finite."""
        return self._result.criterion.horizon

    @property
    def temperature(self) -> float | None:
        """The temperature of the soft Bellman equation."""
        return self._result.criterion.temperature

    @property
    def evaluated(self) -> bool:
        """Whether the values are one policy's and not the optimum: from `evaluate`, or constrained."""
        return self._result.evaluated

    @property
    def converged(self) -> bool:
        """Whether the tolerance was met. Only a solution that came with an exception has False."""
        return self._result.converged

    @property
    def stop(self) -> str:
        """Why the solve ended."""
        return self._result.stop

    @property
    def stop_reason(self) -> str:
        """`stop` as a fixed name: "converged", "iteration-limit", "time-limit", "interrupted" or
        "rounding-floor"."""
        return self._result.stop_reason

    @property
    def method(self) -> str:
        """The method."""
        return self._result.method

    @property
    def reason(self) -> str:
        """What the method did, and why it chose to."""
        return self._result.reason

    @property
    def techniques(self) -> tuple[str, ...]:
        """The linear solvers and other steps that the solve selected, such as "gcr-amg", in order of use."""
        return tuple(self._result.techniques)

    @property
    def iterations(self) -> int:
        """Sweeps for the kinds of value iteration; rounds for the kinds of policy iteration."""
        return self._result.iterations

    @property
    def work(self) -> Work:
        """The work counters."""
        return Work(*self._result.work)

    @cached_property
    def iterates(self) -> list[Iterate]:
        """The state after each iteration, if `keep_iterates` asked for it."""
        return [Iterate(*fields) for fields in self._result.iterates(self.mdp._model)]
