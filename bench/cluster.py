"""Times certmdp on several ranks of one machine beside one process, and measures each rank's memory.

    cargo build --release -p certmdp-cli -p certmdp-mpi --bins --examples
    python bench/cluster.py                 # stored models through the commands; a matrix-free one in Rust
    python bench/cluster.py --levels 1000   # only a matrix-free model of 1000^2 states, in one process

Ranks have one thread each, and the single process two. The best of three runs counts. Linux only.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import numpy as np
from report import build_rover

import certmdp

BUILD_DIRECTORY = Path(__file__).parents[1] / "target/release"
# Runs a rank, and reports its peak in kB. It keeps the launcher's descriptors open, as MPI needs them.
MEMORY_WRAPPER = """import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
os.write(2, f"peak {usage.ru_maxrss}\\n".encode())
sys.exit(os.waitstatus_to_exitcode(status))"""
UNITS = {"s": 1, "ms": 1e-3, "µs": 1e-6}


@dataclass
class Run:
    seconds: float
    peak: float  # the largest of the ranks', in MB
    stdout: str
    stderr: str

    @property
    def solve_seconds(self) -> float:
        amount, unit = re.search(r"took ([\d.]+)(\w+);", self.stderr).groups()
        return float(amount) * UNITS[unit]


def run_command(ranks: int | None, *command: object) -> Run:
    launcher = ["mpiexec", "-n", ranks] if ranks else []
    line = [str(word) for word in (*launcher, sys.executable, "-S", "-c", MEMORY_WRAPPER, *command)]
    start = perf_counter()
    process = subprocess.run(line, capture_output=True, text=True, env=os.environ | {"UCX_TLS": "sm,self"})
    seconds = perf_counter() - start
    if process.returncode:
        raise SystemExit(process.stdout + process.stderr)
    peak = max(map(int, re.findall(r"peak (\d+)", process.stderr))) * 1024 / 1e6
    return Run(seconds, peak, process.stdout, process.stderr)


def benchmark_stored(name: str, mdp: certmdp.MDP, discount: float, directory: Path) -> None:
    file, saved = directory / f"{name}.umb", directory / "solution.json"
    mdp.save(file)

    def solve(ranks: int | None, *more: object) -> Run:
        program, threads = ("certmdp-mpi", 1) if ranks else ("certmdp", 2)
        options = "--discount", discount, "--threads", threads, "--verbose"
        return run_command(ranks, BUILD_DIRECTORY / program, "solve", file, *options, *more)

    runs = [[solve(ranks) for ranks in (None, 2)] for _ in range(3)]
    solving, whole = (
        [min(map(key, samples)) for samples in zip(*runs, strict=True)]
        for key in (Run.solve_seconds.fget, lambda r: r.seconds)
    )
    four = solve(4)
    solve(4, "-o", saved)
    reference, answer = certmdp.solve(mdp, discount=discount), json.loads(saved.read_text())
    gap, allowance = (
        np.abs(reference.values - answer["values"]).max(),
        reference.error_bound + answer["error_bound"],
    )
    if not gap <= allowance:
        raise SystemExit(f"{name}: the values differ by {gap}, which the bounds do not allow")
    print(
        f"{name}, {mdp.n_states} states: values differ by {gap:.1e}, where the bounds allow {allowance:.1e}"
    )
    for label, (one, two) in (("solve", solving), ("command", whole)):
        print(f"  {label}: one process {one:.2f} s, 2 ranks {two:.2f} s, speed {one / two:.0%}")
    peak = runs[0][0].peak
    print(
        f"  peak: one process {peak:.0f} MB, 4 ranks {four.peak:.0f} MB, {four.peak / peak:.0%}", flush=True
    )


def run_fishery(levels: int, rows: str, ranks: int, threads: int) -> dict:
    process = run_command(ranks, BUILD_DIRECTORY / "examples/fishery", levels, rows, threads)
    return json.loads(process.stdout) | {"peak": process.peak}


def benchmark_generated(levels: int) -> None:
    runs = [
        [run_fishery(levels, "generated", *layout) for layout in ((1, 1), (1, 2), (2, 1))] for _ in range(3)
    ]
    one, threads, ranks = (min(samples, key=lambda r: r["seconds"]) for samples in zip(*runs, strict=True))
    stored = run_fishery(levels, "stored", 1, 2)
    for other in (threads, ranks, stored):
        if not abs(other["last_value"] - one["last_value"]) <= other["error_bound"] + one["error_bound"]:
            raise SystemExit("the fishery's values differ by more than the bounds allow")
    for label, result in ("one rank", one), ("2 threads", threads), ("2 ranks", ranks), ("stored", stored):
        print(f"fishery, {label}: {result['seconds']:.2f} s, {result['peak']:.0f} MB")
    share, gain = (other["seconds"] / ranks["seconds"] for other in (threads, one))
    print(f"  2 ranks: {share:.0%} of 2 threads, {gain:.2f}x one rank")
    passes = ranks["backups"] + ranks["sweeps"]
    print(
        f"  {passes} passes; each rank sent {[sent // passes for sent in ranks['bytes_sent']]} bytes in each"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--levels", type=int, metavar="LEVELS")
    parser.add_argument("--only", choices=["rover", "scheduler", "garnet", "fishery"])
    args = parser.parse_args()
    if args.levels:
        return print(f"{args.levels**2 * 2500:.2e} outcomes:", run_fishery(args.levels, "generated", 1, 2))
    models = {
        "rover": (build_rover, 0.999),
        "scheduler": (lambda: certmdp.examples.scheduler(queue_cap=700, batch_cap=700), 0.99),
        "garnet": (lambda: certmdp.examples.garnet(states=1_000_000), 0.99),
    }
    for name, (build, discount) in models.items():
        if args.only in (None, name):
            with tempfile.TemporaryDirectory() as directory:
                benchmark_stored(name, build(), discount, Path(directory))
    if args.only in (None, "fishery"):
        benchmark_generated(200)


if __name__ == "__main__":
    main()
