"""The tests import the package from the build directory, as do the programs that they start."""

import os
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PACKAGE_FOLDER = Path(os.environ.get("SHMBLOOM_BUILD_DIR", ROOT / "build")).resolve()
PACKAGE_FOLDER /= "bindings/python"
sys.path.insert(0, str(PACKAGE_FOLDER))


@pytest.fixture(autouse=True)
def python_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE_FOLDER))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


@pytest.fixture
def empty(name):
    """A filter that has no false positives to speak of."""
    import shmbloom

    return shmbloom.Filter.create(name, 10_000, 1e-9)


@pytest.fixture
def manual(name):
    """The page, with filter names of this test's own."""
    return re.sub('"(skus|seen)"', f'"{name}"', (ROOT / "docs/python.md").read_text())
