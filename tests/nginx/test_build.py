"""nginx's own build system makes a module that works, from an installed library."""

import os
import subprocess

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
