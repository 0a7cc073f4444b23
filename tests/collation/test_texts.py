"""A filter tells apart no two texts that a column calls equal, and does tell others apart."""

import os
import random
import string

import pytest
import texts

SEED = int(os.environ.get("SHMBLOOM_SEED", 1))


def collated(server, *collations):
    return [(server, f"varchar(200) COLLATE {collation}") for collation in collations]


DEFAULTS = [
    ("mariadb", "varchar(200)"), ("mysql", "varchar(200)"),
    *collated("mariadb", "utf8mb4_uca1400_ai_ci"),  # the default from MariaDB 11.6
    *collated("postgres", "no_case"), ("postgres", "citext"),
]
OTHERS = [
    *collated("mariadb", "utf8mb4_unicode_ci", "utf8mb4_unicode_520_ci", "utf8mb4_uca1400_as_cs",
              "latin1_swedish_ci", "utf8mb3_general_ci", "utf8mb4_czech_ci",
              "utf8mb4_uca1400_danish_ai_ci"),
    *collated("mysql", "utf8mb4_general_ci", "utf8mb4_unicode_ci", "utf8mb4_0900_as_cs",
              "latin1_german2_ci", "utf8mb3_unicode_ci", "utf8mb4_hu_0900_ai_ci",
              "utf8mb4_ja_0900_as_cs"),
    *collated("postgres", "no_accents", "no_punctuation", "czech"),
    ("postgres", "char(200) COLLATE canonical"), ("postgres/turkish", "citext"),
    *collated("postgres18", "no_case", "phone_book"), ("postgres18/builtin", "citext"),
]
# These differ from bytes only in ignoring trailing spaces.
PADDED = [
    *collated("mariadb", "utf8mb4_bin"), *collated("mysql", "utf8mb4_bin"),
    ("mysql", "char(200) COLLATE utf8mb4_0900_bin"), ("postgres", "char(200)"),
]
EXACT = [*collated("mysql", "utf8mb4_0900_bin"), ("postgres", "text")]

SCRIPTS = {
    "Latin": string.ascii_letters + "éüßøč",
    "Chinese": [chr(code) for code in range(0x4E00, 0x9FA6)],
    "Cyrillic": [chr(code) for code in range(0x410, 0x450)],
    "emoji": [chr(code) for code in range(0x1F600, 0x1F650)],
}


def equal_pairs(column):
    classes = column.classes(list(filter(column.can_hold, texts.pieces())))
    pairs = texts.candidate_pairs(classes, random.Random(SEED), 8000)
    # With its number, a key can match no other pair's.
    return column.equal([(f"{n}:{a}", f"{n}:{b}") for n, (a, b) in enumerate(pairs)])


def pairs_told_apart(filters, rule, pairs):
    filters.make(rule, [kept for kept, _ in pairs])
    answers = filters.answers([sought for _, sought in pairs])
    return [ascii(pair) for pair, answer in zip(pairs, answers) if answer != "maybe"]


@pytest.mark.parametrize("server, type", DEFAULTS + OTHERS + PADDED)
def test_equal_texts_are_one_key(column_of, learn, filters, server, type):
    column = column_of(server, type)
    pairs = equal_pairs(column)
    assert len(pairs) > 2000
    assert pairs_told_apart(filters, learn(column), pairs) == []


@pytest.mark.parametrize("server, type", EXACT)
def test_exact_column_tells_case_and_spaces_apart(column_of, learn, filters, server, type):
    column = column_of(server, type)
    assert equal_pairs(column) == []
    filters.make(learn(column), ["é😀a"])
    assert filters.answers(["é😀a", "É😀a", "é😺a", "é😀a "]) == ["maybe", *["absent"] * 3]


@pytest.mark.parametrize("server, type", DEFAULTS)
def test_error_rate_holds_in_each_script(column_of, learn, filters, server, type):
    column, chance = column_of(server, type), random.Random(SEED)
    rule = learn(column)
    for script, letters in SCRIPTS.items():
        keys = ["".join(chance.choices(letters, k=8)) for _ in range(20000)]
        distinct = [keys[0] for keys in column.classes(keys)]
        if len(distinct) == 1:
            # To general_ci all emoji are one, so these keys differ in their digits alone.
            assert (script, server) == ("emoji", "mariadb")
            distinct = [f"{key}{n}" for n, key in enumerate(keys)]
        assert len(distinct) > 19000
        filters.make([*rule, "--seed", SEED], distinct[::2], error_rate="1%")
        answers = filters.answers(distinct[1::2])
        assert answers.count("absent") > 0.985 * len(answers), script


def test_keys_with_contractions_are_still_filtered(column_of, learn, filters):
    rule = learn(column_of("mariadb", "varchar(9) COLLATE utf8mb4_uca1400_czech_ai_ci"))
    filters.make(rule, ["เกม", "chata", "йод"])
    assert filters.answers(["เกม", "CHata", "и\u0306од"]) == ["maybe"] * 3
    assert filters.answers(["เลม", "cata", "hata", "chyba", "од"]) == ["absent"] * 5


def test_key_is_unknown_only_if_the_column_cannot_hold_it(column_of, learn, filters):
    keys = ["é", "茶", "😀", "\ud83d"]
    for server, charset, held in [
        ("mariadb", "latin1", 1), ("mysql", "utf8mb3", 2), ("mysql", "utf8mb4", 3),
        ("mariadb", "utf8mb4", 4),
    ]:
        filters.make(learn(column_of(server, f"varchar(9) CHARACTER SET {charset}")), ["?"])
        assert filters.answers(keys) == ["absent"] * held + ["unknown"] * (len(keys) - held)
