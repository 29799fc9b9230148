"""The regulator, against SciPy and QuantEcon."""

import pickle

import numpy as np
import pytest
import quantecon
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, solve_discrete_are

import certmdp

KINDS = ["plain", "cross term", "singular A", "low-rank Q", "no Q", "singular R", "indefinite"]


def build_random_problem(seed, kind="plain"):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(2, 13))
    m = int(rng.integers(n // 4 + 1, n + 1))
    A, B = rng.normal(size=(n, n)) * 1.2 / np.sqrt(n), rng.normal(size=(n, m))
    root = rng.normal(size=(n + m, n + m))
    joint = root @ root.T
    Q, R, N = joint[:n, :n], joint[n:, n:], joint[:n, n:] * (kind == "cross term")
    if kind == "singular A":
        A[:, 0] = 0
    if kind in ("low-rank Q", "no Q"):
        Q = np.outer(Q[0], Q[0]) * (kind != "no Q")
    if kind == "singular R":
        R[0] = R[:, 0] = 0
    if kind == "indefinite":
        # Adding the change in x'Px to the cost leaves the best gain as it was.
        P = np.diag(rng.normal(size=n)) * 30
        Q, R, N = Q + A.T @ P @ A - P, R + B.T @ P @ B, A.T @ P @ B
    return A, B, (Q + Q.T) / 2, (R + R.T) / 2, N


@pytest.mark.parametrize("kind", KINDS)
def test_lqr_agrees_with_scipy(kind):
    for seed in range(40):
        A, B, Q, R, N = build_random_problem(seed, kind)
        discount = 1.0 if seed % 2 or kind == "indefinite" else 0.9
        result = certmdp.lqr(A, B, state_cost=Q, control_cost=R, cross_cost=N, discount=discount)
        a, b = np.sqrt(discount) * A, np.sqrt(discount) * B
        X = solve_discrete_are(a, b, Q, R, s=N)
        assert_allclose(result.cost_matrix, X, rtol=0, atol=1e-9 * max(abs(X).max(), 1))
        assert_allclose(result.gain, np.linalg.solve(R + b.T @ X @ b, b.T @ X @ a + N.T), atol=1e-7)
        assert result.spectral_radius == pytest.approx(
            abs(np.linalg.eigvals(A - B @ result.gain)).max(), abs=0.02
        )
        assert result.spectral_radius < discount**-0.5
        assert result.residual <= 1e-11 * max(abs(X).max(), 1)


@pytest.mark.parametrize("kind", ["plain", "no Q", "singular R"])
def test_lqr_is_invariant_under_scaling(kind):
    for seed in range(20):
        A, B, Q, R, _ = build_random_problem(seed, kind)
        x, u = (10 ** np.random.default_rng(seed).uniform(-4, 4, size) for size in B.shape)
        plain = certmdp.lqr(A, B, state_cost=Q, control_cost=R)
        scaled = certmdp.lqr(
            A * x / x[:, None],
            B * u / x[:, None],
            state_cost=Q * np.outer(x, x),
            control_cost=R * np.outer(u, u),
        )
        assert_allclose(scaled.gain * u[:, None] / x, plain.gain, atol=1e-8)


def test_horizon_agrees_with_quantecon():
    A, B, Q, R, N = build_random_problem(3, "cross term")
    C = np.random.default_rng(0).normal(size=(len(A), 2))
    arguments = {"cross_cost": N, "noise": C @ C.T, "discount": 0.95}
    result = certmdp.lqr(A, B, state_cost=Q, control_cost=R, horizon=7, terminal_cost=2 * Q, **arguments)
    expected = quantecon.LQ(R, Q, A, B, C=C, N=N.T, beta=0.95, T=7, Rf=2 * Q)
    for stage in reversed(range(7)):
        expected.update_values()
        assert_allclose(result.gain[stage], expected.F, atol=1e-10)
        assert_allclose(result.cost_matrix[stage], expected.P, atol=1e-9)
        assert result.constant[stage] == pytest.approx(expected.d)
    stationary = quantecon.LQ(R, Q, A, B, C=C, N=N.T, beta=0.95).stationary_values()
    assert certmdp.lqr(A, B, state_cost=Q, control_cost=R, **arguments).constant == pytest.approx(
        stationary[2]
    )


ROTATION = [[0.6, -0.8], [0.8, 0.6]]


@pytest.mark.parametrize("mode", [[[1.0]], [[-1.0]], ROTATION, [[1.0, 1.0], [0.0, 1.0]], [[1.5]]], ids=str)
def test_unstabilizable_and_undetectable_modes_are_found_in_any_basis(mode):
    for seed in range(10):
        rng, k = np.random.default_rng(seed), len(mode)
        A, B = block_diag(mode, rng.normal(size=(3, 3))), rng.normal(size=(k + 3, 2))
        rotation, rest = np.linalg.qr(rng.normal(size=A.shape))[0], np.diag([0] * k + [1] * 3)
        with pytest.raises(certmdp.ModelError, match="not stabilizable"):
            certmdp.lqr(
                rotation @ A @ rotation.T,
                rotation @ rest @ B,
                state_cost=np.eye(k + 3),
                control_cost=np.eye(2),
            )
        if mode != [[1.5]]:
            with pytest.raises(certmdp.ModelError, match="on the unit circle costs nothing"):
                certmdp.lqr(
                    rotation @ A @ rotation.T,
                    rotation @ B,
                    state_cost=rotation @ rest @ rotation.T,
                    control_cost=np.eye(2),
                )


def test_simulated_cost_matches_prediction():
    A, B, Q, R, N = build_random_problem(5, "cross term")
    result, start = (
        certmdp.lqr(A, B, state_cost=Q, control_cost=R, cross_cost=N, discount=0.9),
        np.ones(len(A)),
    )
    A[:] = 0
    run = pickle.loads(pickle.dumps(result)).simulate(start, 400)
    assert run.total_cost == pytest.approx(result.cost(start))
    assert_allclose(run.controls, result.control(run.states[:-1]), atol=1e-12)
    noisy = certmdp.lqr(1, 1, state_cost=1, control_cost=1, noise=4)
    assert noisy.simulate(0, 1e5, seed=1).costs.mean() == pytest.approx(noisy.average_cost, rel=0.02)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"state_cost": [1, 1]}, "state_cost is 2 by 1, but must be 1 by 1"),
        ({"control_cost": 1j}, "real numbers"),
        ({"noise": np.ones((1, 1, 1))}, "must be a matrix"),
        ({"horizon": -1}, "horizon= must be an integer"),
        ({"horizon": 0}, "at least 1"),
        ({"discount": np.nan}, "between 0 and 1"),
    ],
)
def test_invalid_input(change, message):
    with pytest.raises(certmdp.ModelError, match=message):
        certmdp.lqr(1, 1, **{"state_cost": 1, "control_cost": 1} | change)
