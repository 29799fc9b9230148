"""Time `auto` beside certmdp's own named methods, at the race's tolerance and at the default one.

    python methods.py                             the race's large models
    python methods.py --suite other_models:OTHERS

A method gets three times as long as `auto` took; "-" means that it did not finish in that time.
"""

import argparse
import importlib
from math import inf
from time import perf_counter

import numpy as np
from race import ACCURACY

import certmdp

METHODS = {
    "VI": "value-iteration",
    "GS": "gauss-seidel",
    "PI": "policy-iteration",
    "MPI": "modified-policy-iteration",
}


def measure_best_time(mdp: certmdp.MDP, **settings) -> float:
    times: list[float] = []
    while len(times) < 3 or (len(times) < 30 and sum(times) < 0.2):
        start = perf_counter()
        try:
            certmdp.solve(mdp, **settings)
        except certmdp.ConvergenceError:
            return inf
        times.append(perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--suite", default="models:LARGE", help="MODULE:DICT of model builders")
    args = parser.parse_args()
    module, variable = args.suite.split(":")
    suite = getattr(importlib.import_module(module), variable)
    print(f"{'ms':20}" + "".join(f"{title:>10}" for title in ("default", "auto", *METHODS, "auto/best")))
    worst = 0.0
    for name in args.names or suite:
        m = suite[name]()
        mdp = certmdp.MDP.from_pairs(m.states, m.actions, m.transitions, rewards=m.rewards)
        tolerance = ACCURACY * float(np.abs(certmdp.solve(mdp, discount=m.discount).values).max())
        auto = measure_best_time(mdp, discount=m.discount, tolerance=tolerance)
        settings = {"discount": m.discount, "tolerance": tolerance, "time_limit": 3 * auto}
        named = [measure_best_time(mdp, method=method, **settings) for method in METHODS.values()]
        times = [measure_best_time(mdp, discount=m.discount), auto, *named]
        cells = "".join(f"{1e3 * seconds:10.2f}" if seconds < inf else f"{'-':>10}" for seconds in times)
        print(f"{name:20}{cells}{auto / min(named):10.2f}", flush=True)
        worst = max(worst, auto / min(named))
    print(f"auto takes at most {worst:.2f} times as long as the best named method")


if __name__ == "__main__":
    main()
