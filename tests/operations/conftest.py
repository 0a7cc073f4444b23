"""What the tests of operations share: a running `serve`, and a host of one's own."""

import os
import signal
import socket
import subprocess
import uuid

import pytest
from private_host import Host


class Serve:
    """`shmbloom serve` as systemd runs it."""

    def __init__(self, tool, folder):
        self.tool = tool
        self.config = folder / "shmbloom.conf"
        self.log_file = folder / "serve.log"
        self.process = None
        self.notices = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.address = f"shmbloom-{uuid.uuid4().hex}"
        self.notices.bind("\0" + self.address)
        self.notices.settimeout(0.1)

    def write(self, text):
        self.config.write_bytes(text.encode() if isinstance(text, str) else text)
        self.config.chmod(0o600)

    def start(self, text=None):
        """Returns once serve has said that it is ready."""
        if text is not None:
            self.write(text)
        with open(self.log_file, "wb") as log:
            self.process = self.tool.start(
                "serve", self.config, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                cwd=self.config.parent, env={**os.environ, "NOTIFY_SOCKET": "@" + self.address},
                start_new_session=True,
            )
        self.expect("READY=1")

    def expect(self, notice):
        for _ in range(600):
            ended = self.process.poll() is not None
            try:
                assert self.notices.recv(4096).decode() == notice, self.log
                return
            except TimeoutError:
                assert not ended, self.log
        pytest.fail(f"no {notice}:\n{self.log}")

    def reload(self, text):
        self.write(text)
        self.process.send_signal(signal.SIGHUP)
        self.expect("RELOADING=1")
        self.expect("READY=1")

    def stop(self, status=0, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.expect("STOPPING=1")
        assert self.process.wait(60) == status, self.log

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    @property
    def log(self):
        return self.log_file.read_text()


@pytest.fixture
def serve(tool, tmp_path, name):
    """It depends on `name` so as to end before the filters are removed."""
    server = Serve(tool, tmp_path)
    with server.notices:
        yield server
        server.kill()


@pytest.fixture
def await_state(tool, eventually):
    def wait(name, state="ready"):
        eventually(lambda: f'"{state}"' in tool("info", name, "--json", status=None).out)

    return wait


@pytest.fixture
def host(root, tool, tmp_path):
    """With the tool installed."""
    with Host(tmp_path) as private:
        private.write("/usr/local/bin/shmbloom", tool.path.read_bytes(), 0o755)
        yield private


@pytest.fixture
def table(tmp_path):
    """Stands for the database. serve runs in its folder."""
    path = tmp_path / "table"
    path.write_text("real\n")
    return path


@pytest.fixture(scope="session")
def keys():
    """Lines of keys, from key-FIRST up to key-END."""
    return lambda first, end: "".join(f"key-{number}\n" for number in range(first, end))
