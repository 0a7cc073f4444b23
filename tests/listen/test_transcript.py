"""RedisBloom's recorded replies are ours, but for the differences that the manual lists."""

import base64
import json
from pathlib import Path

import pytest
from listen_rig import Error, plain

LINES = Path(__file__).with_name("bf-transcript.jsonl").read_text().splitlines()
UNKNOWN = {"SET", "GET", "COPY", "BF.DEBUG", "BF.SCANDUMP", "BF.LOADCHUNK"}
DIFFERENCES = {
    # A full filter takes every key.
    "BF.INSERT i3 NONSCALING CAPACITY 2 ERROR 0.000001 ITEMS a b c d": [1, 1, 1, 1],
    "BF.ADD n d": 1,
    "BF.EXISTS n d": 1,
    "BF.MADD n a d b e": [0, 0, 0, 1],
    "BF.CARD n": 5,
    # A key's name is never taken for an option.
    "BF.INFO nonscaling EXPANSION": [2],
    "BF.RESERVE expansion 0.01 100": "OK",
}


def expected_without_strings(entry):
    """There are no strings, so a request on the key `str` is left out of its transaction too."""
    reply = entry["reply"]
    return {**reply, "value": reply["value"][:-1]} if entry["command"] == ["EXEC"] else reply


@pytest.mark.parametrize("protocol", [2, 3])
def test_the_transcript_replays(listener, unshare, protocol):
    private = [*unshare, "--mount", "sh", "-c", 'mount -t tmpfs tmpfs /dev/shm && exec "$@"', "-"]
    client = listener.start(through=private)
    client("HELLO", protocol)
    compared, differing = 0, set()
    for entry in map(json.loads, LINES):
        command = [each if isinstance(each, str) else base64.b64decode(each["base64"])
                   for each in entry["command"]]
        if entry["proto"] != protocol or (command[1:2] == ["str"] and command[0] not in UNKNOWN):
            continue
        client.send(*command)
        reply, text = client.read_typed(), " ".join(map(str, command))
        if command[0] in UNKNOWN:
            assert isinstance(plain(reply), Error) and "unknown command" in plain(reply), text
        elif text in DIFFERENCES:
            ours = plain(reply)
            assert (list(ours.values()) if isinstance(ours, dict) else ours) == DIFFERENCES[text]
            assert reply != entry["reply"], text
            differing.add(text)
        elif not entry.get("implementation_specific"):
            assert reply == expected_without_strings(entry), text
            compared += 1
    assert differing == set(DIFFERENCES) and compared > 120
