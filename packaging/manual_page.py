#!/usr/bin/env python3
"""Print shmbloom(1), made from the --help of the tool whose path is the argument."""

import os
import re
import subprocess
import sys
import textwrap
import time
from collections.abc import Iterator

CLOSING = r""".SH EXIT STATUS
0 on success and 2 on error, unless the command says otherwise.
.SH FILES
.TP
.BI /dev/shm/shmbloom. NAME
The filter NAME.
.TP
.B /etc/shmbloom/shmbloom.conf
What shmbloom.service gives to
.BR "shmbloom serve" .
.SH SEE ALSO
.BR shm_overview (7),
and the manual in docs/ of the source, which Debian's package puts in /usr/share/doc/shmbloom."""


def ask(tool: str, *arguments: str) -> str:
    return subprocess.check_output([tool, *arguments], stdin=subprocess.DEVNULL, text=True)


def escaped(text: str) -> str:
    text = text.translate({ord("\\"): r"\e", ord("-"): r"\-", ord("'"): r"\(aq"})
    return re.sub(r"^\.", r"\\&.", re.sub(r"`(.*?)`", r"\\fB\1\\fR", text), flags=re.MULTILINE)


def options(table: str) -> Iterator[str]:
    """popt starts an option within six columns, and indents the rest of its text further."""
    for entry in re.split(r"\n(?= {2,6}-)", table):
        spelling, meaning = re.split(r"\s{2,}", entry.strip(), maxsplit=1)
        if not spelling.endswith("--help"):
            yield f".TP\n\\fB{escaped(spelling)}\\fR\n{escaped(' '.join(meaning.split()))}"


def paragraph(text: str) -> Iterator[str]:
    if re.match(r" +-", text):
        yield from options(text)
    elif text.startswith("Example"):
        heading, lines = text.split("\n", 1)
        yield f".PP\n{heading}"
        for line in textwrap.dedent(lines).splitlines():
            yield f".IP \"\" 2\n\\fB{escaped(line)}\\fR"
    else:
        yield f".PP\n{escaped(text)}"


def page(tool: str) -> Iterator[str]:
    usage, about, commands, example, _ = ask(tool, "--help").split("\n\n")
    version = ask(tool, "--version").split()[1]
    date = time.gmtime(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())))
    yield f'.TH SHMBLOOM 1 {time.strftime("%Y-%m-%d", date)} "shmbloom {version}"\n.nh\n.ad l'
    yield ".SH NAME\nshmbloom \\- manage Bloom filters in shared memory"
    yield f".SH SYNOPSIS\n{escaped(usage.removeprefix('Usage: '))}"
    yield f".SH DESCRIPTION\n{escaped(about)}"
    yield from paragraph(example)
    yield ".SH COMMANDS"
    for line in commands.splitlines():
        usage, *paragraphs = ask(tool, line.split()[0], "--help").strip().split("\n\n")
        yield f".SS {escaped(usage.removeprefix('Usage: ').strip())}"
        for text in paragraphs:
            yield from paragraph(text)
    yield CLOSING


if __name__ == "__main__":
    print(*page(sys.argv[1]), sep="\n")
