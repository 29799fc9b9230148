"""Times `certmdp.lqr` against SciPy's Riccati solver, on random unstable systems.

python lqr.py [STATES ...]
"""

import sys
import timeit
from functools import partial

import numpy as np
from scipy.linalg import solve_discrete_are

import certmdp


def compute_residual(A: np.ndarray, B: np.ndarray, Q: np.ndarray, R: np.ndarray, X: np.ndarray) -> float:
    gain = np.linalg.solve(R + B.T @ X @ B, B.T @ X @ A)
    return abs(Q + A.T @ X @ (A - B @ gain) - X).max() / abs(X).max()


def compare_solvers(n: int, singular: bool) -> str:
    random, m = np.random.default_rng(0), max(n // 4, 1)
    A, B = random.normal(size=(n, n)) * 1.1 / np.sqrt(n), random.normal(size=(n, m))
    Q, R = np.eye(n), np.eye(m) * (not singular)
    solve_certmdp = partial(certmdp.lqr, A, B, state_cost=Q, control_cost=R)
    solve_scipy = partial(solve_discrete_are, A, B, Q, R)
    certmdp_ms, scipy_ms = (
        1e3 * min(timeit.repeat(solve, number=1, repeat=5)) for solve in (solve_certmdp, solve_scipy)
    )
    errors = (f"{compute_residual(A, B, Q, R, X):.0e}" for X in (solve_certmdp().cost_matrix, solve_scipy()))
    cells = (
        n,
        m,
        "0" if singular else "I",
        f"{certmdp_ms:.3g}",
        f"{scipy_ms:.3g}",
        f"{scipy_ms / certmdp_ms:.1f}x",
        *errors,
    )
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    print("| States | Controls | R | certmdp | SciPy | Speed-up | Residual | SciPy's |")
    for size in map(int, sys.argv[1:] or [4, 50, 200]):
        print(compare_solvers(size, singular=False), compare_solvers(size, singular=True), sep="\n")
