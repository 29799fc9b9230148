"""Readers reject a file that exceeds the available memory, and do not abort."""

import io
import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and RLIMIT_AS")

# Sets a limit of 150 MB above the current usage, then loads the file `model`.
LOADER = """
import os, resource, sys
import certmdp

page_counts = open("/proc/self/statm").read().split()[:2]
virtual_bytes, resident_bytes = (int(count) * resource.getpagesize() for count in page_counts)
if sys.argv[1] == "ulimit":
    resource.setrlimit(resource.RLIMIT_AS, (virtual_bytes + 150_000_000,) * 2)
else:
    os.environ["CERTMDP_MEMORY_GB"] = str(resident_bytes / 1e9 + 0.15)
try:
    certmdp.load("model")
except certmdp.ModelError as error:
    print(error)
"""


def build_uniform_cassandra() -> bytes:
    return b"values: reward states: 9000 actions: 1 T: * uniform"


def build_drn() -> bytes:
    """Its header has no number of choices, and each choice has 200 rewards."""
    header = b"@type: MDP\n@nr_states\n1\n@model\nstate 0\naction a [" + b"0, " * 199 + b"0]\n0 : 1\n"
    return header + b"action\n0 : 1\n" * 400_000


def build_storm_explicit() -> bytes:
    """It has no counts, and takes 3 bytes of memory for each byte of text."""
    return b"mdp\n" + b"".join(b"%d" % state + b" 1:0" * 100_000 + b"\n" for state in range(150))


def build_umb() -> bytes:
    """Its index is small, and the header of a member declares 4 GB."""
    system = {"time": "discrete", "#players": 1, "#states": 1, "#choices": 1, "#branches": 1}
    index = json.dumps({"format-version": 1, "transition-system": system}).encode()
    headers = [tarfile.TarInfo(name) for name in ("index.json", "state-to-choices.bin")]
    headers[0].size, headers[1].size = len(index), 4_000_000_000
    return headers[0].tobuf() + index.ljust(512, b"\0") + headers[1].tobuf()


def build_npz() -> bytes:
    np.savez(buffer := io.BytesIO(), P=np.ones((2500, 2, 2500), bool), R=np.ones(2500))
    return buffer.getvalue()


@pytest.mark.parametrize("limit", ["variable", "ulimit"])
@pytest.mark.parametrize(
    "build_file", [build_uniform_cassandra, build_drn, build_storm_explicit, build_umb, build_npz]
)
def test_file_that_exceeds_memory_is_rejected(build_file: Callable[[], bytes], limit: str) -> None:
    Path("model").write_bytes(build_file())
    environment = {name: value for name, value in os.environ.items() if name != "CERTMDP_MEMORY_GB"}
    process = subprocess.run(
        [sys.executable, "-c", LOADER, limit], capture_output=True, text=True, env=environment
    )
    assert process.returncode == 0, process.stderr
    assert "GB of memory" in process.stdout
