"""Hosts with a /dev/shm each, a real Redis between them, and a judge of their answers."""

import contextlib
import errno
import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fleet_redis import NAME, Redis, until

DEADLINE_SECONDS = 2
STEADY_SECONDS = 6  # for tests in which a stall of the machine must not pass for a dead host
LOW_RATE = "error-rate = 1e-6\n"
NO_SOURCE = "capacity = 1000\n" + LOW_RATE
NEVER = "never added"


class Worker:
    """A process on a host, which keeps its handle as a web server's worker does."""

    def __init__(self, host):
        self.lock = threading.Lock()
        self.process = subprocess.Popen(
            host.inside(sys.executable, "-B", Path(__file__).with_name("fleet_worker.py"), NAME),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __call__(self, verb, keys):
        with self.lock:
            print(json.dumps([verb, keys]), file=self.process.stdin, flush=True)
            return json.loads(self.process.stdout.readline())

    def close(self):
        with self.lock:
            self.process.communicate()


class Host:
    def __init__(self, fleet, name, section):
        self.fleet, self.name, self.section, self.serve = fleet, name, section, None
        self.log = fleet.folder / f"{name}.log"
        self.config = fleet.folder / f"{name}.conf"
        self.state_dir = fleet.folder / f"{name}.state"
        self.faults = fleet.folder / f"{name}.faults"
        self.faults.mkdir()
        self.log.touch()
        (fleet.folder / f"{name}.password").write_text(f"secret-{name}\n")
        self.configure(fleet.url or fleet.redis.url)
        script = "mount -t tmpfs tmpfs /dev/shm && echo && exec cat"
        self.holder = subprocess.Popen(["unshare", "--mount", "sh", "-c", script],
                                       stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline()
        self.shm = Path(f"/proc/{self.holder.pid}/root/dev/shm")
        self.checker, self.adder = Worker(self), None
        self.adding, self.has_lost_segment = threading.Lock(), False

    def configure(self, url):
        self.config.write_text(
            f"[{NAME}]\nredis = {url}\nredis-user = {self.name}\n"
            f"redis-password-file = {self.fleet.folder / self.name}.password\n"
            f"deadline = {self.fleet.deadline}s\nstate-dir = {self.state_dir}\n{self.section}\n")
        self.config.chmod(0o600)

    def inside(self, *command):
        return ["nsenter", "--mount", "--target", str(self.holder.pid), *map(str, command)]

    def run(self, command, *args, keys=(), tool=None):
        return subprocess.run(
            self.inside(tool or self.fleet.tool, command, NAME, *args), capture_output=True,
            text=True, input="".join(f"{key}\n" for key in keys), timeout=120)

    def output(self, *command):
        return subprocess.check_output(self.inside(*command), text=True)

    def must(self, *arguments, **options):
        """Run a command until it succeeds, as it may not while the machine stalls."""
        until(lambda: self.run(*arguments, **options).returncode == 0)

    def start(self, tool=None):
        with self.log.open("a") as log:
            self.serve = subprocess.Popen(
                self.inside(tool or f"{self.fleet.tool}-faults", "serve", self.config),
                env={**os.environ, "SHMBLOOM_FAULTS": str(self.faults)},
                stdout=log, stderr=log, start_new_session=True)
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

    def send(self, number):
        os.killpg(self.serve.pid, number)

    def stop(self, number=signal.SIGKILL):
        if self.serve and self.serve.poll() is None:
            (self.send if number == signal.SIGKILL else self.serve.send_signal)(number)
            self.serve.wait()
        return self

    def reboot(self):
        """Its workers go too."""
        self.stop()
        with self.adding, self.fleet.judging:
            self.close_workers()
            for segment in self.shm.iterdir():
                segment.unlink()
            self.checker = Worker(self)
        return self

    def close_workers(self):
        for worker in filter(None, (self.checker, self.adder)):
            worker.close()
        self.adder = None

    def info(self):
        return json.loads(self.run("info", "--json").stdout or '{"state": "missing"}')

    def state(self):
        return self.info()["state"]

    def said(self, text):
        return text in self.log.read_text()

    def answers(self, keys):
        return set(self.checker("check", list(keys)))

    def try_to_add(self, keys, wait=False):
        """If it succeeds, no host may call the keys absent from then on."""
        with self.adding:
            self.adder = self.adder or Worker(self)
            error = -self.adder("add and wait" if wait else "add", keys)
        assert error in (0, errno.ETIMEDOUT, errno.ENOENT) or self.has_lost_segment
        if not error and (wait or "async" not in self.section):
            self.fleet.promise(keys)
        return not error

    def add(self, count=10, wait=False):
        keys = self.fleet.new_keys(count)
        until(lambda: self.try_to_add(keys, wait))
        return keys


class Fleet:
    """A thread asks every host for the promised keys, for as long as the fleet exists."""

    def __init__(self, tool, folder):
        self.tool, self.folder, self.deadline = tool, Path(folder), DEADLINE_SECONDS
        self.servers, self.url = [], None
        self.redis = self.server()
        self.database = self.folder / "database"
        self.database.write_text("".join(f"row-{i}\n" for i in range(1000)))
        self.scans = self.folder / "scans"
        self.scans.touch()
        self.hosts, self.promised, self.wrong, self.serials = [], [], [], itertools.count()
        self.closing, self.judging = threading.Event(), threading.RLock()
        self.judge = threading.Thread(target=self.keep_judging)

    def server(self, *config, **options):
        self.servers.append(Redis(self.folder / f"redis{len(self.servers)}", *config, **options))
        return self.servers[-1].start()

    def source(self, before=":"):
        """The database never gets the added keys, as if their transactions were still open."""
        self.promise([f"row-{i}" for i in range(0, 1000, 50)])
        return f"{LOW_RATE}source = echo >> {self.scans}; {before}; cat {self.database}\n"

    def scan_count(self):
        return len(self.scans.read_text())

    def host(self, section):
        self.hosts.append(Host(self, f"h{len(self.hosts)}", section))
        return self.hosts[-1]

    def boot(self, section=NO_SOURCE, count=3):
        hosts = [self.host(section).start() for _ in range(count)]
        self.await_ready(*hosts)
        return hosts

    def clone(self, host, twin):
        """As a copy of a machine would, memory and all. The twin must have no filter."""
        host.send(signal.SIGSTOP)
        with host.adding, twin.adding, self.judging:
            subprocess.run(["cp", "-a", "--sparse=never", *host.shm.iterdir(), twin.shm],
                           check=True)
            host.send(signal.SIGCONT)
            # A copy of a lease is no lease: real clones start later than that.
            time.sleep(self.deadline)

    @contextlib.contextmanager
    def meanwhile(self, action, *arguments):
        with ThreadPoolExecutor() as pool:
            running = pool.submit(action, *arguments)
            yield
            running.result()

    def new_keys(self, count):
        serial = next(self.serials)
        return [f"key-{serial}-{i}" for i in range(count)]

    def promise(self, keys):
        self.promised += keys[:-1: 1 + len(keys) // 20] + keys[-1:]

    def release(self):
        """No key is promised any more."""
        with self.judging:
            self.promised = []

    def keep_judging(self):
        while not self.closing.wait(0.05):
            for host in list(self.hosts):
                with self.judging:
                    keys = list(self.promised)
                    answers = host.checker("check", keys)
                self.wrong += [(host.name, key) for key, answer in zip(keys, answers)
                               if answer == "absent"][:3]

    def await_ready(self, *hosts, having=()):
        """Until each answers, and has every promised key and these."""
        for host in hosts:
            until(lambda: host.answers([NEVER]) == {"absent"}
                  and host.answers([*self.promised, *having]) <= {"maybe"})

    def await_stale(self, *hosts):
        for host in hosts:
            until(lambda: host.answers([NEVER]) == {"unknown"})

    def close(self):
        self.closing.set()
        if self.judge.is_alive():
            self.judge.join()
        for host in self.hosts:
            host.stop().close_workers()
            host.holder.communicate()
        for server in self.servers:
            server.stop()
