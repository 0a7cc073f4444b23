"""No spelling by which a server finds an integer or a UUID is absent."""

import itertools
import random
import uuid

import pytest

# Above 2^53, neighbours are the same as floating-point numbers.
SIGNED = [0, 7, -7, 1000, 2**53, -(2**53), 2**63 - 1, -(2**63)]
UNSIGNED = [0, 7, 2**53, 2**63, 2**64 - 1]
BEFORE = ["", "", " ", "\t", "\n", "\r", "\v", "\f", " \n", "\xa0"]
AFTER = ["", " ", "\t", "\n", "\r", ".", ".0", ".000 ", "." + "0" * 90, ".4", "e0", "abc", " 1"]


def integer_spellings(values, chance):
    yield from ["", " ", "abc", "-", ".", "-0", "1e3", "0x7", "0b111", "1_000", "６", "6.5", ".7e1"]
    for value, step in itertools.product(values, [-1, 0, 1]):
        sign, digits = "-" if value + step < 0 else "", str(abs(value + step))
        yield from (before + sign + digits for before in BEFORE)
        yield from (sign + digits + after for after in AFTER)
        for _ in range(10):
            yield "".join([
                chance.choice(BEFORE), sign or chance.choice(["", "+"]),
                "0" * chance.choice([0, 2, 90]), digits, chance.choice(AFTER),
            ])


def uuid_spellings(values, chance):
    for value in values:
        yield from [str(value), value.hex, f"{{{value}}}", value.urn, f" {value}", f"{value} "]
        yield from [f"{value}x", f"{value}0", str(value)[:-1], value.bytes.decode("latin1")]
        for step in (1, 2, 4, 4, 4, 8):
            parts = [value.hex[at:at + step] for at in range(0, 32, step)]
            text = "".join(part + chance.choice(["", "-"]) for part in parts[:-1]) + parts[-1]
            yield from [text, text.upper(), f"{{{text}}}"]


def lost_spellings(column, filters, rule, values, spellings):
    """Each row has a filter of its own, so that no other row's key can stand in for it."""
    column.fill([(str(value), str(value)) for value in values])
    column.sql("CREATE INDEX kept ON pairs (kept)")
    found = {spelling: column.finds(spelling) for spelling in spellings if "\0" not in spelling}
    lost = []
    for row, value in enumerate(values):
        keys = [spelling for spelling, rows in found.items() if row in rows]
        filters.make(["--key", rule], [value])
        answers = filters.answers(keys)
        assert answers.count("maybe") >= 5
        lost += [(key, value) for key, answer in zip(keys, answers) if answer == "absent"]
    return lost


@pytest.mark.parametrize("server, type, values", [
    ("mariadb", "bigint", SIGNED), ("mariadb", "bigint unsigned", UNSIGNED),
    ("mysql", "bigint", SIGNED), ("mysql", "bigint unsigned", UNSIGNED),
    ("mysql", "int", [0, 7, 2**31 - 1, -(2**31)]), ("postgres", "bigint", SIGNED),
    ("postgres18", "bigint", SIGNED), ("postgres18", "numeric(18)", [0, 7, -7, 10**18 - 1]),
])
def test_integers(column_of, filters, server, type, values):
    spellings = integer_spellings(values, random.Random(1))
    assert lost_spellings(column_of(server, type), filters, "integer", values, spellings) == []


@pytest.mark.parametrize("server", ["mariadb", "postgres"])
def test_uuids(column_of, filters, server):
    chance = random.Random(1)
    values = [uuid.UUID(int=chance.getrandbits(128), version=version) for version in (1, 4, 4, 5)]
    spellings = uuid_spellings(values, chance)
    assert lost_spellings(column_of(server, "uuid"), filters, "uuid", values, spellings) == []
