"""What the PHP tests share. The servers are the example's."""

import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bindings" / "php" / "example"))


@pytest.fixture(scope="session")
def extension(build_dir):
    return build_dir / "bindings" / "php" / "shmbloom.so"


@pytest.fixture(scope="session")
def php(extension):
    """Run a script on the command line, and return what it printed."""

    def run(script, *args, extension=extension, **options):
        result = subprocess.run(
            ["php", f"-dextension={extension}", "-ddisplay_errors=stderr", "--", *map(str, args)],
            input=script, capture_output=True, text=True, timeout=120, **options,
        )
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return run
