"""Operator equations, with functions written in Python."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import certmdp
from certmdp.operators import Bellman, newton_kantorovich, successive_approximation


@pytest.mark.parametrize("sparse", [False, True])
def test_newton_iterates_equal_policy_iteration(sparse):
    mdp = certmdp.examples.scheduler()
    bellman, values = Bellman(mdp, 0.99), np.zeros(mdp.n_states)
    derivative = partial(bellman.residual_derivative, sparse=sparse)
    newton = newton_kantorovich(bellman.residual, derivative, values, keep_iterates=True)
    assert newton.iterations > 2
    for iterate in newton.iterates[1:]:
        values = certmdp.evaluate(mdp, certmdp.greedy_policy(mdp, values, 0.99), 0.99, tolerance=1e-9).values
        assert_allclose(iterate, values, rtol=0, atol=1e-8)


@pytest.mark.parametrize("mdp", [certmdp.examples.bridge_deck(), certmdp.examples.rover()], ids=repr)
def test_derivatives_match_finite_differences(mdp):
    rng, bellman = np.random.default_rng(0), Bellman(mdp, 0.9)
    basis, weights, direction = (
        rng.normal(size=(mdp.n_states, 3)),
        [3, -2, 5],
        rng.normal(size=mdp.n_states),
    )

    def slope(values, direction):
        return (bellman(values + 1e-6 * direction) - bellman(values)) / 1e-6

    for values in basis @ weights, np.zeros(mdp.n_states):
        assert_allclose(
            bellman.directional_derivative(values, direction), slope(values, direction), atol=1e-5
        )
    slopes = np.column_stack([slope(basis @ weights, column) for column in basis.T])
    assert_allclose(bellman.basis_derivative(basis, weights), slopes, atol=1e-5)


def test_point_keeps_its_shape():
    target = np.arange(6.0).reshape(2, 3)
    result = successive_approximation(lambda x: (x + target) / 2, np.zeros((2, 3)), modulus=0.5)
    assert abs(result.point - target).max() <= result.error_bound <= 1e-8
    with pytest.raises(certmdp.ModelError, match=r"the shape \(2, 3\), not \(3, 2\)"):
        successive_approximation(np.transpose, target, modulus=0.5)


def test_iteration_errors_propagate():
    with pytest.raises(certmdp.ConvergenceError, match="limit on iterations") as caught:
        successive_approximation(lambda x: x / 2, 8, modulus=0.5, max_iterations=2)
    assert (caught.value.solution.point, caught.value.solution.error_bound) == (2, pytest.approx(2))
    with pytest.raises(ZeroDivisionError):
        newton_kantorovich(np.cos, lambda _: 1 / 0, 1)
    with pytest.raises(certmdp.ConvergenceError, match="singular"):
        newton_kantorovich(np.cos, np.sin, 0)
