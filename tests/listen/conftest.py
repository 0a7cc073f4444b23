import tempfile
from pathlib import Path

import pytest
from listen_rig import Listener


@pytest.fixture
def folder():
    """Short, since the path of a socket is."""
    with tempfile.TemporaryDirectory(prefix="shmbloom-") as path:
        yield Path(path)


@pytest.fixture
def listener(tool, folder, name):
    """It depends on `name` so as to end before the filters are removed."""
    server = Listener(tool, folder)
    yield server
    server.close()


@pytest.fixture
def password_file(folder):
    path = folder / "password"
    path.write_text("open sesame\n")
    return path
