"""Times the readers on one random model in every format, and measures their peak memory. Needs Linux.

python bench/formats.py DIRECTORY write [--states N] [--outcomes K] [EXTENSION ...]
python bench/formats.py DIRECTORY read [--storm] [EXTENSION ...]

Each read runs in a new process, from the page cache, and includes building the model. Memory is the growth
of the process's peak resident size.
"""

import argparse
import json
import multiprocessing
import re
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import certmdp

EXTENSIONS = ["csv", "mdp", "drn", "tra", "umb", "npz"]
ACTIONS = 4


def write_models(directory: Path, extensions: list[str], n_states: int, n_outcomes: int) -> None:
    import scipy.sparse

    random, n_pairs, stride = np.random.default_rng(0), n_states * ACTIONS, n_states // n_outcomes
    targets = random.integers(stride, size=(n_pairs, n_outcomes), dtype=np.int32)
    targets += stride * np.arange(n_outcomes, dtype=np.int32)
    probabilities = random.dirichlet(np.ones(n_outcomes), n_pairs)
    starts = np.arange(n_pairs + 1) * n_outcomes
    rows = scipy.sparse.csr_array((probabilities.ravel(), targets.ravel(), starts), shape=(n_pairs, n_states))
    states, actions = np.divmod(np.arange(n_pairs), ACTIONS)
    mdp = certmdp.MDP.from_pairs(states, actions, rows, rewards=random.integers(1, 10, n_pairs))
    directory.mkdir(exist_ok=True)
    (directory / "sizes.json").write_text(json.dumps({"nonzeros": rows.nnz}))
    for extension in extensions:
        start = time.perf_counter()
        mdp.save(directory / f"model.{extension}", discount=0.9, warn=False)
        print(f"{extension:6}written in {time.perf_counter() - start:.1f} s", flush=True)


def get_peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def get_reader(name: str) -> Callable[[Path], object]:
    if name == "storm":
        import stormpy

        return lambda path: stormpy.build_model_from_drn(str(path))
    if name == "copy":
        return lambda path: shutil.copyfile(path, path.with_name("copy"))
    return Path.read_bytes if name == "bytes" else certmdp.load


def measure_read(name: str, path: Path) -> tuple[float, int]:
    run = get_reader(name)
    before, start = get_peak_bytes(), time.perf_counter()
    model = run(path)
    seconds = time.perf_counter() - start
    del model
    path.with_name("copy").unlink(missing_ok=True)
    return seconds, get_peak_bytes() - before


def read_models(directory: Path, extensions: list[str], storm: bool) -> None:
    nonzeros = json.loads((directory / "sizes.json").read_text())["nonzeros"]
    print(f"{nonzeros:,} non-zeros; 25 bytes for each plus 64 MB is {(25 * nonzeros + 64e6) / 1e6:.0f} MB")
    others = {"umb": ["copy", "bytes"], "drn": ["storm"] * storm}
    for extension in extensions:
        path = directory / f"model.{extension}"
        files = [path, path.with_suffix(".trew")] if extension == "tra" else [path]
        size = sum(len(file.read_bytes()) for file in files) / 1e6
        for name in ["certmdp", *others.get(extension, [])]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
                repeats = 3 if extension in ("umb", "npz") else 1
                seconds, peak = min(pool.submit(measure_read, name, path).result() for _ in range(repeats))
            print(
                f"{extension:6}{name:8}{size:6.0f} MB {seconds:6.2f} s {size / seconds:6.0f} MB/s "
                f"{peak / 1e6:6.0f} MB at peak, {peak / nonzeros:.1f} bytes for each non-zero",
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("directory", type=Path)
    parser.add_argument("step", choices=["write", "read"])
    parser.add_argument("extensions", nargs="*", default=EXTENSIONS)
    parser.add_argument("--states", type=int, default=400_000)
    parser.add_argument("--outcomes", type=int, default=20, help="for each pair")
    parser.add_argument("--storm", action="store_true", help="time Storm's DRN reader too")
    arguments = parser.parse_intermixed_args()
    if arguments.step == "write":
        write_models(arguments.directory, arguments.extensions, arguments.states, arguments.outcomes)
    else:
        read_models(arguments.directory, arguments.extensions, arguments.storm)
