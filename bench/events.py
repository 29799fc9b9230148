"""Builds and solves a perishable-stock model: `MDP.from_events` against hand-vectorised NumPy and QuantEcon.

python events.py [SHELF_LIFE]

The state is the stock of each age, oldest first. Demand takes the oldest, the rest of the oldest is thrown
away, and the order arrives as the youngest. Every run has a process of its own, for its peak memory.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import certmdp

LEVELS, DISCOUNT, TOLERANCE = 11, 0.99, 1e-6
DEMAND = certmdp.events.poisson(5, maximum=20)


def sell_stock(stocks: list, order: np.ndarray, demand: np.ndarray) -> tuple[list, np.ndarray]:
    remaining = []
    for stock in stocks:
        sold = np.minimum(stock, demand)
        remaining.append(stock - sold)
        demand = demand - sold
    return [*remaining[1:], order], -(5.0 * demand + 7.0 * remaining[0] + sum(remaining[1:])) - 3.0 * order


def solve_with_events(shelf_life: int, broadcasts: bool) -> tuple:
    def step(state: dict, order: np.ndarray, demand: np.ndarray) -> tuple:
        if not broadcasts:
            demand = demand[:]  # Indexing an argument makes from_events pass flat arrays.
        next_stocks, reward = sell_stock(list(state.values()), order, demand)
        return dict(zip(state, next_stocks, strict=True)), reward

    start = time.perf_counter()
    states = {f"days_left_{k + 1}": range(LEVELS) for k in range(shelf_life)}
    # The peer keeps only expected rewards too.
    mdp = certmdp.MDP.from_events(
        step, states=states, actions=range(LEVELS), events=DEMAND, keep_outcomes=False
    )
    built = time.perf_counter()
    values = certmdp.solve(mdp, discount=DISCOUNT, tolerance=TOLERANCE).values
    return built - start, time.perf_counter() - built, mdp.nbytes, values


def solve_with_quantecon(shelf_life: int, sweeps: int) -> tuple:
    import scipy.sparse
    from quantecon.markov import DiscreteDP

    def build(shelf_life: int) -> DiscreteDP:
        n, (demand, probabilities) = LEVELS**shelf_life, DEMAND
        stocks = np.indices([LEVELS] * shelf_life, np.int32).reshape(shelf_life, n, 1, 1)
        orders = np.arange(LEVELS, dtype=np.int32).reshape(1, -1, 1)
        next_stocks, reward = sell_stock(list(stocks), orders, demand.astype(np.int32))
        columns = sum(stock * LEVELS ** (shelf_life - 1 - k) for k, stock in enumerate(next_stocks)).ravel()
        starts = np.arange(0, columns.size + 1, len(demand), dtype=np.int32)
        rows = scipy.sparse.csr_matrix((np.tile(probabilities, n * LEVELS), columns, starts), (n * LEVELS, n))
        rows.sum_duplicates()
        return DiscreteDP(
            (reward @ probabilities).ravel(), rows, DISCOUNT, *divmod(np.arange(n * LEVELS), LEVELS)
        )

    build(2).solve("mpi")  # compiles its kernels
    start = time.perf_counter()
    model = build(shelf_life)
    built = time.perf_counter()
    values = model.solve("mpi", epsilon=TOLERANCE, max_iter=10**6, k=sweeps).v
    size = sum(array.nbytes for array in (model.Q.data, model.Q.indices, model.Q.indptr, model.R))
    return built - start, time.perf_counter() - built, size, values


VARIANTS = {
    "`from_events`": partial(solve_with_events, broadcasts=True),
    "`from_events`, with flat arrays": partial(solve_with_events, broadcasts=False),
    "NumPy and QuantEcon, 20 sweeps an iteration": partial(solve_with_quantecon, sweeps=20),
    "NumPy and QuantEcon, 50 sweeps an iteration": partial(solve_with_quantecon, sweeps=50),
}


def measure_variant(variant: str, shelf_life: int) -> tuple:
    result = VARIANTS[variant](shelf_life)
    unit = 1 if sys.platform == "darwin" else 1024
    return *result, unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main(shelf_life: int) -> None:
    print("| Variant | Build, s | Solve, s | Both, s | Model, MB | Peak, MB |")
    reference = None
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for variant in VARIANTS:
            runs = [pool.submit(measure_variant, variant, shelf_life).result() for _ in range(3)]
            build, solve, size, values, peak = min(runs, key=lambda run: run[0] + run[1])
            reference = values if reference is None else reference
            np.testing.assert_allclose(values, reference, rtol=0, atol=2 * TOLERANCE)
            times = f"{build:.2f} | {solve:.2f} | {build + solve:.2f}"
            print(f"| {variant} | {times} | {size / 1e6:.0f} | {peak / 1e6:.0f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
