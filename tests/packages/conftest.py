"""The packages, built once, and a booted host of one's own to install things on."""

import subprocess

import pytest
from private_host import BootedHost


@pytest.fixture(scope="session")
def packages(source_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    subprocess.run([source_dir / "packaging/build.sh", folder], check=True)
    return folder


@pytest.fixture
def host(root, tmp_path, source_dir, eventually):
    """It cannot see the checkout."""
    with BootedHost(tmp_path, eventually) as booted:
        booted(f"mkdir -p '{source_dir}'; mount -t tmpfs tmpfs '{source_dir}'")
        yield booted


@pytest.fixture
def installed(host, packages):
    """The host, with every package installed."""
    for package in packages.glob("*.deb"):
        host.write(f"/srv/packages/{package.name}", package.read_bytes())
    host("dpkg --install /srv/packages/*.deb")
    return host
