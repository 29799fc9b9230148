"""Times every feature through Python and the command, at one size and at ten times that size.

python features.py MODEL [PATTERN] [--states N] [--command PATH]

A feature should grow about as its model does, and take longer than the solve only for a reason. PATTERN
picks features by name; reading a format needs its writing too. The command's times are those of a whole
process, which reads the model as UMB, solves it where it must, and writes to a file. The best of up to five
runs counts, and no more are begun after half a second.
"""

import argparse
import os
import pickle
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir

import numpy as np
import openpyxl
import pandas
from feature_models import MODELS, Outcomes

import certmdp
from certmdp import MDP

# A name, what Python does, and the command's arguments.
Feature = tuple[str, Callable[[], object] | None, str | None]


def list_build_features(model: Outcomes) -> Iterator[Feature]:
    states, actions, rows, rewards = model.build_pairs()
    n, m, k = model.targets.shape
    yield "from_pairs", lambda: MDP.from_pairs(states, actions, rows, rewards), None
    matrices = [rows[action::m] for action in range(m)]
    yield "from_arrays", lambda: MDP.from_arrays(matrices, model.rewards), None
    yield "from_rates", lambda: MDP.from_rates(states, actions, rows, rewards), None
    frame = pandas.DataFrame(model.build_columns())
    yield "from_table", lambda: MDP.from_table(frame), None

    def step_arrays(state: np.ndarray, action: np.ndarray, event: np.ndarray) -> tuple:
        return model.targets[state, action, event], model.rewards[state, action]

    def step(state: int, action: int) -> Iterator[tuple]:
        reward = float(model.rewards[state, action])
        return zip(probabilities, model.targets[state, action].tolist(), [reward] * k, strict=True)

    spaces, probabilities = {"states": range(n), "actions": range(m)}, model.probabilities.tolist()
    yield (
        "from_events",
        lambda: MDP.from_events(step_arrays, **spaces, events=range(k), probabilities=probabilities),
        None,
    )
    yield "from_function", lambda: MDP.from_function(step, **spaces), None
    yield "its function alone", lambda: all(list(step(s, a)) for s in range(n) for a in range(m)), None


def list_solve_features(mdp: MDP, solution: certmdp.Solution) -> Iterator[Feature]:
    max_effort = 0.9 * float(certmdp.evaluate(mdp, solution, rewards=["effort"]).values[0, 0])
    for name, keywords, options in [
        ("horizon of 20", {"horizon": 20}, "--horizon 20"),
        ("total", {"discount": 1, "until": "goal"}, "--discount 1 --until goal"),
        ("reach", {"reach": "goal"}, "--reach goal"),
        ("average", {"average": True}, "--average"),
        ("soft", {"temperature": 0.1}, "--temperature 0.1"),
        ("constraint", {"at_most": {"effort": max_effort}}, f"--at-most effort={max_effort}"),
        ("occupancy", {"occupancy": True}, "--occupancy"),
    ]:
        yield name, lambda keywords=keywords: certmdp.solve(mdp, **keywords), f"solve m.umb {options}"
    yield "with_rewards", lambda: mdp.with_rewards(mdp.rewards), None
    yield "cemetery", lambda: certmdp.with_cemetery(mdp, 0.9), "convert m.umb c.umb --cemetery"


def list_analysis_features(mdp: MDP, solution: certmdp.Solution) -> Iterator[Feature]:
    policy, by_state = np.ones(mdp.n_states, int), dict.fromkeys(mdp.states, 1)
    certmdp.evaluate(mdp, policy).save("rule.csv")
    solution.save("best.json")

    def copy_solution() -> certmdp.Solution:  # A solution keeps what it has computed.
        return certmdp.Solution(solution._result, mdp)

    yield "inspect", None, "inspect m.umb"
    yield "Q-values", lambda: copy_solution().q_values, "solve m.umb --q-values --json"
    yield "ties", lambda: copy_solution().optimal_actions(0), "solve m.umb --ties --json"
    yield "evaluate", lambda: certmdp.evaluate(mdp, policy), "evaluate m.umb rule.csv"
    yield "evaluate a dict", lambda: certmdp.evaluate(mdp, by_state), None
    yield "verify", lambda: certmdp.verify(mdp, solution), "verify m.umb best.json"
    yield "compare", lambda: certmdp.compare(mdp, {"rule": policy}), "compare m.umb --policy rule.csv"
    episodes = mdp.n_states // 100
    options = f"m.umb --policy rule.csv --episodes {episodes} --steps 1000"
    yield (
        "simulate",
        lambda: certmdp.simulate(mdp, policy, episodes=episodes, steps=1000),
        f"simulate {options}",
    )
    yield "forecast", lambda: certmdp.forecast(mdp, solution, periods=50), "forecast m.umb --periods 50"
    yield "stationary", lambda: certmdp.chain(solution).stationary(), "chain m.umb"
    discounts = np.linspace(0.9, 0.99, 5)
    options = "--from 0.9 --to 0.99 --points 5"
    yield "sweep of 5", lambda: certmdp.sweep(mdp, discounts), f"sweep m.umb {options}"
    yield "report", lambda: certmdp.report(mdp, "page.html"), "report m.umb -o page.html"
    yield "print all", None, "solve m.umb --all"
    yield "to_frame", lambda: copy_solution().to_frame(), None
    yield "pickle", lambda: pickle.loads(pickle.dumps(solution)), None
    for name in ("best.csv", "best.xlsx", "best.json"):
        yield f"solution to {name[4:]}", lambda name=name: solution.save(name), f"solve m.umb -o {name}"
    yield "solution from .json", lambda: certmdp.Solution.load("best.json", mdp), None


def list_file_features(mdp: MDP, extensions: list[str]) -> Iterator[Feature]:
    for extension in extensions:
        name = f"copy.{extension}"
        yield f"write .{extension}", lambda name=name: mdp.save(name, warn=False), f"convert m.umb {name}"
        yield f"read .{extension}", lambda name=name: certmdp.load(name), f"inspect {name}"


def list_workbook_features(build: Callable[[int], Outcomes], states: int) -> Iterator[Feature]:
    """Sheets hold less, so these models are smaller. Each has ten times the cells at ten times `states`."""
    small = build(round(2 * states**0.5)).build_mdp()
    small.save("small.umb")
    yield "write matrices", lambda: small.save("small.xlsx", warn=False), "convert small.umb small.xlsx"
    yield "read matrices", lambda: certmdp.load("small.xlsx"), "inspect small.xlsx"

    columns, workbook = build(states // 50).build_columns(), openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in [list(columns), *zip(*(column.tolist() for column in columns.values()), strict=True)]:
        sheet.append(row)
    workbook.save("table.xlsx")
    yield "read a sheet's table", lambda: certmdp.load("table.xlsx"), "inspect table.xlsx"


def list_features(build: Callable[[int], Outcomes], states: int) -> Iterator[Feature]:
    model = build(states)
    mdp = model.build_mdp()
    mdp.save("m.umb")
    yield "solve", lambda: certmdp.solve(mdp), "solve m.umb"
    solution = certmdp.solve(mdp)
    yield from list_build_features(model)
    yield from list_solve_features(mdp, solution)
    yield from list_analysis_features(mdp, solution)
    yield from list_file_features(mdp, ["umb", "npz", "csv", "drn", "tra", "mdp"])
    yield from list_workbook_features(build, states)


def measure_milliseconds(run: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < 0.5 and len(times) < 5:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def measure_features(model: str, states: int, pattern: str, command: str) -> dict[str, list[float | None]]:
    def run(line: str) -> None:
        with open("printed", "w") as output:
            process = subprocess.run(
                [command, *line.split()], stdout=output, stderr=subprocess.PIPE, text=True
            )
        assert process.returncode == 0, f"certmdp {line}\n{process.stderr}"

    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        return {
            name: [
                call and measure_milliseconds(call),
                line and measure_milliseconds(lambda line=line: run(line)),
            ]
            for name, call, line in list_features(MODELS[model], states)
            if name == "solve" or re.search(pattern, name)
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("pattern", nargs="?", default="")
    parser.add_argument("--states", type=int, default=5_000, help="the smaller size")
    parser.add_argument("--command", type=os.path.abspath, help="a build of the command")
    arguments = parser.parse_args()
    sizes = arguments.states, 10 * arguments.states
    small, large = (
        measure_features(arguments.model, size, arguments.pattern, arguments.command or "certmdp")
        for size in sizes
    )
    print("| Feature | Python, ms | Growth | Solves | Command, ms | Growth | Solves |")
    for name, times in large.items():
        cells = [
            f"{large_ms:.1f} | {large_ms / small_ms:.0f}x | {large_ms / solve:.2f}" if large_ms else " | | "
            for small_ms, large_ms, solve in zip(small[name], times, large["solve"], strict=True)
        ]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
