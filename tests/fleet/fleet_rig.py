"""Hosts with a /dev/shm each, a real Redis between them, and a judge of their answers."""

import json
import os
import re
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import redis

NAME = "skus"
DEADLINE_SECONDS = 2
STEADY_SECONDS = 8  # for tests in which a stall of the machine must not pass for a silent host
HOSTS = "abcd"
LOW_RATE = "error-rate = 1e-6\n"
NO_SOURCE = "capacity = 1000\n" + LOW_RATE

# Hosts get only the commands that the manual says they need.
MANUAL = Path(__file__).parents[2] / "docs" / "fleet.md"
RULES = " ".join(re.search(r"ACL SETUSER shmbloom on >\S+([^`]*)", MANUAL.read_text())[1].split())


def until(condition, limit=60):
    end = time.monotonic() + limit
    while not (result := condition()):
        assert time.monotonic() < end, "the condition never came true"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Redis:
    """Each host has an ACL user, so that it can be cut off alone."""

    def __init__(self, folder):
        self.folder = folder
        self.socket = folder / "redis.sock"
        self.client = redis.Redis(unix_socket_path=str(self.socket))
        self.start()

    def start(self):
        users = [f"user {host} on >secret-{host} {RULES}" for host in HOSTS]
        config = self.folder / "redis.conf"
        config.write_text("\n".join([
            "port 0", f"unixsocket {self.socket}", f"dir {self.folder}", 'save ""', *users, "",
        ]))
        self.process = subprocess.Popen(["redis-server", config], stdout=subprocess.DEVNULL)
        until(self.answers)

    def answers(self):
        try:
            return self.client.ping()
        except redis.RedisError:
            return False

    def stop(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        """With what it last saved, if anything."""
        self.stop()
        self.start()

    def blobs(self):
        return self.client.keys(self.key("blob:*"))

    def cut_off(self, host):
        self.client.execute_command("ACL", "SETUSER", host.name, "off")
        self.client.execute_command("CLIENT", "KILL", "USER", host.name)

    def let_in(self, host):
        self.client.execute_command("ACL", "SETUSER", host.name, "on")

    @staticmethod
    def key(suffix):
        return f"shmbloom:{{{NAME}}}:{suffix}"


class Host:
    def __init__(self, fleet, name, section):
        self.fleet, self.name, self.serve = fleet, name, None
        self.log = fleet.folder / f"{name}.log"
        self.config = fleet.folder / f"{name}.conf"
        self.faults = fleet.folder / f"{name}.faults"
        self.faults.mkdir()
        password = fleet.folder / f"{name}.password"
        password.write_text(f"secret-{name}\n")
        self.config.write_text(
            f"[{NAME}]\nredis = unix://{fleet.redis.socket}\nredis-user = {name}\n"
            f"redis-password-file = {password}\nhost = {name}\n"
            f"deadline = {fleet.deadline}s\nstate-dir = {fleet.folder / name}.state\n{section}\n"
        )
        self.config.chmod(0o600)
        script = "mount -t tmpfs tmpfs /dev/shm && echo && exec cat"
        self.holder = subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", script],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE,
        )
        assert self.holder.stdout.readline()

    def inside(self, *command):
        return ["nsenter", "--mount", "--target", str(self.holder.pid), *map(str, command)]

    def run(self, command, *args, keys=()):
        return subprocess.run(
            self.inside(self.fleet.tool, command, NAME, *args), capture_output=True, text=True,
            input="".join(f"{key}\n" for key in keys), timeout=120,
        )

    def start(self):
        with self.log.open("a") as log:
            self.serve = subprocess.Popen(
                self.inside(f"{self.fleet.tool}-faults", "serve", self.config),
                env={**os.environ, "SHMBLOOM_FAULTS": str(self.faults)},
                stdout=log, stderr=log, start_new_session=True,
            )
        return self

    def arm(self, point):
        (self.faults / point).touch()

    def stopped_pid(self):
        """Wait for a process to stop at the armed point."""
        [note] = until(lambda: list(self.faults.glob("stopped-*")))
        note.unlink()
        pid = int(note.name.split("-")[1])
        until(lambda: ") T " in Path(f"/proc/{pid}/stat").read_text())
        return pid

    def segments(self):
        return subprocess.check_output(self.inside("ls", "/dev/shm"), text=True).split()

    def evict(self, other):
        until(lambda: self.run("evict", other.name, "--timeout", 60).returncode == 0)

    def send(self, number):
        os.killpg(self.serve.pid, number)

    def stop(self, number=signal.SIGKILL):
        if self.serve and self.serve.poll() is None:
            self.send(number)
            self.serve.wait()

    def reboot(self):
        self.stop()
        subprocess.run(self.inside("sh", "-c", "rm -f /dev/shm/*"), check=True)

    def info(self):
        return json.loads(self.run("info", "--json").stdout or '{"state": "missing"}')

    def state(self):
        return self.info()["state"]

    def members(self):
        return sorted(each["host"] for each in (self.info().get("fleet") or {}).get("members", []))

    def answers(self, keys):
        return {line.split("\t")[0] for line in self.run("check", keys=keys).stdout.splitlines()}

    def add(self, count=10, wait=False):
        """Add new keys. From when they are due, no host may call them absent."""
        keys = self.fleet.new_keys(count)
        result = self.run("add", *["--wait", "--timeout", 60] * wait, keys=keys)
        assert result.returncode == 0, result.stderr
        self.fleet.promise(keys, 0 if wait else self.fleet.deadline, None if wait else self)
        return keys


class Fleet:
    """A thread asks every host for the keys that are due, for as long as the fleet exists."""

    def __init__(self, tool, folder, deadline=DEADLINE_SECONDS):
        self.tool, self.folder, self.deadline = tool, Path(folder), deadline
        self.redis = Redis(self.folder)
        self.database = self.folder / "database"
        self.database.write_text("".join(f"row-{i}\n" for i in range(1000)))
        self.scans = self.folder / "scans"
        self.scans.touch()
        self.gate = self.folder / "gate"
        self.hosts, self.promises, self.wrong, self.serial = [], [], [], 0
        self.closing, self.judging = threading.Event(), threading.Lock()
        self.judge = threading.Thread(target=self.keep_judging)

    def source(self, before=":"):
        """The database never gets the added keys, as if their transactions were still open."""
        self.promise([f"row-{i}" for i in range(0, 1000, 50)], 0)
        note_host = f"basename $SHMBLOOM_FAULTS .faults >> {self.scans}"
        return f"source = {note_host}; {before}; cat {self.database}\n"

    def gated_source(self):
        return self.source(f"while [ -e {self.gate} ]; do touch {self.gate}d; sleep 0.05; done")

    def hold_a_scan(self):
        """Until the gate is unlinked."""
        self.gate.touch()
        until(Path(f"{self.gate}d").exists)

    def scanners(self):
        return self.scans.read_text().split()

    def scan_count(self):
        return len(self.scanners())

    def host(self, section):
        self.hosts.append(Host(self, HOSTS[len(self.hosts)], section))
        return self.hosts[-1]

    def boot(self, section, count=3):
        hosts = [self.host(section).start() for _ in range(count)]
        self.await_ready(*hosts)
        return hosts

    def new_keys(self, count):
        self.serial += 1
        return [f"key-{self.serial}-{i}" for i in range(count)]

    def promise(self, keys, delay, unconfirmed_at=None):
        self.promises.append(
            (time.monotonic() + delay, keys[:: 1 + len(keys) // 200], unconfirmed_at)
        )

    def excuse(self, host):
        """Adds that no one waited for may go with a host that reboots or is evicted."""
        with self.judging:
            self.promises = [each for each in self.promises if each[2] is not host]

    def due(self, by):
        return [key for due, keys, _ in list(self.promises) if due <= by for key in keys]

    def keep_judging(self):
        while not self.closing.wait(0.1):
            for host in list(self.hosts):
                with self.judging:
                    keys = self.due(time.monotonic())
                    absent = host.run("check", "--only", "absent", keys=keys)
                self.wrong += [(host.name, key) for key in absent.stdout.split()[:3]]

    def await_ready(self, *hosts):
        """Until each answers, counts just these as members, and has every key so far."""
        names = sorted(host.name for host in hosts)
        keys = self.due(float("inf"))
        for host in hosts:
            until(lambda: host.members() == names and host.state() == "ready"
                  and host.answers(keys) <= {"maybe"})

    def await_stale(self, *hosts):
        for host in hosts:
            until(lambda: host.answers(["never added"]) == {"unknown"})

    def close(self):
        self.closing.set()
        if self.judge.is_alive():
            self.judge.join()
        for host in self.hosts:
            host.stop()
            host.holder.communicate()
        self.redis.stop()
