"""Times the report on models of a million states, and gives its size.

python bench/report.py [OUTPUT_DIRECTORY]
"""

import sys
import time
from pathlib import Path

import numpy as np

import certmdp


def build_rover(side=1050):
    cells, random = np.full((side, side), "."), np.random.default_rng(0)
    for index, (row, column) in enumerate(random.integers(side, size=(30, 2))):
        height, width = (10, 260) if index % 2 else (260, 10)
        cells[row : row + height, column : column + width] = "#"
    cells[-100, 100], cells[100, -100] = "S", "G"
    return certmdp.examples.rover(map="/".join(map("".join, cells)), slip=0.1, discount=0.999)


MODELS = {
    "small-scheduler": certmdp.examples.scheduler,
    "rover": build_rover,
    "scheduler": lambda: certmdp.examples.scheduler(queue_cap=62_499, batch_cap=15),
    "garnet": lambda: certmdp.examples.garnet(states=1_000_000),
}


def measure_call(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


if __name__ == "__main__":
    print("| Model | States | Solve | Report | Page |\n|---|---|---|---|---|")
    for name, build in MODELS.items():
        solution, solve_seconds = measure_call(certmdp.solve, build())
        page, report_seconds = measure_call(certmdp.report, solution)
        size = len(page.html.encode()) / 1e6
        print(
            f"| {name} | {solution.mdp.n_states:,} | {solve_seconds:.2f} s "
            f"| {report_seconds:.2f} s | {size:.2f} MB |",
            flush=True,
        )
        for output_directory in sys.argv[1:]:
            page.save(Path(output_directory) / f"{name}.html")
