"""Other ways to build the module: by nginx's own build system, and for another nginx source."""

import os
import shutil
import subprocess
import sys

import pytest

NGINX_SOURCE = "/usr/share/nginx/src"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def staged(build_dir, tmp_path):
    run("meson", "install", "-C", build_dir, "--no-rebuild", "--destdir", tmp_path / "staged")
    return tmp_path / "staged"


def test_add_dynamic_module(staged, source_dir, tmp_path, serve, load, program, monkeypatch):
    assert list(staged.rglob("lib/nginx/modules/ngx_http_shmbloom_module.so"))
    [description] = staged.rglob("shmbloom.pc")
    [header] = staged.rglob("shmbloom.h")
    others = description.read_text().partition("\n")[2]
    description.write_text(f"prefix={header.parents[1]}\n{others}")
    (tmp_path / "addon").symlink_to(source_dir / "bindings/nginx")  # configure takes no spaces

    objects = tmp_path / "objects"
    run(
        "./configure", "--with-compat", f"--add-dynamic-module={tmp_path}/addon",
        f"--builddir={objects}",
        cwd=NGINX_SOURCE, env={**os.environ, "PKG_CONFIG_PATH": str(description.parent)},
    )
    run(program("make"), "-f", objects / "Makefile", "modules", cwd=NGINX_SOURCE)

    load("old")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(description.parents[1]))
    site = serve(module=objects / "ngx_http_shmbloom_module.so")
    assert [site.get(f"/answer?id={key}").text for key in ("old", "new")] == ["maybe", "absent"]


def test_meson_builds_against_the_source_that_it_is_given(source_dir, tmp_path):
    """The copy differs from Debian's in its layout, which is a checkout's, and in its version."""
    source = shutil.copytree(NGINX_SOURCE, tmp_path / "nginx")
    (source / "configure").rename(source / "auto/configure")
    with open(source / "src/core/nginx.h", "a") as header:
        header.write("#undef nginx_version\n#define nginx_version 0x4d41524b\n")
    build = tmp_path / "build"
    run(
        "meson", "setup", build, source_dir, "-Dauto_features=disabled", "-Dnginx=enabled",
        f"-Dnginx_source={source}", "-Dbuildtype=plain",
    )
    module = "bindings/nginx/ngx_http_shmbloom_module.so"
    run("ninja", "-C", build, module)
    assert (0x4d41524b).to_bytes(4, sys.byteorder) in (build / module).read_bytes()
