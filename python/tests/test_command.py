"""The `certmdp` command that comes with the package."""

import json
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

import numpy as np
import pytest

import certmdp

COMMAND = shutil.which("certmdp", path=sysconfig.get_path("scripts"))


@pytest.mark.parametrize("command", [[COMMAND], [sys.executable, "-m", "certmdp"]])
def test_command_and_package_read_each_others_files(command):
    drone = certmdp.examples.drone()
    drone.save("drone.csv")
    stdout = subprocess.check_output([*command, "solve", "drone.csv", "--discount", "0.9", "--json"])
    assert json.loads(stdout)["policy"] == ["deliver", "charge"]
    Path("theirs.json").write_bytes(stdout)
    assert certmdp.verify(drone, certmdp.Solution.load("theirs.json", drone))
    certmdp.solve(drone).save("ours.json")
    subprocess.run([*command, "verify", "drone.csv", "ours.json"], check=True, capture_output=True)


def test_invalid_input_exits_with_2():
    process_result = subprocess.run(
        [COMMAND, "solve", "absent.csv", "--discount", "0.9"], capture_output=True, text=True
    )
    assert (process_result.returncode, process_result.stdout) == (2, "")
    assert "absent.csv" in process_result.stderr
    assert "Traceback" not in process_result.stderr


def is_solving(process):
    """Whether it has used a second of processor time, which is far more than it needs to start."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().split()
    return int(fields[13]) > 100


@pytest.mark.skipif(sys.platform != "linux", reason="reads the processor time from /proc")
def test_ctrl_c_gives_best_bounds_so_far():
    certmdp.MDP.from_arrays([np.eye(2)[::-1]], rewards=[0, 1]).save("cycle.csv")
    arguments = ["solve", "cycle.csv", "--discount", "0.999999999", "--method", "value-iteration", "--json"]
    with subprocess.Popen([COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        while process.poll() is None and not is_solving(process):
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        stdout, stderr = process.communicate(timeout=60)
    assert (process.returncode, json.loads(stdout)["converged"]) == (3, False)
    assert b"Traceback" not in stderr
