"""docs/tutorial.md, typed into one shell by a user with sudo, prints what it says."""

import re
import shlex

HOME = "/home/newcomer"
END_OF_STEP = "-- end of step --\n"


def steps(page):
    """Each command, with its output, or None where the page shows none."""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "sh":
            yield block, None
        elif language == "php":
            yield f"printf %s {shlex.quote(block)} >index.php", ""
        else:
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                yield step.split("\n", 1)


def test_the_tutorial(host, packages, source_dir):
    page = (source_dir / "docs/tutorial.md").read_text()
    # The fixture has run what that command does, once for the whole suite.
    assert page.count("tools/dev package\n") == 1
    commands, outputs = zip(*steps(page.replace("tools/dev package\n", "")))
    host("useradd --create-home newcomer")
    host.write("/etc/sudoers.d/newcomer", "newcomer ALL = NOPASSWD: ALL\n", 0o440)
    for package in packages.glob("*.deb"):
        host.write(f"{HOME}/build-packages/{package.name}", package.read_bytes())
    host.write("/srv/typed", "".join(f"{command}\necho {END_OF_STEP}" for command in commands))

    printed = host(f"cd {HOME}; runuser -u newcomer -- bash -e /srv/typed").split(END_OF_STEP)
    assert len(printed) == len(commands) + 1
    for command, expected, found in zip(commands, outputs, printed):
        assert expected in (None, found), f"{command}\n{found}"
