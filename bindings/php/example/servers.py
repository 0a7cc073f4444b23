"""Debian's nginx, php-fpm and MariaDB, run from a temporary folder for the demo and the tests."""

import grp
import http.client
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

IS_ROOT = os.geteuid() == 0
WORKER = pwd.getpwnam("www-data") if IS_ROOT else pwd.getpwuid(os.geteuid())
WORKER_GROUP = grp.getgrgid(WORKER.pw_gid).gr_name
ADMIN = pwd.getpwuid(os.geteuid()).pw_name  # MariaDB lets this user in by its unix socket
AS_WORKER = dict(user=WORKER.pw_uid, group=WORKER.pw_gid, extra_groups=[]) if IS_ROOT else {}

NGINX_CONF = """
{module}
{user}
daemon off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path .; fastcgi_temp_path .; proxy_temp_path .;
    scgi_temp_path .; uwsgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location / {{ include php.conf; }}
        {locations}
    }}
}}
"""

PHP_CONF = """
include /etc/nginx/fastcgi_params;
{parameters}
fastcgi_pass unix:{folder}/fpm.sock;
"""


def program(name: str) -> str:
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    if not path:
        raise RuntimeError(f"{name} is not installed; see tools/dev.d/packages/demo-php.txt")
    return path


def run(*command: str | Path, **options: Any) -> str:
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if result.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def accepts(family: socket.AddressFamily, address: str | tuple[str, int]) -> bool:
    with socket.socket(family) as probe:
        return probe.connect_ex(address) == 0


def ini(settings: dict[str, object]) -> str:
    return "".join(f"{key} = {value}\n" for key, value in settings.items())


class Servers(ExitStack):
    """On exit, stops what it started and removes the folder."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="shmbloom-")))
        self.folder.chmod(0o755)
        self.database_socket = self.folder / "mariadb" / "socket"
        self.port = 0

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text()

    def start(
        self, name: str, command: list[str], ready: Callable[[], bool], **options: Any
    ) -> subprocess.Popen:
        with open(self.folder / f"{name}.log", "a") as log:
            server = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.folder,
                start_new_session=True, **options,
            )
        self.callback(server.wait)
        self.callback(server.terminate)
        deadline = time.monotonic() + 60
        while not ready():
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{name} did not start:\n{self.log(name)}")
            time.sleep(0.01)
        return server

    def publish(self, script: Path) -> Path:
        """Copy a script to where the workers can read it."""
        copy = Path(shutil.copy(script, self.folder))
        copy.chmod(0o644)
        return copy

    def start_fpm(self, extension: Path, preload: str, pool: dict[str, object]) -> subprocess.Popen:
        """With the stock php.ini, and the two lines that a user would add."""
        (self.folder / "shmbloom.ini").write_text(
            ini({"extension": f'"{extension}"', "shmbloom.preload": f'"{preload}"'})
        )
        address = str(self.folder / "fpm.sock")
        pool = {"listen": address, "pm": "static", **pool}
        if IS_ROOT:
            pool |= {"user": WORKER.pw_name, "group": WORKER_GROUP, "listen.owner": WORKER.pw_name}
        conf = self.folder / "fpm.conf"
        conf.write_text(f"[global]\nerror_log = {self.folder}/fpm.log\n[www]\n{ini(pool)}")
        version = ".".join(run(program("php-config"), "--version").split(".")[:2])
        return self.start(
            "fpm",
            [program(f"php-fpm{version}"), "--nodaemonize", "--fpm-config", str(conf)],
            lambda: accepts(socket.AF_UNIX, address),
            env={**os.environ, "PHP_INI_SCAN_DIR": f":{self.folder}"},
        )

    def start_nginx(
        self, parameters: dict[str, object], module: Path | None = None, locations: str = ""
    ) -> None:
        """Passes requests to php-fpm, with these FastCGI parameters; and so does php.conf."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        prefix = self.folder / "nginx"
        prefix.mkdir()
        (prefix / "nginx.conf").write_text(NGINX_CONF.format(
            user=f"user {WORKER.pw_name} {WORKER_GROUP};" if IS_ROOT else "",
            module=f'load_module "{module}";' if module else "",
            port=self.port,
            locations=locations,
        ))
        (prefix / "php.conf").write_text(PHP_CONF.format(
            parameters=" ".join(f'fastcgi_param {k} "{v}";' for k, v in parameters.items()),
            folder=self.folder,
        ))
        self.start(
            "nginx",
            [program("nginx"), "-p", str(prefix), "-c", "nginx.conf", "-e", "stderr"],
            lambda: accepts(socket.AF_INET, ("127.0.0.1", self.port)),
        )

    def start_mariadb(self, *options: str) -> subprocess.Popen:
        """It listens on a unix socket, where only root and the workers' user may log in."""
        home = self.database_socket.parent
        home.mkdir()
        os.chown(home, WORKER.pw_uid, WORKER.pw_gid)
        common = ["--no-defaults", f"--datadir={home}/data", f"--tmpdir={home}"]
        run(
            program("mariadb-install-db"), *common, "--skip-test-db", "--skip-name-resolve",
            f"--auth-root-socket-user={WORKER.pw_name}", cwd=home, **AS_WORKER,
        )
        address = [f"--socket={self.database_socket}", "--skip-networking"]
        return self.start(
            "mariadb",
            [program("mariadbd"), *common, *address, *options],
            lambda: accepts(socket.AF_UNIX, str(self.database_socket)),
            **AS_WORKER,
        )

    def sql_command(self, statements: str) -> list[str]:
        return [
            program("mariadb"), "--no-defaults", f"--socket={self.database_socket}",
            "-N", "-B", "--raw", "--quick", "--default-character-set=utf8mb4", "-e", statements,
        ]

    def sql(self, statements: str) -> str:
        return run(*self.sql_command(statements))

    def request(self, method: str, target: str) -> tuple[int, str]:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, target)
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()
