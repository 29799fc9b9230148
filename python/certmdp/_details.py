"""The parts of a solution that only some criteria have."""

from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _grid, _native
from ._convert import Floats
from ._result import Result

_LINEAR_PROGRAM_KEYWORDS = (
    'at_most=, at_least=, occupancy=True or method="linear-program", and a time limit that covers them'
)


class Limit(NamedTuple):
    """A constraint on the expected discounted total of a measure, with the total that the policy attains."""

    measure: str
    side: Literal["at most", "at least"]
    amount: float
    total: float
    """The policy's total from the initial distribution."""
    error_bound: float
    """A bound on the error of `total`."""
    shadow_price: float
    """The improvement of the optimum per unit of relaxation of the constraint; 0 if it is inactive."""


def make_readonly(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


class Details(Result):
    """Each of these raises `AttributeError` under a criterion that does not have it."""

    @cached_property
    def _detail(self) -> Any:
        return self._result.detail()

    def _require_detail(self, is_present: bool, name: str, keywords: str) -> Any:
        if not is_present:
            raise AttributeError(f"this solution has no {name}; solve with {keywords}")
        return self._detail

    def _get_program(self, name: str) -> dict[str, Any]:
        program: dict[str, Any] = self._require_detail(
            isinstance(self._detail, dict), name, _LINEAR_PROGRAM_KEYWORDS
        )
        return program

    @property
    def _is_constrained(self) -> bool:
        return isinstance(self._detail, dict) and bool(self._detail["limits"])

    @property
    def gain(self) -> Floats:
        """Each state's reward per period in the long run. The bounds are about these."""
        return np.asarray(self._require_detail(self.criterion == "average", "gain", "average=True"))

    @property
    def error_bounds(self) -> Floats:
        """Under a finite horizon, a bound on the error of each stage's values."""
        return np.array(self._require_detail(self.horizon is not None, "bounds by stage", "horizon=")[2])

    @property
    def terminal_values(self) -> Floats:
        """Under a finite horizon, each state's value after the last stage."""
        return np.asarray(self._require_detail(self.horizon is not None, "terminal values", "horizon=")[4])

    @cached_property
    def pair_log_choice_probabilities(self) -> Floats:
        """With a temperature, the logarithm of each pair's probability, in the order of `mdp.pair_states`."""
        self._require_detail(self.temperature is not None, "log choice probabilities", "temperature=")
        return _native.compute_log_choice_probabilities(self.mdp._model, self._result)

    @cached_property
    def log_choice_probabilities(self) -> Floats:
        """The same by state and action: minus infinity where an action cannot be chosen.

        >>> certmdp.solve(certmdp.examples.drone(), temperature=5.0).log_choice_probabilities.round(2)
        array([[-0.23, -1.57],
               [-2.59, -0.08]])
        """
        states, log_probabilities = self.mdp.pair_states, self.pair_log_choice_probabilities
        is_available = states >= 0
        return self._scatter_pairs(
            states[is_available],
            self.mdp.pair_actions[is_available],
            log_probabilities[is_available],
            -np.inf,
        )

    @cached_property
    def _choices(self) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats] | None:
        """The states, actions and probabilities of the policy, if it is randomized."""
        if self.temperature is None:
            return self._detail["policy"] if self._is_constrained else None
        probabilities = np.exp(self.pair_log_choice_probabilities)
        states, actions = self.mdp.pair_states[probabilities > 0], self.mdp.pair_actions[probabilities > 0]
        return states.astype(np.int64), actions.astype(np.int64), probabilities[probabilities > 0]

    @cached_property
    def choice_probabilities(self) -> Floats:
        """The randomized policy, by state and action. A terminal state's row is 0."""
        self._require_detail(
            self._choices is not None, "randomized policy", "temperature=, at_most= or at_least="
        )
        assert self._choices is not None
        return self._scatter_pairs(*self._choices, 0.0)

    @cached_property
    def occupancy(self) -> Floats:
        """The expected discounted number of times that each action is chosen in each state, from `start`.

        >>> certmdp.solve(certmdp.examples.drone(), method="linear-program").occupancy.round(3)
        array([[6.949, 0.   ],
               [0.   , 3.051]])
        """
        states, actions, probabilities = self._get_program("occupancy")["policy"]
        return self._scatter_pairs(states, actions, probabilities * self.visits[states], 0.0)

    @property
    def visits(self) -> Floats:
        """The expected discounted number of periods spent in each state, from `start`."""
        return np.asarray(self._get_program("visits")["visits"])

    @property
    def start_value(self) -> float:
        """The expected value from `start` or else the model's initial distribution; or the expected gain.

        >>> round(certmdp.solve(certmdp.examples.drone()).start_value, 4)
        69.4915
        """
        start = self._index.labels["start"]
        if isinstance(self._detail, dict):
            return float(self._detail["value"])
        self._require_detail(bool(start), "start", "start=, or give the model one")
        values = self.gain if self.criterion == "average" else self._result.values
        return float(sum(probability * float(values[state]) for state, probability in start if probability))

    @property
    def limits(self) -> list[Limit]:
        """Each constraint with its total and shadow price: those of `at_most`, then those of `at_least`."""
        return [
            Limit(measure, "at least" if is_lower_bound else "at most", amount, *results)
            for (measure, is_lower_bound, amount), results, _ in self._get_program("limits")["limits"]
        ]

    @property
    def shadow_prices(self) -> dict[str, float]:
        """The shadow price of each constrained measure. With two bounds, that of the active one."""
        return {
            limit.measure: limit.shadow_price for limit in sorted(self.limits, key=lambda x: x.shadow_price)
        }

    def _scatter_pairs(
        self, states: NDArray[Any], actions: NDArray[Any], entries: Floats, fill: float
    ) -> Floats:
        shape = self.mdp.n_states, self.mdp.n_actions
        _grid.check_dense_size(shape, len(entries), "use the arrays by pair, or to_dict")
        table = np.full(shape, fill)
        table[states, actions] = entries
        return make_readonly(table)
