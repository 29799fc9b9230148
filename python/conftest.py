import numpy as np
import pytest

import certmdp


@pytest.fixture(autouse=True)
def _change_to_temporary_directory(tmp_path, monkeypatch):
    """Tests and doctests write files by relative paths."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def _add_doctest_imports(doctest_namespace):
    doctest_namespace.update(certmdp=certmdp, np=np)
