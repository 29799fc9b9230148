"""The Markov chain that a policy induces on a model."""

from dataclasses import dataclass, field
from typing import Any

from .. import _native
from .._arguments import Policy, get_native_model, read_discount, read_state_values
from .._convert import Floats
from .._errors import ModelError, SettingsError
from .._keywords import read_keyword, read_number
from .._model import MDP
from .._solution import Solution
from .inputs import NativePolicy, name_quantities, read_native_policy, read_start
from .tables import Tabular


@dataclass(frozen=True, eq=False, repr=False)
class Visits(Tabular):
    """The visits of a chain to each state. NumPy converts it to the array `by_state`.

    Attributes:
        by_state: A stationary probability, or an expected number of visits.
        totals: The reward or cost, and each measure, weighted by these visits.
        residual: The 1-norm of the residual of the balance equations, relative to the total visits.
        method: How the equations were solved.
        rows_read: The work of the iterations, which a warm start lowers.

    >>> shares = certmdp.chain(certmdp.solve(certmdp.examples.drone())).stationary()
    >>> shares.by_state.round(4), round(shares.totals["reward"], 4)
    (array([0.6667, 0.3333]), 6.6667)
    """

    by_state: Floats
    totals: dict[str, float]
    residual: float
    method: str
    rows_read: int
    _chain: "Chain" = field(kw_only=True)

    @property
    def by_pair(self) -> Floats:
        """The visits to each state-action pair, in the order of the model's input."""
        mdp = self._chain.mdp
        if self.by_state.shape != (mdp.n_states,):
            raise ModelError(f"by_state must have an entry for each of {mdp.n_states} states")
        return self._chain._chain.compute_pair_visits(mdp._model, self.by_state)

    def most_visited(self, share: float = 0.99) -> dict[Any, float]:
        """The fewest states that together have the fraction `share` of all visits, in decreasing order."""
        if (fraction := read_number("share", share)) is None or not 0 <= fraction <= 1:
            raise SettingsError(
                f"share= must be from 0 to 1, such as 0.99, not {share}", parameters=["share"]
            )
        states = self._chain.mdp.states
        return {
            states[index]: float(self.by_state[index])
            for index in _native.analysis.find_most_visited(self.by_state, fraction)
        }

    def to_dict(self) -> dict[str, Any]:
        """The columns `state` and `visits`."""
        return {"state": list(self._chain.mdp.states), "visits": self.by_state}

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.by_state.__array__(dtype, copy=copy)


class Chain:
    """A model under a stationary policy. Terminal states lead to themselves. `certmdp.chain` makes one.

    >>> certmdp.chain(certmdp.examples.drone(), ["deliver", "deliver"]).recurrent_classes()
    [['Low']]
    """

    def __init__(self, mdp: MDP, policy: Policy) -> None:
        get_native_model(mdp)
        self.__setstate__((mdp, read_native_policy(mdp, policy)))

    def __getstate__(self) -> tuple[MDP, NativePolicy]:
        return self.mdp, self._native_policy

    def __setstate__(self, state: tuple[MDP, NativePolicy]) -> None:
        self.mdp, self._native_policy = state
        self._chain = _native.analysis.Chain(self.mdp._model, self._native_policy)

    def matrix(self) -> Any:
        """The transition matrix as SciPy's `csr_array`. This alone needs SciPy."""
        from scipy.sparse import csr_array

        if self.mdp.has_rates:
            raise SettingsError(
                "a transition matrix requires a discrete-time model, and this one is continuous-time"
            )
        return csr_array(self._chain.rows(), shape=(self.mdp.n_states,) * 2)

    def recurrent_classes(self) -> list[list[Any]]:
        """The recurrent classes: the closed communicating sets of states."""
        states = self.mdp.states
        return [[states[state] for state in members] for members in self._chain.recurrent_classes()]

    def stationary(self, start: Any = None, *, guess: Any = None) -> Visits:
        """The stationary distribution: the long-run fraction of periods in each state.

        Args:
            start: A state, a dict of weights or an array of them; by default the model's. It matters only
                where there are several recurrent classes.
            guess: A warm start, such as the result for a similar chain.

        Raises:
            ConvergenceError: No solver converged.
        """
        guess = guess.by_state if isinstance(guess, Visits) else guess
        guess = read_keyword("guess", guess, lambda value: read_state_values(self.mdp, value))
        return self._build_visits(*self._chain.stationary(read_start(self.mdp, start), guess))

    def occupancy(
        self, discount: float | None = None, *, interest: float | None = None, start: Any = None
    ) -> Visits:
        """The expected visits to each state from `start`; period `t` has the weight `discount ** t`.

        >>> drone = certmdp.examples.drone()
        >>> round(certmdp.chain(drone, [0, 1]).occupancy(0.9, start="High").totals["reward"], 4)
        69.4915
        """
        discount = read_discount(self.mdp, discount, interest)
        return self._build_visits(*self._chain.occupancy(read_start(self.mdp, start), discount))

    def _build_visits(
        self, by_state: Floats, totals: list[float], residual: float, method: str, rows_read: int
    ) -> Visits:
        return Visits(by_state, name_quantities(self.mdp, totals), residual, method, rows_read, _chain=self)

    def __repr__(self) -> str:
        return f"<Chain: {self.mdp.n_states:,} states>"


def chain(source: MDP | Solution, policy: Policy | None = None) -> Chain:
    """The Markov chain of a model under a policy, or of a solution.

    >>> certmdp.chain(certmdp.solve(certmdp.examples.drone())).stationary().most_visited(0.5).keys()
    dict_keys(['High'])
    """
    if isinstance(source, Solution):
        return Chain(source.mdp, source if policy is None else policy)
    if policy is None:
        raise TypeError("give a model and a policy, or a solution")
    return Chain(source, policy)
