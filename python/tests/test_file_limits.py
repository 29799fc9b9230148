"""Readers and writers under a memory limit, and under Ctrl-C."""

import gzip
import os
import signal
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pytest

import certmdp

HEADER = b"state,action,next_state,probability,reward\n"


def test_compressed_table_is_rejected_under_memory_limit():
    with gzip.open("model.csv.gz", "wb", compresslevel=1) as file:
        file.write(HEADER + b"0,0,0,1,1\n0,1,0,1,1\n" * 1_000_000)
    command = [sys.executable, "-m", "certmdp", "inspect", "model.csv.gz"]
    environment = os.environ | {"CERTMDP_MEMORY_GB": "0.1"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert "reading this table needs at least" in result.stderr


def test_declared_range_takes_no_memory(monkeypatch):
    monkeypatch.setenv("CERTMDP_MEMORY_GB", "0.01")
    certmdp.examples.drone().save("small.xlsx")
    with zipfile.ZipFile("small.xlsx") as source, zipfile.ZipFile("model.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b'ref="A1:C9"', b'ref="A1:XFD1048576"'))
        assert b"XFD1048576" in target.read("xl/worksheets/sheet1.xml")
    assert certmdp.load("model.xlsx").n_states == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
@pytest.mark.parametrize(
    "read",
    [certmdp.load, certmdp.Solution.load, lambda path: certmdp.load_policy(path, certmdp.examples.drone())],
)
def test_interrupt_stops_blocked_read(read, request):
    # A background job inherits an ignored SIGINT.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous_handler))
    os.mkfifo("pipe")
    is_finished = threading.Event()

    def interrupt_reader():
        with Path("pipe").open("wb"):
            os.kill(os.getpid(), signal.SIGINT)
            is_finished.wait(timeout=30)

    thread = threading.Thread(target=interrupt_reader)
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        read("pipe")
    assert thread.is_alive(), "the read ended only when the pipe was closed"
    is_finished.set()
    thread.join()
