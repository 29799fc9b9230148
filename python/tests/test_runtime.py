"""Threads, forks, Ctrl-C and progress."""

import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import certmdp
from certmdp import MDP, ConvergenceError, solve

# Large enough for the core to use its threads.
LARGE = certmdp.examples.garnet(states=5000)
# Two states that swap: value iteration would need billions of sweeps. The limit only ends a test that fails.
CYCLE = MDP.from_arrays([np.eye(2)[::-1]], rewards=[0, 1], discount=1 - 1e-9)
SLOW_SETTINGS = {"method": "value-iteration", "time_limit": 60}


def test_threads_share_model():
    discounts = [0.5, 0.8, 0.9, 0.95] * 2
    with ThreadPoolExecutor(4) as pool:
        solutions = list(pool.map(lambda discount: solve(LARGE, discount), discounts))
    for discount, solution in zip(discounts, solutions, strict=True):
        np.testing.assert_array_equal(solution.values, solve(LARGE, discount, threads=1).values)


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers_forked_after_solve():
    expected = solve(LARGE, 0.9)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        for solution in pool.starmap_async(solve, [(LARGE, 0.9)] * 2).get(timeout=60):
            np.testing.assert_array_equal(solution.values, expected.values)


def test_another_thread_runs_during_solve_and_ctrl_c_stops_it():
    """The timer's thread can only raise the signal if the solve has released the GIL."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt) as caught:
            solve(CYCLE, **SLOW_SETTINGS)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    best = caught.value.solution
    assert best.stop_reason == "interrupted"
    assert best.lower[0] <= 5e8 <= best.upper[0]


def test_interpreter_exits_while_daemon_thread_solves():
    program = """if True:
        import threading, certmdp
        cycle = certmdp.MDP.from_pairs([0, 1], [0, 0], [[0, 1], [1, 0]], [0, 1], discount=1 - 1e-9)
        started = threading.Event()
        settings = {"method": "value-iteration", "progress": lambda _: started.set()}
        threading.Thread(target=certmdp.solve, args=[cycle], kwargs=settings, daemon=True).start()
        started.wait()
    """
    process_result = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=60)
    assert (process_result.returncode, process_result.stderr) == (0, b"")


def test_callback_sees_every_iteration_and_can_stop():
    iterations = []

    def record_progress(progress):
        iterations.append(progress.iterations)
        if progress.iterations == 5:
            raise StopIteration

    with pytest.raises(ConvergenceError) as caught:
        solve(CYCLE, **SLOW_SETTINGS, progress=record_progress)
    assert caught.value.solution.stop_reason == "interrupted"
    assert set(iterations) - {0} == {1, 2, 3, 4, 5}


def test_exception_in_callback_propagates():
    with pytest.raises(ZeroDivisionError):
        solve(CYCLE, **SLOW_SETTINGS, progress=lambda _: 1 / 0)


def test_progress_bar(capsys):
    solve(LARGE)
    assert capsys.readouterr() == ("", "")
    solve(LARGE, progress=True)
    assert "[########################] converged" in capsys.readouterr().err
    with pytest.raises(ConvergenceError):
        solve(CYCLE, method="value-iteration", time_limit=0.3, progress=True)
    stdout, stderr = capsys.readouterr()
    assert stdout == ""
    assert "] iteration" in stderr
    assert stderr.endswith("\n")
    assert "converged" not in stderr


def test_numpy_is_only_dependency():
    program = """if True:
        import sys, numpy
        before = set(sys.modules)
        import certmdp
        certmdp.solve(certmdp.examples.drone(), progress=True).q_values
        imported = {name.partition(".")[0] for name in set(sys.modules) - before}
        print(*imported - sys.stdlib_module_names - {"numpy"})
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["certmdp"]
