"""A PostgreSQL server that can be followed: Debian's, or the newest from conda-forge.

    with Postgres("debian") as server:
        server.sql("CREATE TABLE products (sku text PRIMARY KEY)")
        tool("rebuild", name, "--database", server.url(), ...)

It listens on a unix socket in a temporary folder, and trusts whoever connects there.
"""

import contextlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psycopg2

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SHMBLOOM_BUILD_DIR", ROOT / "build")).resolve()
RELEASES = ["debian", "newest"]
SETTINGS = {
    "wal_level": "logical", "listen_addresses": "", "fsync": "off", "shared_buffers": "16MB",
    "max_prepared_transactions": 10, "max_wal_senders": 20, "max_replication_slots": 20,
    "autovacuum": "off", "dynamic_shared_memory_type": "mmap",
}


def programs(release):
    """The folder of a release's programs, or None if it is not installed."""
    if release == "debian":
        found = Path("/usr/lib/postgresql").glob("*/bin/postgres")
    else:
        found = BUILD.glob("conda/postgresql/bin/postgres")
    return max((path.resolve().parent for path in found), default=None)


class Postgres:
    """Has a database `shop`, whose superuser is `admin`. With `primary`, it is that one's standby.

    Other keywords are the server's settings.
    """

    def __init__(self, release="debian", primary=None, **settings):
        self.release, self.primary = release, primary
        self.programs = programs(release)
        assert self.programs, f"no {release} PostgreSQL; run tools/dev install test postgres"
        self.settings = {**SETTINGS, "port": 5432, **settings}
        self.process = None

    def __enter__(self):
        # Not under tmp_path, which only its owner may enter, and which is too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="shmbloom-pg-", dir="/tmp"))
        self.data = self.folder / "data"
        self.socket = self.folder / f".s.PGSQL.{self.settings['port']}"
        self.as_owner = {"cwd": self.folder, "env": {"PATH": os.environ["PATH"]}}
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            if os.geteuid() == 0:
                self._run_as_nobody()
            self._install()
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    def _run_as_nobody(self):
        """PostgreSQL refuses root. Its programs may lie under a folder that only root may enter."""
        nobody = pwd.getpwnam("nobody")
        os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
        self.as_owner.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
        if any(not folder.stat().st_mode & 0o001 for folder in self.programs.parents):
            copy = shutil.copytree(self.programs.parent, self.folder / "programs", symlinks=True)
            self.programs = copy / "bin"

    def _install(self):
        if self.primary:
            self.run("pg_basebackup", "-d", self.primary.url(), "-D", self.data, "--no-sync",
                     "--write-recovery-conf", "--checkpoint=fast")
        else:
            self.run("initdb", "--no-sync", "--auth=trust", "--username=admin", "--encoding=UTF8",
                     "--locale=C.UTF-8", self.data)
        self.start()
        if not self.primary:
            self.sql("CREATE DATABASE shop", database="postgres")

    def run(self, program, *args, input=None):
        """Run one of PostgreSQL's programs as the server's owner, and return its output."""
        result = subprocess.run(
            [self.programs / program, *args], input=input, capture_output=True,
            timeout=300, **self.as_owner,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def start(self, **settings):
        self.settings.update(settings)
        options = [f"--{name}={value}" for name, value in self.settings.items()]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [self.programs / "postgres", "-D", self.data, "-k", self.folder,
                 *options], stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.as_owner,
            )
        deadline = time.monotonic() + 120
        while True:
            try:
                [(self.version,)] = self.sql(
                    "SELECT current_setting('server_version_num')::int / 10000", database="postgres"
                )
                return
            except psycopg2.OperationalError:
                assert self.process.poll() is None and time.monotonic() < deadline, self.log()
                time.sleep(0.05)

    def stop(self, how=signal.SIGINT):
        """SIGINT is a clean shutdown, and SIGQUIT is as good as a crash."""
        if self.process:
            self.process.send_signal(how)
            try:
                self.process.wait(120)
            finally:
                self.process.kill()
                self.process = None

    def restart(self, how=signal.SIGINT, **settings):
        self.stop(how)
        self.start(**settings)

    def listen(self, **settings):
        """Restart it on a free port of the loopback address too."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.restart(listen_addresses="127.0.0.1", port=port, **settings)

    def promote(self):
        assert self.sql("SELECT pg_promote(true, 120)") == [(True,)]

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def url(self, user="admin", database="shop"):
        return f"postgresql://{user}@/{database}?host={self.folder}&port={self.settings['port']}"

    def connect(self, user="admin", database="shop"):
        """A connection of psycopg2, on which each statement commits unless BEGIN came before."""
        connection = psycopg2.connect(self.url(user, database), client_encoding="UTF8")
        connection.autocommit = True
        return connection

    def sql(self, script, values=None, **who):
        """Run a script as one transaction on a new connection. Returns its last rows, if any."""
        with contextlib.closing(self.connect(**who)) as connection:
            cursor = connection.cursor()
            cursor.execute(script, values)
            return cursor.fetchall() if cursor.description else None
