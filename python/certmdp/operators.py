"""Operator equations: the general methods behind value iteration and policy iteration.

All distances are in the maximum norm.

>>> bellman = certmdp.operators.Bellman(certmdp.examples.drone())
>>> root = certmdp.operators.newton_kantorovich(bellman.residual, bellman.residual_derivative, [0, 0])
>>> root.point.round(3).tolist()
[69.492, 61.017]
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import Values, read_discount, read_values
from ._convert import Floats, Matrix, flatten_array, is_sparse, to_csr_arrays, to_float_array, to_float_vector
from ._counts import read_count
from ._criterion import get_native_model
from ._errors import ConvergenceError, ModelError
from ._grid import check_dense_size
from ._model import MDP

__all__ = ["Approximation", "Bellman", "newton_kantorovich", "successive_approximation"]


@dataclass(frozen=True, eq=False)
class Approximation:
    """The result of an iteration. A `ConvergenceError` holds one as its `solution`.

    Attributes:
        point: The last iterate, in the shape of the start.
        error_bound: A bound on the distance to the fixed point, given `modulus`. None for Newton's method.
        residual: The last change of successive approximation, or the function's norm at Newton's point.
        iterations: The number of steps.
        iterates: The start and every iterate, if `keep_iterates` was set.

    >>> halving = certmdp.operators.successive_approximation(lambda x: x / 2, 8, modulus=0.5, tolerance=1.5)
    >>> float(halving.point), halving.iterations
    (1.0, 3)
    """

    point: Floats
    error_bound: float | None
    residual: float
    iterations: int
    iterates: Floats


def _wrap_flat(function: Callable[[Floats], ArrayLike], start: Floats) -> Callable[[Floats], Floats]:
    def call(point: Floats) -> Floats:
        output = to_float_array(function(point.reshape(start.shape)), "the function's result")
        if output.shape != start.shape:
            raise ModelError(f"the function must return the shape {start.shape}, not {output.shape}")
        return flatten_array(output)

    return call


def _read_stopping(
    tolerance: float, max_iterations: int | None, keep: bool
) -> tuple[float, int | None, bool]:
    return (
        tolerance,
        None if max_iterations is None else read_count(max_iterations, "max_iterations"),
        bool(keep),
    )


def _build_approximation(fields: tuple[Any, ...], shape: tuple[int, ...]) -> Approximation:
    point, bound, residual, steps, iterates, error_message = fields
    result = Approximation(point.reshape(shape), bound, residual, steps, iterates.reshape(-1, *shape))
    if error_message is None:
        return result
    error = ConvergenceError(error_message)
    error.solution = result  # type: ignore[assignment]
    raise error


def successive_approximation(
    operator: Callable[[Floats], ArrayLike],
    start: ArrayLike,
    *,
    modulus: float,
    tolerance: float = 1e-8,
    max_iterations: int | None = None,
    keep_iterates: bool = False,
) -> Approximation:
    """Iterate an operator that contracts distances by `modulus`, until `error_bound <= tolerance`.

    The bound assumes that modulus, and steps that violate it raise a `ModelError`. Running out of
    iterations, 100,000 by default, raises a `ConvergenceError`.

    >>> result = certmdp.operators.successive_approximation(np.cos, 1, modulus=np.sin(1))
    >>> float(result.point.round(6))
    0.739085
    """
    first, stopping = to_float_array(start, "start"), _read_stopping(tolerance, max_iterations, keep_iterates)
    fields = _native.control.successive_approximation(
        _wrap_flat(operator, first), flatten_array(first), modulus, stopping
    )
    return _build_approximation(fields, first.shape)


def newton_kantorovich(
    function: Callable[[Floats], ArrayLike],
    derivative: Callable[[Floats], Matrix],
    start: ArrayLike,
    *,
    tolerance: float = 1e-8,
    max_iterations: int | None = None,
    keep_iterates: bool = False,
) -> Approximation:
    """Take full Newton steps until no entry of `function` exceeds `tolerance`.

    `derivative` returns a dense or sparse matrix, with a row for each entry of the function. A singular one,
    or running out of iterations, 100 by default, raises a `ConvergenceError`.

    >>> float(certmdp.operators.newton_kantorovich(lambda x: x * x - 2, lambda x: 2 * x, 1).point.round(8))
    1.41421356
    """
    first, stopping = to_float_array(start, "start"), _read_stopping(tolerance, max_iterations, keep_iterates)

    def linearize(point: Floats) -> Any:
        value: Any = derivative(point.reshape(first.shape))
        matrix = value if is_sparse(value) else np.atleast_2d(to_float_array(value, "the derivative"))
        if matrix.shape != (first.size, first.size):
            raise ModelError(f"the derivative must have the shape {(first.size,) * 2}, not {matrix.shape}")
        if not is_sparse(matrix):
            return flatten_array(matrix)
        starts, columns, entries = to_csr_arrays(matrix, "the derivative")
        return (
            np.arange(first.size, dtype=np.uintp).repeat(np.diff(starts)),
            columns.astype(np.uintp),
            entries,
        )

    fields = _native.control.newton_kantorovich(
        _wrap_flat(function, first), linearize, flatten_array(first), stopping
    )
    return _build_approximation(fields, first.shape)


class Bellman:
    """The Bellman operator L of a model. Calling it gives each state's best Q-value.

    >>> certmdp.operators.Bellman(certmdp.examples.drone(), discount=0.9)([10, 0]).round(9).tolist()
    [15.4, 7.2]
    """

    def __init__(self, mdp: MDP, discount: float | None = None, *, interest: float | None = None) -> None:
        self.mdp = mdp
        self.discount = read_discount(mdp, discount, interest)
        self._core = _native.control.Bellman(get_native_model(mdp), self.discount)

    def __call__(self, values: Values) -> Floats:
        return self._core.apply(read_values(self.mdp, values))

    def residual(self, values: Values) -> Floats:
        """Lv - v, whose root is the optimal values.

        >>> certmdp.operators.Bellman(certmdp.examples.drone()).residual([10, 0]).round(9).tolist()
        [5.4, 7.2]
        """
        return self._core.residual(read_values(self.mdp, values))

    def active_sets(self, values: Values, tolerance: float | None = None) -> list[list[Any]]:
        """For each state, the actions within `tolerance` of the best Q-value; by default, within rounding.

        >>> certmdp.operators.Bellman(certmdp.examples.drone()).active_sets([0, 25 / 3])
        [['deliver'], ['deliver', 'charge']]
        """
        sets = self._core.active_sets(read_values(self.mdp, values), tolerance)
        return [[self.mdp.actions[action] for action in actions] for actions in sets]

    def directional_derivative(
        self, values: Values, direction: Values, tolerance: float | None = None
    ) -> Floats:
        """The limit of (L(v + th) - Lv) / t as t falls to 0. It is linear in h unless actions tie.

        >>> bellman = certmdp.operators.Bellman(certmdp.examples.drone())
        >>> bellman.directional_derivative([0, 25 / 3], [1, 0]).round(9).tolist()
        [0.54, 0.72]
        """
        point, direction_vector = read_values(self.mdp, values), read_values(self.mdp, direction)
        return self._core.directional_derivative(point, direction_vector, tolerance)

    def residual_derivative(self, values: Values, *, sparse: bool = False) -> Any:
        """The derivative of Lv - v: `discount * P - I` for the greedy policy. A sparse one needs SciPy.

        >>> certmdp.operators.Bellman(certmdp.examples.drone()).residual_derivative([0, 0]).round(9).tolist()
        [[-0.46, 0.36], [0.72, -0.82]]
        """
        rows, columns, entries = self._core.residual_derivative(read_values(self.mdp, values))
        shape = (self.mdp.n_states,) * 2
        if sparse:
            import scipy.sparse

            return scipy.sparse.csr_array((entries, (rows, columns)), shape=shape)
        check_dense_size(shape, len(entries), "give sparse=True")
        matrix = np.zeros(shape)
        np.add.at(matrix, (rows, columns), entries)
        return matrix

    def basis_derivative(self, basis: ArrayLike, weights: ArrayLike) -> Floats:
        """The derivative of `L(basis @ weights)` in the weights. Like `basis`, it has a row for each state.

        >>> bellman = certmdp.operators.Bellman(certmdp.examples.drone())
        >>> bellman.basis_derivative([[1], [1]], [50]).round(9).tolist()
        [[0.9], [0.9]]
        """
        features, weight_list = (
            to_float_array(basis, "the basis"),
            to_float_vector(weights, "the weights").tolist(),
        )
        if features.shape != (shape := (self.mdp.n_states, len(weight_list))):
            raise ModelError(
                f"the basis must have the shape {shape}, states by weights, not {features.shape}"
            )
        return self._core.basis_derivative(flatten_array(features), weight_list).reshape(shape)
