"""A build that exceeds the memory is rejected, and Ctrl-C stops a build."""

import os
import signal
import subprocess
import sys

import pytest

import certmdp

resource = pytest.importorskip("resource")

SCRIPT = """
import numpy as np, certmdp
from certmdp import MDP
try:
    {}
except certmdp.ModelError as error:
    print(error)
"""
REQUESTS = {
    "grid": "MDP.from_events(lambda s, a, e: (s, 0), states=dict.fromkeys('abcd', range(200)), actions=[0], "
    "events=[0], probabilities=[1])",
    "actions": "MDP.from_events(lambda s, a, e: (s, 0), states=[0], actions=range(10**9), events=[0], "
    "probabilities=[1])",
    "rows": "MDP.from_events(lambda s, a, e: ((s + e) % 10**5, 0), states=range(10**5), actions=[0], "
    "events=range(10**4), probabilities=[1e-4] * 10**4)",
    "arrays": "MDP.from_arrays(np.broadcast_to(1e-5, (10**5, 2, 10**5)), np.zeros(10**5), layout='sas')",
    "chunks": "MDP.from_chunks((([s], [0], np.arange(1.0, 10**6 + 1)[None] + s, [0]) for s in range(10**6)), "
    "normalize=True)",
    "example": "certmdp.examples.garnet(states=3_000_000)",
    "regulator": "certmdp.lqr([[1]], [[1]], state_cost=1, control_cost=1, horizon=10**7)",
}


def run_script(statement, limit_name):
    environment, set_limit = dict(os.environ, OPENBLAS_NUM_THREADS="1"), None
    if limit_name == "CERTMDP_MEMORY_GB":
        environment[limit_name] = "0.4"
    else:

        def set_limit():
            resource.setrlimit(getattr(resource, limit_name), (800 * 10**6,) * 2)

    command = [sys.executable, "-c", SCRIPT.format(statement)]
    return subprocess.run(
        command, env=environment, preexec_fn=set_limit, capture_output=True, text=True, check=False
    )


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these resource limits")
@pytest.mark.parametrize("limit_name", ["CERTMDP_MEMORY_GB", "RLIMIT_AS", "RLIMIT_DATA"])
@pytest.mark.parametrize("request_name", REQUESTS)
def test_oversized_request_is_rejected(request_name, limit_name):
    result = run_script(REQUESTS[request_name], limit_name)
    assert result.returncode == 0, result.stderr
    assert "GB of memory" in result.stdout


def test_events_that_exceed_memory_are_dropped_and_marked():
    statement = (
        "mdp = MDP.from_events(lambda s, a, e: (s, e), states=range(30_000), actions=[0], "
        "events=range(1000), probabilities=[1e-3] * 1000); "
        "print(certmdp._native.analysis.has_averaged_outcomes(mdp._model))"
    )
    assert run_script(statement, "CERTMDP_MEMORY_GB").stdout == "True\n"


@pytest.mark.parametrize(
    "build",
    [lambda: certmdp.examples.forest(states=3_000_000), lambda: certmdp.events.rouwenhorst(2000, 0.9, 0.1)],
)
def test_signal_is_handled_during_build(build):
    """The handler raises only when it runs a second time, which takes two polls from inside the build."""
    frames = []

    def handle_signal(_, frame):
        frames.append((frame.f_code, frame.f_lasti))
        if frames[-1] in frames[:-1]:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            raise KeyboardInterrupt

    previous_handler = signal.signal(signal.SIGVTALRM, handle_signal)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01, 0.01)
        with pytest.raises(KeyboardInterrupt):
            build()
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous_handler)
