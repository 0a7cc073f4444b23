"""A host of one's own: a copy-on-write view of this machine's files, with an empty /dev/shm and
no network but loopback. Whatever is installed, mounted or started in it goes with it. Needs root.
"""

import os
import subprocess
import uuid
from pathlib import Path

STRICT = "set -euo pipefail\n"
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "LANG": "C.UTF-8",
    **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
}

# These run in a mount namespace, with a scratch folder as $0.
LAY_OUT = """
    mount -t tmpfs tmpfs "$0" && cd "$0" && mkdir changes work root
    mount -t overlay overlay -o lowerdir=/,upperdir=changes,workdir=work root
"""
# The reports of tests/sanitize/run.sh must outlive the host.
STAY = """
    [ -z "$SANITIZER_REPORTS" ] || mount -o bind,X-mount.mkdir "$SANITIZER_REPORTS" \\
        "root$SANITIZER_REPORTS"
    mount -t proc proc root/proc
    mount --rbind /dev root/dev
    for folder in dev/shm run; do mount -t tmpfs tmpfs root/$folder; done
    ip link set lo up
    exec chroot root sh -c 'echo ready; exec cat'
"""
# None of this machine's own services may start there. 133 is a reboot.
BOOT = """
    for group; do echo $$ >"$group/cgroup.procs"; done
    mount -t tmpfs tmpfs /run
    rm -rf root/etc/systemd/system/* root/etc/rc* root/etc/fstab root/usr/sbin/policy-rc.d
    mkdir -p root/var/log/journal
    systemd-id128 new >root/etc/machine-id
    until systemd-nspawn --quiet --register=no --keep-unit --link-journal=no --private-network \\
        --console=passive --directory=root --boot systemd.unit=multi-user.target quiet
    do [ $? = 133 ]; done
"""


def children(pid, *filters):
    return subprocess.run(
        ["pgrep", "-P", str(pid), *filters], capture_output=True, text=True
    ).stdout.split()


class Host:
    def __init__(self, scratch):
        command = ["unshare", "--mount", "--net", "--pid", "--kill-child", "sh", "-ec"]
        self.process = subprocess.Popen(
            [*command, LAY_OUT + STAY, scratch], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.process.stdout.readline() == b"ready\n"
        [self.init] = children(self.process.pid)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """Every process of the host ends with its first."""
        self.process.communicate()

    def __call__(self, script, status=0):
        """Run a bash script there, check its exit status unless that is None, and give its text."""
        namespaces = ["--mount", "--net", "--pid", "--ipc", "--uts", "--root", "--wd"]
        result = subprocess.run(
            ["nsenter", f"--target={self.init}", *namespaces, "bash", "-c", STRICT + script],
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            env=ENVIRONMENT, timeout=900,
        )
        assert status in (None, result.returncode), f"{script}\n{result.stdout}"
        return result.stdout

    def path(self, path):
        """Where this process finds a path of the host."""
        return Path(f"/proc/{self.init}/root{path}")

    def write(self, path, content, mode=0o644):
        target = self.path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)
        target.chmod(mode)


def own_cgroups():
    """This process's folders in the hierarchies that systemd manages."""
    folders = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        hierarchies = {"": ["", "unified"], "name=systemd": ["systemd"]}.get(controllers, [])
        folders += [Path("/sys/fs/cgroup", each, path.lstrip("/")) for each in hierarchies]
    return [folder for folder in folders if (folder / "cgroup.procs").exists()]


class BootedHost(Host):
    """One that runs systemd, in a container and in control groups of its own."""

    def __init__(self, scratch, eventually):
        self.eventually = eventually
        name = f"shmbloom-{uuid.uuid4().hex}"
        self.groups = [folder / name for folder in own_cgroups()]
        for group in self.groups:
            group.mkdir()
        self.init = None
        self.process = subprocess.Popen(
            ["unshare", "--mount", "sh", "-ec", LAY_OUT + BOOT, scratch, *self.groups],
            stdin=subprocess.DEVNULL,
        )

    def __enter__(self):
        try:
            self.await_boot()
        except BaseException:
            self.__exit__()
            raise
        return self

    def inits(self):
        spawners = children(self.process.pid)
        return [init for spawner in spawners for init in children(spawner, "-x", "systemd")]

    def await_boot(self):
        def new_init():
            assert self.process.poll() is None, "the container did not boot"
            return set(self.inits()) - {self.init}

        [self.init] = self.eventually(new_init)
        state = "systemctl is-system-running"
        self.eventually(lambda: self(state, status=None) in ("running\n", "degraded\n"))

    def reboot(self):
        self("systemctl start --no-block reboot.target", status=None)
        self.await_boot()

    def __exit__(self, *_):
        for init in self.inits():
            subprocess.run(["kill", "-KILL", init])
        self.process.wait()
        for group in self.groups:
            subprocess.run(["find", group, "-depth", "-type", "d", "-delete"], check=True)
