"""Building in chunks, memory limits, and checkpoints."""

import logging
import os
import pickle
import shutil
import subprocess
import sys
import time
import weakref

import numpy as np
import pytest
from scipy import sparse

import certmdp
from certmdp import MDP, ModelError, SettingsError

SLOW_SETTINGS = {
    "discount": 0.999,
    "method": "value-iteration",
    "stopping_rule": "residual",
    "threshold": 1e-9,
}


def build_chunk(state, n_states=3, **changes):
    rows = np.eye(n_states)[[state]]
    return {"states": [state], "actions": [0], "transitions": rows, "rewards": [1.0]} | changes


def start_script(script, **environment):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    return subprocess.Popen(
        [sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE, text=True
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_array])
def test_from_chunks_equals_from_pairs(form):
    rng = np.random.default_rng(0)
    states, actions = divmod(np.arange(90), 3)
    actions = 2 - actions
    rows = rng.random((90, 31)) * (rng.random((90, 31)) < 0.3) + np.eye(31)[states + 1]
    costs, wear, available = rng.random((90, 31)), rng.random(90), np.arange(90) % 7 > 0
    options = {"normalize": True, "terminals": [4, 30], "action_names": "abc", "discount": 0.9}

    def chunk(pairs):
        return {"states": states[pairs], "actions": actions[pairs], "transitions": form(rows[pairs])} | {
            "costs": costs[pairs],
            "available": available[pairs],
            "measures": {"wear": wear[pairs]},
        }

    built = MDP.from_chunks((chunk(slice(first, first + 21)) for first in range(0, 90, 21)), **options)
    expected = MDP.from_pairs(**chunk(slice(None)), **options)
    for mdp in built, pickle.loads(pickle.dumps(built)):
        assert repr(mdp) == repr(expected)
        np.testing.assert_array_equal(mdp.measures["wear"], expected.measures["wear"])
        np.testing.assert_allclose(certmdp.solve(mdp).q_values, certmdp.solve(expected).q_values, atol=1e-6)


def test_chunks_may_share_rows_and_hold_costs():
    chunks = [([0], [0], [[0, 1]], [3]), {"states": [1, 1], "actions": [0, 1], "transitions": [[0, 1]]}]
    chunks[1] |= {"rows": [0, 0], "costs": [2, 1]}
    solution = certmdp.solve(MDP.from_chunks(chunks, minimize=True), 0.5)
    assert solution.values.tolist() == pytest.approx([4, 2])


def test_chunk_is_freed_before_next_is_made():
    def chunks():
        for state in range(3):
            chunk = build_chunk(state)
            alive = weakref.ref(chunk["transitions"])
            yield chunk
            del chunk
            assert alive() is None

    assert MDP.from_chunks(chunks()).n_pairs == 3


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (
            build_chunk(1, transitions=[[0.5, 0, 0]]),
            "chunk 1: state b, action 0: the probabilities sum to 0.5",
        ),
        (build_chunk(0), "chunk 1: state a: earlier chunks"),
        (build_chunk(1, 4), "chunk 1: its rows have 4 columns"),
        (build_chunk(1, rewards=[np.nan]), "state b, action 0: the reward is NaN"),
        (build_chunk(1, rewards=None, costs=[1]), "chunk 1: it has costs, but the model has rewards"),
        (build_chunk(1, measures={"wear": [1]}), "same in every chunk"),
        (build_chunk(1, reward=[1]), "chunk 1: it has the keys"),
        (build_chunk(1, states=["b"]), "chunk 1: states must hold"),
        (np.eye(3), "chunk 1: it is a ndarray"),
    ],
)
def test_error_names_invalid_chunk(second, message):
    with pytest.raises(ModelError, match=message):
        MDP.from_chunks([build_chunk(0), second, build_chunk(2)], state_names="abc")


def test_oversized_estimate_is_rejected_at_first_chunk():
    chunks = iter([build_chunk(0), build_chunk(1)])
    with pytest.raises(ModelError, match=r"needs at least 12000000.0 GB of memory, but [\d.]+ GB is avail"):
        MDP.from_chunks(chunks, nonzeros=1e15)
    assert len(list(chunks)) == 1
    with pytest.raises(ModelError, match="no chunks"):
        MDP.from_chunks(chunks)


CHUNK_SCRIPT = """
import numpy as np, certmdp, scipy.sparse
def memory(key):
    return next(1024 * int(line.split()[1]) for line in open("/proc/self/status") if line.startswith(key))
def chunks(n, size=100, width=1000):
    random, columns = np.random.default_rng(0), np.tile(np.arange(width) * 7, size)
    for first in range(0, n, size):
        rows = (random.random(size * width), columns, np.arange(size + 1) * width)
        yield first + np.arange(size), [0] * size, scipy.sparse.csr_array(rows, (size, n)), np.ones(size)
before = memory("VmRSS")
try:
    print(certmdp.MDP.from_chunks(chunks({}), normalize=True).nbytes / (memory("VmHWM") - before))
except certmdp.ModelError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_chunks_bound_peak_memory_and_respect_limit():
    assert float(start_script(CHUNK_SCRIPT.format(60_000)).communicate()[0]) > 0.7
    message = start_script(CHUNK_SCRIPT.format(100_000), CERTMDP_MEMORY_GB="0.4").communicate()[0]
    assert "heading for 1.21 GB" in message
    assert "is available" in message


def test_arrays_are_rejected_before_they_are_copied(monkeypatch):
    monkeypatch.setenv("CERTMDP_MEMORY_GB", "0")
    with pytest.raises(ModelError, match="1000000 states, 1000000 pairs and 1000000 probabilities"):
        MDP.from_pairs(np.arange(10**6), np.zeros(10**6, int), sparse.eye_array(10**6), np.zeros(10**6))


def test_killed_solve_resumes(tmp_path, caplog):
    path, mdp = tmp_path / "saved", certmdp.examples.forest(states=200)
    child = start_script(
        "import certmdp; mdp = certmdp.examples.forest(states=200)\n"
        f"certmdp.solve(mdp, **{SLOW_SETTINGS}, checkpoint={str(path)!r}, checkpoint_every=0)"
    )
    while not path.exists() or int.from_bytes(path.read_bytes()[56:64], "little") < 20:
        assert child.poll() is None
        time.sleep(0.001)
    child.kill()
    child.communicate()
    with caplog.at_level(logging.INFO, "certmdp"):
        resumed, uninterrupted = (
            certmdp.solve(mdp, **SLOW_SETTINGS, checkpoint=path),
            certmdp.solve(mdp, **SLOW_SETTINGS),
        )
    assert "resuming from" in caplog.text
    assert resumed.iterations <= uninterrupted.iterations - 19
    assert abs(resumed.values - uninterrupted.values).max() <= resumed.error_bound + uninterrupted.error_bound


def test_continuous_time_solve_resumes_from_checkpoint(tmp_path):
    mdp = MDP.from_rates([0, 1], [0, 0], [[-1, 1], [3, -3]], cost_rates=[10, 0])
    keywords = {"discount_rate": 0.5, "method": "gauss-seidel", "tolerance": 1e-9}
    uninterrupted = certmdp.solve(mdp, **keywords)
    with pytest.raises(certmdp.ConvergenceError):
        certmdp.solve(
            mdp, **keywords, max_iterations=uninterrupted.iterations // 2, checkpoint=tmp_path / "saved"
        )
    assert certmdp.solve(mdp, **keywords, checkpoint=tmp_path / "saved").iterations < uninterrupted.iterations


def test_failed_checkpoint_does_not_stop_solve(tmp_path, caplog):
    directory = tmp_path / "gone"
    directory.mkdir()
    solution = certmdp.solve(
        certmdp.examples.drone(),
        method="value-iteration",
        checkpoint=directory / "saved",
        checkpoint_every=0,
        progress=lambda _: shutil.rmtree(directory, ignore_errors=True),
    )
    assert solution.converged
    assert "could not be saved" in caplog.text


def test_invalid_checkpoint_is_rejected(tmp_path):
    drone, path = certmdp.examples.drone(), tmp_path / "saved"
    with pytest.raises(FileNotFoundError):
        certmdp.solve(drone, checkpoint=tmp_path / "nowhere" / "saved")
    for keywords, message in [
        ({"average": True}, "only a discounted solve"),
        ({"occupancy": True}, "cannot resume"),
        ({"checkpoint_every": -1}, "checkpoint_every= must be"),
        ({"checkpoint": None, "checkpoint_every": 1}, "requires checkpoint="),
    ]:
        with pytest.raises(SettingsError, match=message):
            certmdp.solve(drone, **{"checkpoint": path} | keywords)
    path.write_text("notes")
    with pytest.raises(SettingsError, match="no checkpoint"):
        certmdp.solve(drone, checkpoint=path)
    assert path.read_text() == "notes"
