"""Time total and average reward beside Storm in its sound mode and, for the average, MDPSolver.

    python undiscounted.py                     every model
    python undiscounted.py total:marsh         only these

Each solver solves to 1e-8 of the largest value or gain, in a process of its own, from a model that is already
built. The best of up to three runs counts. A peer is stopped at `--timeout-factor` times the time of certmdp.
"""

import argparse
import multiprocessing
import signal
from collections.abc import Callable
from functools import partial
from time import perf_counter

import numpy as np
import peers
from models import Arrays
from peers import Run
from undiscounted_models import AVERAGE, TOTAL

ACCURACY = 1e-8
TIMEOUT_S = 20


def prepare_certmdp(average: bool, m: Arrays, tolerance: float | None) -> Run:
    import certmdp

    mdp = certmdp.MDP.from_pairs(m.states, m.actions, m.transitions, rewards=m.rewards)
    if average:
        return lambda: certmdp.solve(mdp, average=True, tolerance=tolerance).gain
    return lambda: certmdp.solve(mdp, discount=1, until=[m.n_states - 1], tolerance=tolerance).values


def prepare_storm(average: bool, method: str | None, m: Arrays, tolerance: float) -> Run:
    import stormpy

    # Storm takes no negative rewards, so these become costs. A constant only shifts the gain.
    constant = m.rewards.max() if average else 0.0
    model = peers.build_storm_model(m, constant - m.rewards)
    query = stormpy.parse_property("Rmin=? [LRA]" if average else 'Rmin=? [F "last"]')
    environment = stormpy.environments.sound()
    settings = environment.solver().min_max()
    settings.precision = stormpy.Rational(tolerance)
    settings.relative_termination_criterion = False
    if method:
        settings.method = getattr(stormpy.environments.MinMaxMethod, method)

    def run() -> np.ndarray:
        result = stormpy.model_checking(model, query, environment=environment)
        return constant - np.array(result.get_finite_value_vector())

    return run


Solver = Callable[[Arrays, float], Run]
PEERS: dict[str, dict[str, Solver]] = {
    "total": {
        "storm:sound": partial(prepare_storm, False, None),
        "storm:optimistic": partial(prepare_storm, False, "OPTIMISTIC_VALUE_ITERATION"),
        "storm:sound-vi": partial(prepare_storm, False, "SOUND_VALUE_ITERATION"),
    },
    "average": {
        "mdpsolver:mpi": partial(peers.prepare_mdpsolver, "mpi", "standard", True, criterion="average"),
        "mdpsolver:vi": partial(peers.prepare_mdpsolver, "vi", "standard", True, criterion="average"),
        "storm:sound": partial(prepare_storm, True, None),
    },
}


def run_worker(solver: Solver, m: Arrays, tolerance: float, timeout: float, pipe) -> None:
    times: list[float] = []
    while len(times) < 3 and sum(times) < 2:
        run = solver(m, tolerance)
        signal.setitimer(signal.ITIMER_REAL, timeout)
        start = perf_counter()
        values = run()
        times.append(perf_counter() - start)
        signal.setitimer(signal.ITIMER_REAL, 0)
    pipe.send((min(times), values))


def measure_solver(solver: Solver, m: Arrays, tolerance: float | None, timeout: float):
    """Seconds and values, or None after a timeout."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    worker = multiprocessing.get_context("fork").Process(
        target=run_worker, args=(solver, m, tolerance, timeout, sender)
    )
    worker.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        worker.join()
        if worker.exitcode != -signal.SIGALRM:
            raise
        return None


def race_model(name: str, timeout_factor: float) -> None:
    criterion, model = name.split(":")
    m, certmdp = (
        {"total": TOTAL, "average": AVERAGE}[criterion][model](),
        partial(prepare_certmdp, criterion == "average"),
    )
    if not (first := measure_solver(certmdp, m, None, TIMEOUT_S)):
        return print(f"{name:22}{m.n_states:9}  certmdp did not finish in {TIMEOUT_S} s", flush=True)
    tolerance = ACCURACY * float(np.abs(first[1]).max())
    seconds, values = measure_solver(certmdp, m, tolerance, 2 * TIMEOUT_S)
    best, best_peer, error = timeout_factor * seconds, None, 0.0
    for peer, solver in PEERS[criterion].items():
        if result := measure_solver(solver, m, tolerance, best):
            # MDPSolver gives relative values and no gain; one backup of them does.
            peer_values = result[1] if peer.startswith("storm") else compute_gain(m, result[1])
            best, best_peer, error = result[0], peer, float(np.abs(peer_values - values).max()) / tolerance
    summary = f"{best_peer}, {error:.2g} tolerances apart" if best_peer else "no peer finished in that time"
    print(
        f"{name:22}{m.n_states:9}{1e3 * seconds:10.0f}{1e3 * best:10.0f}{best / seconds:7.1f}x  {summary}",
        flush=True,
    )


def compute_gain(m: Arrays, relative: np.ndarray) -> np.ndarray:
    return np.maximum.reduceat(m.rewards + m.transitions @ relative, m.first_pair[:-1]) - relative


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    all_names = [f"total:{name}" for name in TOTAL] + [f"average:{name}" for name in AVERAGE]
    parser.add_argument("names", nargs="*", default=all_names)
    parser.add_argument("--timeout-factor", type=float, default=3)
    args = parser.parse_args()
    print(f"{'model':22}{'states':>9}{'solve ms':>10}{'peer ms':>10}")
    for name in args.names:
        race_model(name, args.timeout_factor)


if __name__ == "__main__":
    main()
