"""Finds the equilibrium of Aiyagari's economy with certmdp and with QuantEcon, and times the whole loop.

python aiyagari.py [ASSET_LEVELS INCOME_LEVELS]...

Both sides build their model once, get the same utilities from NumPy, start each solve from the last one's
values, and take the same steps of bisection. QuantEcon is tried with two solvers and two ways to the
stationary distribution: SciPy's sparse solver, and up to 1,000 states its own, which is dense and too
slow beyond that. Compiling is not charged, and the best of three runs counts.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse
import scipy.sparse.linalg
from quantecon.markov import DiscreteDP

import certmdp

DISCOUNT, CAPITAL_SHARE, DEPRECIATION, TOLERANCE, STEPS = 0.96, 0.36, 0.08, 1e-6, 20
# Given each pair's utility, the households' mean assets in the long run.
Supply = Callable[[np.ndarray], float]


class Economy:
    """A state is assets and then income; an action is the assets kept."""

    def __init__(self, asset_levels: int, income_levels: int) -> None:
        self.assets = np.linspace(0, 50, asset_levels)
        logarithms, self.chain = certmdp.events.rouwenhorst(income_levels, persistence=0.9, deviation=0.2)
        self.income = np.exp(logarithms)
        self.labour = np.linalg.matrix_power(self.chain, 1000)[0] @ self.income
        self.wealth, self.level = np.divmod(np.arange(asset_levels * income_levels), income_levels)

    def find_equilibrium(self, household: Callable[["Economy"], Supply]) -> tuple[float, float, float]:
        """The interest rate, the capital, and the seconds spent on utilities."""
        supply, low, high, utility_seconds = household(self), 0.0, 1 / DISCOUNT - 1, 0.0
        for _ in range(STEPS):
            start_time, rate = time.perf_counter(), (low + high) / 2
            intensity = (CAPITAL_SHARE / (rate + DEPRECIATION)) ** (1 / (1 - CAPITAL_SHARE))
            wage = (1 - CAPITAL_SHARE) * intensity**CAPITAL_SHARE
            cash = (1 + rate) * self.assets[self.wealth] + wage * self.income[self.level]
            consumption = (cash[:, None] - self.assets).ravel()
            utility = np.log(consumption, out=np.full(consumption.shape, -np.inf), where=consumption > 0)
            utility_seconds += time.perf_counter() - start_time
            capital = supply(utility)
            low, high = (low, rate) if capital > intensity * self.labour else (rate, high)
        return rate, capital, utility_seconds


def prepare_certmdp(economy: Economy) -> Supply:
    n, m, k = len(economy.wealth), len(economy.assets), len(economy.income)
    states, next_assets = np.divmod(np.arange(n * m), m)
    after_saving = scipy.sparse.kron(scipy.sparse.identity(m), economy.chain, "csr")
    rows = next_assets * k + economy.level[states]
    model = certmdp.MDP.from_pairs(states, next_assets, after_saving, np.zeros(n * m), rows=rows)
    solution = distribution = None

    def supply(utility: np.ndarray) -> float:
        nonlocal solution, distribution
        solution = certmdp.solve(
            model.with_rewards(utility), DISCOUNT, tolerance=TOLERANCE, initial_values=solution
        )
        distribution = certmdp.chain(solution).stationary(guess=distribution)
        return distribution.by_state @ economy.assets[solution.policy]

    return supply


def solve_stationary_sparse(result: object) -> np.ndarray:
    """The balance equations, with the first state's weight fixed at 1."""
    chain = result.mc.P
    system = (scipy.sparse.identity(chain.shape[0]) - chain.T).tocsc()
    weights = np.append(1, scipy.sparse.linalg.spsolve(system[1:, 1:], -system[1:, 0].toarray().ravel()))
    return weights / weights.sum()


def prepare_quantecon(economy: Economy, method: str, stationary: Callable) -> Supply:
    """In the sparse form by pairs. The dense form of QuantEcon's lectures is far slower."""
    n, m, k = len(economy.wealth), len(economy.assets), len(economy.income)
    states, next_assets = np.divmod(np.arange(n * m), m)
    entries = economy.chain[economy.level[states]].ravel(), (next_assets[:, None] * k + np.arange(k)).ravel()
    rows = scipy.sparse.csr_matrix((*entries, np.arange(0, n * m * k + 1, k)), (n * m, n))
    model, values = DiscreteDP(np.zeros(n * m), rows, DISCOUNT, states, next_assets), None

    def supply(utility: np.ndarray) -> float:
        nonlocal values
        model.R = utility
        # Its own start for modified policy iteration is meant for models without minus infinity.
        start = np.zeros(n) if values is None else values
        result = model.solve(method, v_init=start, epsilon=TOLERANCE, max_iter=10_000)
        values = result.v
        return stationary(result) @ economy.assets[result.sigma]

    return supply


VARIANTS = {"certmdp": prepare_certmdp} | {
    f"{method}, {name}": partial(prepare_quantecon, method=method, stationary=stationary)
    for method in ("pi", "mpi")
    for name, stationary in [
        ("QuantEcon", lambda r: r.mc.stationary_distributions[0]),
        ("spsolve", solve_stationary_sparse),
    ]
}


def race_economy(economy: Economy) -> None:
    results = {}
    for name, household in VARIANTS.items():
        if name.endswith("QuantEcon") and len(economy.wealth) > 1000:
            continue
        Economy(200, 2).find_equilibrium(household)  # compiles
        runs: list[tuple] = []
        while len(runs) < 3 and sum(run[0] for run in runs) < 8:
            start_time, equilibrium_result = time.perf_counter(), economy.find_equilibrium(household)
            runs.append((time.perf_counter() - start_time, *equilibrium_result))
        seconds, rate, capital, utility_seconds = results[name] = min(runs)
        np.testing.assert_allclose((rate, capital), results["certmdp"][1:3], rtol=1e-6)
        ratio = seconds / results["certmdp"][0]
        times = f"{1e3 * seconds:.0f} | {1e3 * utility_seconds:.0f} | {ratio:.1f}x"
        print(
            f"| {len(economy.assets)} x {len(economy.income)} | {name} | {rate:.5%} | {times} |", flush=True
        )


if __name__ == "__main__":
    sizes = list(map(int, sys.argv[1:])) or [200, 2, 500, 7]
    print("| Levels | Variant | Interest | Whole loop, ms | Of which utilities | Against certmdp |")
    for size in zip(sizes[::2], sizes[1::2], strict=True):
        race_economy(Economy(*size))
