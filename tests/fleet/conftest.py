import tempfile

import pytest
from fleet_rig import Fleet


@pytest.fixture
def fleet(tool, root):
    # Short, since the path of a socket is.
    with tempfile.TemporaryDirectory(prefix="shmbloom-") as folder:
        fleet = Fleet(tool.path, folder)
        fleet.judge.start()
        try:
            yield fleet
            assert fleet.judge.is_alive()
        finally:
            fleet.close()
            for host in fleet.hosts:
                print(f"--- {host.name}\n{host.log.read_text()}")
    assert fleet.wrong == []
