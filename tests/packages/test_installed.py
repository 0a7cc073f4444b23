"""Installed either way, the tool, a C program, PHP, Python, nginx and Lua share one filter."""

import re
import shutil
import subprocess

CONFIG = """
[skus]
error-rate = 1e-9
capacity = 1000
group = www-data
mode = 0660
source = cat /srv/table
"""

SITE = """
shmbloom $known skus $arg_id;
server {
    listen 127.0.0.1:8080;
    location /module { return 200 $known; }
    location /lua {
        content_by_lua_block {
            ngx.print(require("resty.shmbloom").open("skus"):check(ngx.var.arg_id))
        }
    }
    location /add {
        include fastcgi_params;
        fastcgi_param SCRIPT_FILENAME /srv/add.php;
        fastcgi_pass unix:/run/php/phpVERSION-fpm.sock;
    }
}
"""

ADD = "<?php echo json_encode(ShmBloom\\Filter::open('skus')->add($_GET['id']));"


def php_version(host):
    return host("php -r 'echo PHP_MAJOR_VERSION, \".\", PHP_MINOR_VERSION;'")


def get(host, path):
    return host(f"curl -sS --fail-with-body 'http://127.0.0.1:8080/{path}'")


def start_site(host, config=CONFIG):
    version = php_version(host)
    host.write("/etc/shmbloom/shmbloom.conf", config, 0o600)
    host.write("/etc/nginx/conf.d/shop.conf", SITE.replace("VERSION", version))
    host.write("/srv/add.php", ADD)
    host.write("/srv/table", "from-source\n")
    units = f"shmbloom nginx php{version}-fpm"
    host(f"systemctl daemon-reload; systemctl enable {units}; systemctl restart {units}")


def await_ready(host, eventually):
    eventually(lambda: get(host, "module?id=other") == "absent")


def assert_all_share_one_filter(host, source_dir, eventually):
    program = re.search(r"```c\n(.*?)```", (source_dir / "docs/c.md").read_text(), re.DOTALL)[1]
    host.write("/srv/guard.c", program)
    host("cc -o /srv/guard /srv/guard.c $(pkg-config --cflags --libs shmbloom)")
    start_site(host)
    await_ready(host, eventually)
    host("shmbloom add skus from-tool")
    assert get(host, "add?id=from-php") == "true"
    for key in ["from-source", "from-tool", "from-php", "other"]:
        answer = "absent" if key == "other" else "maybe"
        assert host(f"shmbloom check skus {key}", status=None) == f"{answer}\t{key}\n"
        assert get(host, f"module?id={key}") == get(host, f"lua?id={key}") == answer
        assert ("404" in host(f"/srv/guard {key}")) == (answer == "absent")
        check = f"echo ShmBloom\\Filter::open('skus')->check('{key}')->name;"
        assert host(f'php -r "{check}"').lower() == answer
        check = f"import shmbloom; print(shmbloom.Filter('skus').check('{key}').value)"
        assert host(f'/usr/bin/python3 -c "{check}"') == f"{answer}\n"
    assert host("systemd-analyze verify shmbloom.service") == ""
    assert "--error-rate" in host("man shmbloom")


def test_lintian_finds_nothing_but_the_missing_licence(packages):
    [changes] = packages.glob("*.changes")
    result = subprocess.run(
        ["lintian", "--fail-on", "error,warning", changes,
         "--suppress-tags", "copyright-without-copyright-notice"],
        capture_output=True, text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_from_the_packages(installed, source_dir, eventually):
    assert installed("systemctl is-active shmbloom") == "active\n"
    assert_all_share_one_filter(installed, source_dir, eventually)


def test_from_a_clone(host, source_dir, tmp_path, eventually):
    subprocess.run(["git", "clone", "-q", source_dir.as_uri(), tmp_path / "clone"], check=True)
    shutil.copytree(tmp_path / "clone", host.path("/srv/clone"), symlinks=True)
    host("""cd /srv/clone; meson setup build; meson install -C build; cd /; rm -r /srv/clone
            ldconfig""")
    host.write(f"/etc/php/{php_version(host)}/mods-available/shmbloom.ini", "extension = shmbloom")
    host.write("/etc/nginx/modules-enabled/shmbloom.conf",
               "load_module /usr/local/lib/nginx/modules/ngx_http_shmbloom_module.so;")
    host("phpenmod shmbloom")
    assert_all_share_one_filter(host, source_dir, eventually)


SEEN = """
[seen]
capacity = 1000
error-rate = 1e-9
owner = www-data
snapshot = /var/lib/shmbloom/seen.snap
save-every = 1h
"""


def test_filters_are_back_before_the_pools_after_a_reboot(installed, eventually):
    host = installed
    start_site(host, CONFIG + SEEN)
    host("runuser -u www-data shmbloom add seen last; echo later >>/srv/table; touch /dev/shm/old")
    host.reboot()
    assert host("ls /dev/shm --ignore=shmbloom-nginx.skus") == "shmbloom.seen\nshmbloom.skus\n"
    assert host("runuser -u www-data shmbloom check seen last x") == "maybe\tlast\nabsent\tx\n"
    await_ready(host, eventually)
    assert get(host, "module?id=later") == "maybe"
    for pool in ["nginx", f"php{php_version(host)}-fpm"]:
        after = host(f"systemctl show --value --property=After {pool}").split()
        assert "shmbloom.service" in after


def test_a_source_is_confined_but_can_do_its_work(installed, eventually):
    installed.write("/root/.my.cnf", "secret\n", 0o600)
    source = "; ".join([
        "cat ~/.my.cnf", "runuser -u daemon -- id -un", "php -r 'echo 6 * 7, PHP_EOL;'",
        "getent hosts 127.0.0.1 >/dev/null && echo resolves",
        "for place in /etc /usr /root /var/lib/shmbloom; do touch $place/x && echo $place; done",
    ])
    start_site(installed, CONFIG.replace("cat /srv/table", source))
    await_ready(installed, eventually)
    keys = ["secret", "daemon", "42", "resolves", "/var/lib/shmbloom"]
    found = installed(f"shmbloom check skus --only maybe {' '.join(keys)} /etc /usr /root")
    assert found.split() == keys


def test_reload_upgrade_and_removal_keep_the_filters(installed, eventually):
    host = installed
    start_site(host)
    await_ready(host, eventually)
    host.write("/etc/shmbloom/shmbloom.conf", CONFIG + SEEN, 0o600)
    host("systemctl reload shmbloom")
    eventually(host.path("/dev/shm/shmbloom.seen").exists)
    main_pid = "systemctl show --value --property=MainPID shmbloom"
    before = host(main_pid)
    host("shmbloom add skus kept; dpkg --install /srv/packages/*.deb")
    assert host(main_pid) not in (before, "0\n")
    host("dpkg --purge shmbloom-dbgsym shmbloom")
    assert get(host, "module?id=kept") == "maybe" and get(host, "module?id=other") == "absent"
    assert host.path("/var/lib/shmbloom/seen.snap").exists()


def test_a_replicated_filter_outlives_an_upgrade_and_a_reboot(installed, eventually):
    host = installed
    host("systemctl enable --now redis-server")
    start_site(host, CONFIG + "redis = redis://127.0.0.1:6379\n")
    await_ready(host, eventually)
    host("systemctl restart shmbloom; dpkg --install /srv/packages/shmbloom_*.deb")
    eventually(lambda: get(host, "add?id=new") == "true")
    host.reboot()
    await_ready(host, eventually)
    assert get(host, "module?id=new") == "maybe"
