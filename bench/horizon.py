"""Times backward induction against QuantEcon's, on the models of 100,000 states or more.

Both keep the values and the policy of every stage, and neither is charged for building its model. A time is
the best of several runs, and the two answers must agree within certmdp's bound.
"""

import argparse
import time

import models
import numpy as np
from quantecon.markov import DiscreteDP, backward_induction

import certmdp

MODELS = {
    "garnet": models.garnet,
    "rover": models.rover,
    "scheduler": lambda: models.scheduler(cap=320),
    "tandem": lambda: models.tandem(cap=320),
    "forest": models.forest,
    "pendulum": lambda: models.pendulum(side=321),
}


def measure_best_time(run, repeats):
    times = []
    for _ in range(repeats):
        result = None  # frees the last run's tables before the clock starts
        start = time.perf_counter()
        result = run()
        times.append(time.perf_counter() - start)
    return min(times), result


def race_model(name, stages, repeats):
    m = MODELS[name]()
    mdp = certmdp.MDP.from_pairs(m.states, m.actions, m.transitions, rewards=m.rewards)
    peer = DiscreteDP(m.rewards, m.transitions, m.discount, m.states, m.actions)
    backward_induction(peer, 1)  # compiles its kernels
    certmdp_seconds, solution = measure_best_time(
        lambda: certmdp.solve(mdp, m.discount, horizon=stages), repeats
    )
    peer_seconds, (values, _) = measure_best_time(lambda: backward_induction(peer, stages), repeats)
    if not np.abs(values - solution.values).max() <= 2 * solution.error_bound:
        raise SystemExit(f"{name}: the values differ")
    print(
        f"| {name} | {m.n_states:,} | {1e3 * peer_seconds:,.0f} ms | {1e3 * certmdp_seconds:,.0f} ms "
        f"| {peer_seconds / certmdp_seconds:.1f} | {solution.error_bound:.0e} |",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--stages", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    print("| Model | States | QuantEcon | certmdp | Ratio | Error bound |\n|---|---|---|---|---|---|")
    for name in arguments.names:
        race_model(name, arguments.stages, arguments.repeats)
