"""Guava's filters, recorded and made afresh, and the check of the funnel."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest
from originals import GUAVA, RECORDINGS, assert_answers_as, hits, keys_of, known, lines, refusal

JAR = Path("/usr/share/java/guava.jar")
FUNNELS = ["string", "chars", "long", "integer"]
LETTERS = "aZ9éλ日\uffee😀\U0010fffd"
LONGS = RECORDINGS / "guava-long.bin"


@pytest.fixture(scope="module")
def fresh(need, tmp_path_factory):
    need(JAR.exists() and shutil.which("java"), "Java and Guava")
    folder = tmp_path_factory.mktemp("guava")
    chance = random.Random(1)
    for funnel in ["string", "chars"]:
        texts = ("".join(chance.choices(LETTERS, k=1 + n % 70)) for n in range(8000))
        (folder / f"{funnel}.keys").write_text(lines(texts))
    for funnel, end in [("long", 2**63), ("integer", 2**31)]:
        numbers = [-end, end - 1, -1, 0, *(chance.randrange(-end, end) for _ in range(8000))]
        (folder / f"{funnel}.keys").write_text(lines(numbers))
    subprocess.run(["java", "-cp", JAR, Path(__file__).with_name("MakeFilter.java"), folder],
                   check=True)
    return folder


@pytest.mark.parametrize("recording", GUAVA)
def test_a_recorded_filter_gives_exactly_its_false_positives(tool, name, recording):
    tool("import", name, "--guava", RECORDINGS / f"{recording}.bin", "--funnel", GUAVA[recording],
         *known(keys_of(recording, 3)))
    assert_answers_as(tool, name, recording)
    info = tool.info(name)
    assert 1950 < info["count"] < 2050 and 0.008 < info["estimated_error_rate"] < 0.012


@pytest.mark.parametrize("funnel", FUNNELS)
def test_a_fresh_filter_answers_as_guava_does(tool, name, fresh, funnel):
    keys = (fresh / f"{funnel}.keys").read_text().splitlines()
    expected = (fresh / f"{funnel}.hits").read_text().splitlines()
    tool("import", name, "--guava", fresh / f"{funnel}.bin", "--funnel", funnel,
         "--known-keys", "-", input=lines(keys[:20]))
    assert len(keys) // 2 < len(expected) < len(keys)
    assert hits(tool, name, keys) == expected


@pytest.mark.parametrize("recording, funnel", [
    (recording, funnel) for recording in GUAVA for funnel in FUNNELS if funnel != GUAVA[recording]])
def test_a_wrong_funnel_is_refused_and_the_right_one_named(tool, name, recording, funnel):
    message = refusal(tool, name, "--guava", RECORDINGS / f"{recording}.bin", "--funnel", funnel,
                      *known(keys_of(recording, 5)))
    assert f"It has them all with --funnel {GUAVA[recording]}." in message


@pytest.mark.parametrize("arguments, cause", [
    ([], "--no-known-keys"),
    (known([1]), "Give more"),
    (known([1] * 5), "Give more"),
    (known([1, 2, 3, "other"]), 'such as "other"'),
    (["--known-keys", "/dev/null"], "has no keys"),
    (["--no-known-keys", *known([1, 2, 3])], "does not go with"),
])
def test_the_funnel_must_be_shown_right(tool, name, arguments, cause):
    assert cause in refusal(tool, name, "--guava", LONGS, "--funnel", "long", *arguments)


def test_the_funnel_can_be_taken_on_trust_and_the_file_from_a_pipe(tool, name):
    tool("import", name, "--guava", "-", "--funnel", "long", "--no-known-keys",
         input=LONGS.read_bytes())
    assert_answers_as(tool, name, "guava-long")
    assert tool("add", name, "--print-new", "7", "no number").out == "no number\n"


@pytest.mark.parametrize("change, cause", [
    (lambda data: b"", "cut short"),
    (lambda data: data[:5], "cut short"),
    (lambda data: data[:-1], "cut short"),
    (lambda data: data[:2] + b"\x7f\xff\xff\xff" + data[6:], "cut short"),
    (lambda data: data + b"\0", "more bytes follow"),
    (lambda data: b"\0" + data[1:], "32-bit"),
    (lambda data: b"\xac\xed" + data, "writeTo"),
    (lambda data: b"\1\0" + data[2:], "writeTo"),
])
def test_a_cut_or_damaged_file_is_refused(tool, name, change, cause):
    assert cause in refusal(tool, name, "--guava", "-", "--funnel", "long", "--no-known-keys",
                            input=change(LONGS.read_bytes()))
