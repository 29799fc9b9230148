"""Files that other libraries write, and certmdp's files that they read."""

import datetime
import os
import signal
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import scipy.sparse
import stormpy

from certmdp import MDP, ModelError, ModelWarning, examples, load, solve

HEADER = ["State", "Action", "Next state", "Probability", "Reward"]
DRONE = [
    ["High", "deliver", "High", 0.6, 10],
    ["High", "deliver", "Low", "40%", 10],
    ["High", "charge", "High", 1, 0],
    ["Low", "deliver", "Low", 1, -6],
    ["Low", "charge", "High", "4/5", 0],
    ["Low", "charge", "Low", 0.2, 0],
]
OPTIMUM = [4100 / 59, 3600 / 59]


@pytest.mark.parametrize("name", ["m.drn", "m.drn.gz", "m.umb", "m.umb.xz"])
@pytest.mark.parametrize("example", ["drone", "rover", "scheduler"])
def test_storm_loads_saved_model_and_agrees(example, name):
    mdp = getattr(examples, example)()
    mdp.save(name, warn=False)
    model = stormpy.build_model_from_umb(name) if "umb" in name else stormpy.build_model_from_drn(name)
    noun, direction = ("cost", "min") if mdp.minimize else ("reward", "max")
    query = stormpy.parse_property(f'R{{"{noun}"}}{direction}=? [Cdiscount=0.9]')
    expected = stormpy.model_checking(model, query).get_finite_value_vector()
    assert list(expected) == pytest.approx(solve(mdp, 0.9).values, rel=1e-4, abs=1e-4)
    assert set(model.reward_models) == {noun, *mdp.measures}
    for label, states in mdp.sets.items():
        assert list(model.labeling.get_states(label)) == [mdp.state_number(state) for state in states]


def test_costs_stay_costs_and_measure_can_be_chosen():
    scheduler = examples.scheduler()
    scheduler.save("m.drn", warn=False)
    assert solve(load("m.drn")).values == pytest.approx(solve(scheduler).values)
    energy = load("m.drn", reward="energy", minimize=True)
    assert (energy.rewards == energy.measures["energy"]).all()
    with pytest.warns(ModelWarning) as caught:
        scheduler.save("m.mdp")
    assert any("cannot hold the measures" in str(warning.message) for warning in caught)


def write_workbook(**sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save("m.xlsx")


def test_table_is_found_in_workbook():
    rows = [[None, *row] for row in [HEADER, *DRONE[:3], [], *DRONE[3:]]]
    write_workbook(Notes=[["state", "action", "=1+1"]], Model=[["A drone"], [], *rows])
    with pytest.warns(ModelWarning, match="line 3"):
        assert solve(load("m.xlsx"), 0.9).values == pytest.approx(OPTIMUM)
    write_workbook(Old=[HEADER, DRONE[2]], New=[HEADER, *DRONE])
    with pytest.raises(ModelError, match=r'"Old", "New".*sheet='):
        load("m.xlsx")
    assert load("m.xlsx", sheet="Old").n_states == 1


@pytest.mark.parametrize(
    ("cell", "message"),
    [(datetime.date(2027, 3, 1), "like a date"), ("=2*5", "no saved value"), ("#DIV/0!", "not a number")],
)
def test_non_numeric_cell_is_rejected(cell, message):
    write_workbook(Model=[HEADER, ["a", "x", "a", 1, 1], ["a", "y", "a", 1, cell]])
    with pytest.raises(ModelError, match=f"m.xlsx:3: .*{message}"):
        load("m.xlsx")


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("layout", "axes"), [("sas", (0, 1, 2)), ("ass", (1, 0, 2)), ("ssa", (0, 2, 1))])
@pytest.mark.parametrize("n_actions", [2, 3])
def test_dense_arrays_in_any_layout(n_actions, layout, axes, order):
    rng = np.random.default_rng(0)
    probabilities, amounts = rng.dirichlet(np.ones(3), (3, n_actions)), rng.normal(size=(3, n_actions, 3))
    probabilities[0, 1] = 0
    means = (probabilities * amounts).sum(axis=2)
    expected = solve(MDP.from_arrays(probabilities, costs=means, layout="sas"), 0.5).values
    stored = np.asarray(probabilities.transpose(axes), ">f8", order=order)
    for costs in means, amounts.transpose(axes):
        np.savez_compressed("m.npz", P=stored, costs=np.asarray(costs, order=order), gamma=0.5)
        assert solve(load("m.npz", layout=layout if n_actions == 3 else None)).values == pytest.approx(
            expected
        )
    if n_actions == 3:
        with pytest.raises(ModelError, match="layout="):
            load("m.npz")


def test_arrays_with_other_names_are_listed_and_pickles_are_rejected():
    np.savez("m.npz", moves=np.ones((1, 2, 1), "f4"), profit=[[1, 2]], R=np.array([None]))
    with pytest.raises(ModelError, match=r'transitions=.*"moves", "profit"'):
        load("m.npz")
    with pytest.raises(ModelError, match="Python objects"):
        load("m.npz", transitions="moves")
    assert load("m.npz", transitions="moves", reward="profit").rewards.tolist() == [1, 2]


def test_numpy_and_scipy_read_saved_archive():
    examples.drone().save("m.npz")
    assert scipy.sparse.load_npz("m.npz").toarray().tolist() == [[0.6, 0.4], [1, 0], [0, 1], [0.8, 0.2]]
    with np.load("m.npz") as arrays:
        assert arrays["state_names"].tolist() == ["High", "Low"]
        assert (arrays["rewards"].tolist(), arrays["discount"]) == ([10, 0, -6, 0], 0.9)


def test_archive_past_decompression_limit_is_rejected():
    with zipfile.ZipFile("m.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("[Content_Types].xml", b" " * 100_000_000)
    np.savez_compressed("m.npz", P=np.ones((3000, 2, 3000), bool), R=np.ones(3000))
    for name in "m.xlsx", "m.npz":
        with pytest.raises(ModelError, match="inflates past the limit"):
            load(name)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_ctrl_c_stops_unbounded_read():
    def write_stream():
        with open("pipe", "wb", buffering=0) as pipe:
            pipe.write(b"@type: MDP\n")
            signal.raise_signal(signal.SIGINT)
            for _ in range(2000):
                pipe.write(b"\n" * 70_000)
                time.sleep(0.005)

    os.mkfifo("pipe")
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write_stream)
        with pytest.raises(KeyboardInterrupt):
            load("pipe")
    assert isinstance(writer.exception(), BrokenPipeError)


def test_measure_in_cost_file_requires_direction():
    Path("costs.csv").write_text("state,action,next_state,probability,cost,downtime\ns,a,s,1,1,2\n")
    with pytest.raises(ModelError, match=r"minimize=True.*maximize=True"):
        load("costs.csv", reward="downtime")
    assert load("costs.csv", reward="cost").minimize
    assert not load("costs.csv", reward="downtime", maximize=True).minimize
    with pytest.raises(ModelError, match="minimize=True or maximize=True, not both"):
        load("costs.csv", minimize=True, maximize=True)


def test_missing_file_raises_file_not_found():
    with pytest.raises(FileNotFoundError, match=r"No such file or directory: 'absent|cannot find"):
        load("absent.csv")
