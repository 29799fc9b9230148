"""The linear-quadratic regulator."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._convert import Floats, to_float_array
from ._counts import read_count
from ._errors import ModelError

__all__ = ["Regulator", "RegulatorRun", "lqr"]


class Problem(NamedTuple):
    """The problem in the form that the extension module reads."""

    dynamics: Floats
    input: Floats
    state_cost: Floats
    control_cost: Floats
    cross_cost: Floats | None
    terminal_cost: Floats | None
    noise: Floats | None
    discount: float


class RegulatorRun(NamedTuple):
    """One run of a controlled system.

    `states`, `controls` and the undiscounted `costs` have a row for each period, and `states` one more.
    `total_cost` is discounted, and includes the terminal cost.

    >>> certmdp.lqr(2, 1, state_cost=0, control_cost=1).simulate(8, periods=2).states.round(9).tolist()
    [[8.0], [4.0], [2.0]]
    """

    states: Floats
    controls: Floats
    costs: Floats
    total_cost: float


@dataclass(frozen=True, eq=False)
class Regulator:
    """The optimal feedback `u = -gain @ x`, whose expected cost is `x @ cost_matrix @ x + constant`.

    With a horizon these three are indexed by stage, from 0 for the first decision, and the last cost matrix
    is the terminal cost. The other fields are then None.

    Attributes:
        constant: The cost due to the noise. It is infinite without discounting or a horizon.
        average_cost: The cost per period in the long run, where there is no discount.
        residual: The residual of the Riccati equation, in the maximum norm.
        error_estimate: An estimate, not a bound, of the largest error in `cost_matrix`.
        spectral_radius: Of `A - B @ gain`. It is below `discount ** -0.5`.
        iterations: The number of Newton steps.

    >>> round(certmdp.lqr(1, 1, state_cost=1, control_cost=1, noise=1).average_cost, 6)
    1.618034
    """

    _problem: Problem = field(repr=False)
    horizon: int | None
    gain: Floats
    cost_matrix: Floats
    constant: float | Floats
    average_cost: float | None = None
    residual: float | None = None
    error_estimate: float | None = None
    spectral_radius: float | None = None
    iterations: int | None = None

    def control(self, state: ArrayLike, stage: int = 0) -> Floats:
        """The optimal control in a state, or in each of an array of states.

        >>> certmdp.lqr(2, 1, state_cost=0, control_cost=1).control([4]).round(9).tolist()
        [-6.0]
        """
        return 0.0 - self._read_states(state) @ (self.gain if self.horizon is None else self.gain[stage]).T

    def cost(self, state: ArrayLike, stage: int = 0) -> float | Floats:
        """The expected cost from a state, or from each of an array of states.

        >>> float(certmdp.lqr(2, 1, state_cost=0, control_cost=1).cost([4]).round(9))
        48.0
        """
        index = () if self.horizon is None else stage
        x = self._read_states(state)
        costs: Floats = ((x @ self.cost_matrix[index]) * x).sum(axis=-1) + np.asarray(self.constant)[index]
        return costs

    def simulate(self, start: ArrayLike, periods: int | None = None, *, seed: int = 0) -> RegulatorRun:
        """Run the system from `start` with Gaussian noise, for some periods or else to the horizon.

        >>> certmdp.lqr(1, 1, state_cost=1, control_cost=1, horizon=2).simulate(2).total_cost
        6.0
        """
        if (periods is None) == (self.horizon is None):
            raise ModelError("give periods= if there is no horizon, and only then")
        controls, states = self.gain.shape[-2:]
        arrays, total = _native.control.simulate_lqr(
            self._problem,
            list(self.gain.reshape(-1, controls, states)),
            None if periods is None else read_count(periods, "periods"),
            to_float_array(start, "start").ravel().tolist(),
            read_count(seed, "seed"),
        )
        return RegulatorRun(arrays[0].reshape(-1, states), arrays[1].reshape(-1, controls), arrays[2], total)

    def _read_states(self, value: ArrayLike) -> Floats:
        x = np.atleast_1d(to_float_array(value, "the state"))
        if x.shape[-1] != self.gain.shape[-1]:
            raise ModelError(f"a state holds {self.gain.shape[-1]} numbers, not {x.shape[-1]}")
        return x


def _read_matrix(value: ArrayLike, name: str) -> Floats:
    """A copy, since a simulation reads it later."""
    array = np.array(to_float_array(value, name))
    if array.ndim > 2:
        raise ModelError(f"{name} must be a matrix, not of shape {array.shape}")
    return array if array.ndim == 2 else array.reshape(array.size, 1)


def lqr(
    A: ArrayLike,
    B: ArrayLike,
    *,
    state_cost: ArrayLike,
    control_cost: ArrayLike,
    cross_cost: ArrayLike | None = None,
    noise: ArrayLike | None = None,
    discount: float = 1.0,
    horizon: int | None = None,
    terminal_cost: ArrayLike | None = None,
) -> Regulator:
    """Find the feedback that minimizes the discounted sum of x'Qx + u'Ru + 2x'Nu, where x' = Ax + Bu + w.

    Without a horizon, only gains that stabilize the discounted system count. If none is optimal, `ModelError`
    gives the cause. A scalar is read as a 1 by 1 matrix, and a vector as a column.

    Args:
        A: States by states.
        B: States by controls.
        state_cost: Q, symmetric. It may be singular or indefinite.
        control_cost: R, symmetric. It may be singular.
        cross_cost: N, states by controls.
        noise: The covariance of w, whose mean is 0.
        discount: The discount factor, from 0 to 1.
        horizon: The number of decisions.
        terminal_cost: The cost matrix of the state in which the horizon ends.

    >>> cart = certmdp.lqr([[1, 1], [0, 1]], [0.5, 1], state_cost=np.eye(2), control_cost=0.5)
    >>> cart.gain.round(4).tolist()
    [[0.5052, 1.125]]
    """
    problem = Problem(
        _read_matrix(A, "A"),
        _read_matrix(B, "B"),
        _read_matrix(state_cost, "state_cost"),
        _read_matrix(control_cost, "control_cost"),
        None if cross_cost is None else _read_matrix(cross_cost, "cross_cost"),
        None if terminal_cost is None else _read_matrix(terminal_cost, "terminal_cost"),
        None if noise is None else _read_matrix(noise, "noise"),
        float(discount),
    )
    n, m = problem.input.shape
    if horizon is None:
        gain, cost_matrix, diagnostics = _native.control.solve_lqr(problem)
        return Regulator(problem, None, gain.reshape(m, n), cost_matrix.reshape(n, n), *diagnostics)
    gains, cost_matrices, constants = _native.control.solve_finite_horizon_lqr(
        problem, read_count(horizon, "horizon")
    )
    return Regulator(
        problem, int(horizon), gains.reshape(-1, m, n), cost_matrices.reshape(-1, n, n), constants
    )
