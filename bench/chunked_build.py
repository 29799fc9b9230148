"""Builds a random model in chunks and solves it. Reports the time and the peak memory, on Linux.

python bench/chunked_build.py                    # 10^9 non-zeros; needs 15 GB
python bench/chunked_build.py --states 1000000
python bench/chunked_build.py --garnet           # the built-in generator, in Rust
"""

import argparse
import resource
import time

import numpy as np
from scipy import sparse

import certmdp

ACTIONS, SUCCESSORS = 5, 20


def generate_chunks(n_states, size):
    """A row has a next state in each of 20 equal intervals, so it is sorted and has no duplicates."""
    random, interval_length = np.random.default_rng(0), n_states // SUCCESSORS
    for first in range(0, n_states, size):
        states, actions = divmod(np.arange(first * ACTIONS, min(first + size, n_states) * ACTIONS), ACTIONS)
        shape = len(states), SUCCESSORS
        columns = random.integers(interval_length, size=shape, dtype=np.int32)
        columns += interval_length * np.arange(SUCCESSORS, dtype=np.int32)
        starts = SUCCESSORS * np.arange(len(states) + 1, dtype=np.int32)
        rows = sparse.csr_array(
            (random.random(shape).ravel(), columns.ravel(), starts), (len(states), n_states)
        )
        yield states, actions, rows, random.random(len(states))


def print_step(step, start):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{step}: {time.perf_counter() - start:.1f} s, peak so far {peak:.2f} GB", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--states", type=int, default=10_000_000)
    parser.add_argument("--chunk", type=int, default=10_000, help="the states in a chunk")
    parser.add_argument("--garnet", action="store_true")
    parser.add_argument("--checkpoint", help="a file to save to after every iteration")
    arguments = parser.parse_args()
    n_states, n_pairs = arguments.states, arguments.states * ACTIONS
    nonzeros = n_pairs * SUCCESSORS

    start = time.perf_counter()
    if arguments.garnet:
        mdp = certmdp.examples.garnet(states=n_states, actions=ACTIONS, successors=SUCCESSORS)
    else:
        chunks = generate_chunks(n_states, arguments.chunk)
        mdp = certmdp.MDP.from_chunks(chunks, normalize=True, n_pairs=n_pairs, nonzeros=nonzeros)
    print_step("build", start)
    print(f"{nonzeros:,} non-zeros in {mdp.nbytes / 1e9:.2f} GB")

    start = time.perf_counter()
    checkpoint_options = (
        {"checkpoint": arguments.checkpoint, "checkpoint_every": 0} if arguments.checkpoint else {}
    )
    solution = certmdp.solve(mdp, discount=0.9, **checkpoint_options)
    print_step("solve", start)
    print(f"{solution.iterations} iterations, error at most {solution.error_bound:.1e}; {solution.reason}")
    print(solution.work)


if __name__ == "__main__":
    main()
