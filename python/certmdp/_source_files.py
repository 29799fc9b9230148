"""The files that a model was loaded from, which an output must not overwrite."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from . import _native


class SourceFiles(NamedTuple):
    """`is_replaceable` is true if the file holds only the model, so saving over it loses nothing."""

    paths: Sequence[Path] = ()
    is_replaceable: bool = False

    def check_output(self, path: str | PathLike[str]) -> None:
        """Raises `ModelError` if writing to `path` would overwrite one of the files."""
        if self.paths:
            _native.files.check_overwrite(path, self.paths)

    def check_model_output(self, path: str | PathLike[str]) -> None:
        """The same, except that a model may overwrite a replaceable file under that file's own name."""
        if not (self.is_replaceable and Path(path).name == self.paths[0].name):
            self.check_output(path)


NO_FILES = SourceFiles()
