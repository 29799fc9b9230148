"""Fills fuzz/corpus with a small model in each format, one directory for each parser."""

import io
import tarfile
import tempfile
import zipfile
from pathlib import Path

import numpy as np

import certmdp


def write_seed(parser: str, name: str, content: bytes) -> None:
    directory = Path(__file__).parent / "corpus" / parser
    directory.mkdir(parents=True, exist_ok=True)
    (directory / name).write_bytes(content)


def serialize_members(archive: bytes) -> bytes:
    """Converts an archive to the input format of the fuzz target `archives`."""
    if archive.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            return b"@@".join(name.encode() + b"\n" + files.read(name) for name in files.namelist())
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        return b"@@".join(file.name.encode() + b"\n" + files.extractfile(file).read() for file in files)


PARSERS = {"csv": "table", "mdp": "cassandra", "pomdp": "cassandra", "drn": "drn", "pexp": "prism"}
MODELS = {"drone": certmdp.examples.drone(), "rover": certmdp.examples.rover(map="SG")}

with tempfile.TemporaryDirectory() as temporary_directory:
    for model, mdp in MODELS.items():
        for extension in [*PARSERS, "umb", "npz"]:
            path = Path(temporary_directory, f"{model}.{extension}")
            mdp.save(path)
            content = path.read_bytes()
            write_seed(
                PARSERS.get(extension, extension),
                path.name,
                content if extension in PARSERS else serialize_members(content),
            )

dense = io.BytesIO()
np.savez(dense, P=np.full((2, 1, 2), 0.5), R=np.ones((2, 1, 2), "i4"), gamma=0.5, terminals=[False, True])
write_seed("npz", "dense", serialize_members(dense.getvalue()))
write_seed(
    "table", "sheet", b"T\nstate;action;next state;prob;cost;fuel\n#\n0;a;1;50%;1,5;2\n0;a;0;1/2;(3);4\n1\n"
)
write_seed(
    "table", "craam", b"idstatefrom,idaction,idstateto,idoutcome,probability,reward,x\n0,0,1,0,1,1,500\n"
)
write_seed(
    "prism", "storm", b"mdp\n0 0 1 1\n# Labels\n#DECLARATION\ninit\n#END\n0 init\n# State rewards\n1 2\n"
)
write_seed(
    "prism", "rows", b"2 1 2\n0 1/2:0 .5:1 a\n# States\n(x)\n0:(true)\n# Transition rewards\n2 1 1\n0 3:1\n"
)
write_seed(
    "cassandra",
    "wildcards",
    b"values: cost states: a b actions: 2 observations: 2 start exclude: a\nT: * identity\nT: 0 : a reset\n"
    b"O: * uniform\nR: * : a : * 1 2\nR: 1 : b 1 2 3 4\n",
)
