"""Times simulation and the stationary distribution against QuantEcon and SciPy.

    python bench/chains.py [simulation | CHAIN ...]

Each solver starts from the transition matrix in its own form. A peer's time is that of its fastest method
whose answer is within 1e-9 of the reference, summed over the states.
"""

import multiprocessing
import sys
import time
from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as la
from models import garnet, tandem
from quantecon import MarkovChain, tauchen

import certmdp

ACCURACY = 1e-9
# A peer's method times out after this many seconds.
PEER_TIMEOUT_S = 3.0


def savings(assets: int, shocks: int = 7) -> sp.csr_matrix:
    """Optimal saving under a Markov wage, by endogenous grid points, interpolated linearly."""
    wages = tauchen(shocks, 0.9, 0.2)
    grid, income, gross = np.linspace(0, 60, assets), np.exp(wages.state_values), 1.03
    cash = gross * grid[:, None] + income
    saved = np.zeros_like(cash)
    for _ in range(400):
        today = (0.96 * gross * (cash - saved) ** -2.0 @ wages.P.T) ** -0.5
        saved = np.column_stack([np.interp(cash[:, z], today[:, z] + grid, grid) for z in range(shocks)])
    below, share = np.divmod(np.minimum(saved.ravel() / grid[1], assets - 1 - 1e-9), 1)
    probabilities = np.tile(wages.P, (assets, 1))
    first = below.astype(int)[:, None] * shocks
    values = np.hstack([(1 - share)[:, None] * probabilities, share[:, None] * probabilities])
    n = assets * shocks
    matrix = sp.csr_matrix(
        (values.ravel(), (first + np.arange(2 * shocks)).ravel(), np.arange(n + 1) * 2 * shocks)
    )
    matrix.resize(n, n)
    matrix.eliminate_zeros()
    return matrix


def queues(side: int) -> sp.csr_matrix:
    """Two queues in series, each served at 0.35 with arrivals at 0.3."""
    return tandem(side - 1).transitions[3::4]


def machines(side: int) -> sp.csr_matrix:
    """Three queues, each of which gets arrivals and passes what it has served on to the next."""
    up, down, same = sp.eye(side, k=1), sp.eye(side, k=-1), sp.eye(side)
    events = [(0.1, up, same, same), (0.05, same, up, same), (0.03, same, same, up)]
    events += [(0.14, down, up, same), (0.19, same, down, up), (0.22, same, same, down)]
    moves = sum(probability * sp.kron(sp.kron(a, b, "csr"), c, "csr") for probability, a, b, c in events)
    return sp.csr_matrix(moves + sp.diags(1 - np.ravel(moves.sum(axis=1))))


def web(n: int) -> sp.csr_matrix:
    """Pages with 3 to 30 links, half to pages nearby and half to popular ones."""
    random = np.random.default_rng(0)
    pages = np.arange(n).repeat(np.minimum(2 + random.geometric(1 / 6, n), 30))
    nearby = (pages + random.integers(-50, 51, len(pages))) % n
    popular = random.permutation(n)[(n * random.random(len(pages)) ** 3).astype(int)]
    targets = np.where(random.random(len(pages)) < 0.5, nearby, popular)
    return sp.csr_matrix((1 / np.bincount(pages)[pages], (pages, targets)), (n, n))


def register(bits: int) -> sp.csr_matrix:
    """The last so many answers of a source whose next two depend on them all."""
    n = 2**bits
    probabilities = np.random.default_rng(1).dirichlet(np.ones(4), n)
    targets = (4 * np.arange(n)[:, None] + np.arange(4)) % n
    return sp.csr_matrix((probabilities.ravel(), targets.ravel(), 4 * np.arange(n + 1)), (n, n))


def towns(n: int, size: int = 500) -> sp.csr_matrix:
    """People with 4 to 20 contacts, of whom one in five lives in another town."""
    random = np.random.default_rng(2)
    people = np.arange(n).repeat(random.integers(4, 21, n))
    at_home = people - people % size + random.integers(size, size=len(people))
    contacts = np.where(random.random(len(people)) < 0.8, at_home, random.integers(n, size=len(people)))
    return sp.csr_matrix((1 / np.bincount(people)[people], (people, contacts)), (n, n))


CHAINS: dict[str, Callable[[], sp.csr_matrix]] = {
    "savings-3500": lambda: savings(500),
    "savings-100000": lambda: savings(14_286),
    "queues-3500": lambda: queues(59),
    "queues-100000": lambda: queues(316),
    "random-3500": lambda: garnet(3500, 1).transitions,
    "random-100000": lambda: garnet(100_000, 1).transitions,
    "web-100000": lambda: web(100_000),
    # These had no part in choosing the methods.
    "machines-30000": lambda: machines(31),
    "register-65536": lambda: register(16),
    "towns-100000": lambda: towns(100_000),
}


def build_model(matrix: sp.csr_matrix) -> tuple[certmdp.MDP, np.ndarray]:
    states = np.arange(matrix.shape[0])
    policy = np.zeros_like(states)
    return certmdp.MDP.from_pairs(states, policy, matrix, rewards=states / len(states)), policy


def measure_best_time(run: Callable[[], object]) -> tuple[float, object]:
    """The best of up to seven runs, or of as many as fit in half a second."""
    times: list[float] = []
    while len(times) < 7 and sum(times) < 0.5:
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return min(times), result


def build_peers(matrix: sp.csr_matrix, anchor: int) -> dict[str, Callable[[], np.ndarray]]:
    """`anchor` is a state with much mass, which the direct solver is given at no cost."""
    n, transpose = matrix.shape[0], matrix.T.tocsr()
    system, uniform = (sp.identity(n) - transpose).tocsr(), np.full(n, 1 / n)
    unit = sp.csr_matrix(([1.0], ([anchor], [anchor])), (n, n))
    anchored, rhs = (system + unit).tocsc(), unit[anchor].toarray().ravel()

    def run_power_iteration() -> np.ndarray:
        distribution = uniform
        while True:
            for _ in range(10):
                previous, distribution = distribution, transpose @ distribution
            if np.abs(distribution - previous).sum() < ACCURACY / 100:
                return distribution

    def prepare_krylov(method: Callable, rtol: float) -> Callable[[], np.ndarray]:
        return lambda: method(system, np.zeros(n) - system @ uniform, rtol=rtol, maxiter=10**5)[0] + uniform

    methods = {"power iteration": run_power_iteration, "spsolve": lambda: la.spsolve(anchored, rhs)}
    for tolerance in (1e-9, 1e-11):
        methods[f"eigs {tolerance}"] = lambda t=tolerance: (
            la.eigs(transpose, 1, v0=uniform, tol=t)[1][:, 0].real
        )
        methods[f"bicgstab {tolerance}"] = prepare_krylov(la.bicgstab, tolerance)
    methods["gmres"] = prepare_krylov(la.gmres, 1e-10)
    # QuantEcon makes the matrix dense.
    if n < 10_000:
        methods["QuantEcon"] = lambda: MarkovChain(matrix).stationary_distributions[0]
    return methods


def measure_peer(run: Callable[[], np.ndarray], reference: np.ndarray, timeout: float) -> float:
    """The time of a method in a process of its own; infinite if it is too slow or too inaccurate."""

    def run_worker() -> None:
        seconds, distribution = measure_best_time(run)
        if np.abs(distribution / distribution.sum() - reference).sum() <= ACCURACY:
            result.value = seconds

    context = multiprocessing.get_context("fork")
    result = context.Value("d", np.inf)
    process = context.Process(target=run_worker)
    process.start()
    process.join(timeout)
    process.kill()
    return result.value


def race_stationary(name: str) -> None:
    matrix = CHAINS[name]()
    mdp, policy = build_model(matrix)
    certmdp_seconds, result = measure_best_time(lambda: certmdp.chain(mdp, policy).stationary())
    times: dict[str, float] = {}
    for method, run in build_peers(matrix, int(result.by_state.argmax())).items():
        times[method] = measure_peer(
            run, result.by_state, min([PEER_TIMEOUT_S, *(1 + 2 * t for t in times.values())])
        )
    best = min(times, key=times.__getitem__)
    print(
        f"{name:15} {1e3 * certmdp_seconds:8.2f} ms by {result.method:23} "
        f"{1e3 * times[best]:8.2f} ms by {best:16}{times[best] / certmdp_seconds:5.1f}x",
        flush=True,
    )


def race_simulation(name: str, matrix: sp.csr_matrix, episodes: int = 2000, steps: int = 2000) -> None:
    mdp, policy = build_model(matrix)
    certmdp_seconds, _ = measure_best_time(
        lambda: certmdp.simulate(mdp, policy, episodes=episodes, steps=steps, start=0)
    )
    peer_seconds = np.inf
    for form in [matrix, matrix.toarray()] if matrix.shape[0] < 10_000 else [matrix]:
        chain = MarkovChain(form)
        chain.simulate_indices(2, init=0)  # compiles its kernel
        peer_seconds = min(
            peer_seconds, measure_best_time(lambda c=chain: c.simulate_indices(steps + 1, 0, episodes, 0))[0]
        )
    rates = [1e-6 * episodes * steps / seconds for seconds in (certmdp_seconds, peer_seconds)]
    print(
        f"{name:15} {rates[0]:6.0f} million steps/s, QuantEcon {rates[1]:4.0f} "
        f"{peer_seconds / certmdp_seconds:5.1f}x",
        flush=True,
    )


if __name__ == "__main__":
    MarkovChain([[0.5, 0.5], [0.5, 0.5]]).stationary_distributions  # noqa: B018, compiles its kernel
    for name in sys.argv[1:] or ["simulation", *CHAINS]:
        if name != "simulation":
            race_stationary(name)
            continue
        race_simulation("queues-49", queues(7))
        for chain_name in ("savings-3500", "savings-100000", "random-100000"):
            race_simulation(chain_name, CHAINS[chain_name]())
