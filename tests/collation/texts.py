"""Texts that some collation calls equal. They come from Unicode's data, not from our probes."""

import functools
import re
import unicodedata
from pathlib import Path

# A character without weight keeps its neighbours from being weighed together.
BREAK = "\u034f"
SPECIAL = [
    "", " ", "  ", "\t", "\xa0", "\u3000", "\xad", "\u200b", "\u200d", "\ufe0f", "\x01", BREAK, "?",
    "-", "_", "'", "\\", "#0", "ae", "oe", "ue", "aa", "ss", "ij", "th", "ΑΣ", "ας", "ασ",
    "I\u0307",
    "😀", "😺", "🍣", "🍺", "👍🏽", "🇫🇷", "茶", "𠀀", "𠀁", "\ufffd", "\ufffe", "\uffff", "\ue000",
    "\U0010ffff", "\U00050000", "한", "각", "가",
]


@functools.cache
def contractions():
    """Those of Unicode's table and of each language's, as Perl's Unicode::Collate lists them."""
    [table, *_] = Path("/usr/share/perl").glob("*/Unicode/Collate/allkeys.txt")
    found = set()
    for path in [table, *table.parent.glob("Locale/*.pl")]:
        for codes in re.findall(r"^((?:[0-9A-F]{4,5} ){2,}) *;", path.read_text(), re.MULTILINE):
            found.add("".join(chr(int(code, 16)) for code in codes.split()))
    kana = [kana + mark for kana in "かカｶきキくクあア" for mark in "ーゝヽゞｰ"]
    return sorted({text for text in found if "\ufdd0" not in text} | set(kana))


def respellings(text):
    forms = [unicodedata.normalize(form, text) for form in ("NFC", "NFD", "NFKD")]
    return {text, text.lower(), text.upper(), text.casefold(), *forms}


@functools.cache
def pieces():
    found = set(SPECIAL) | {chr(code) for code in range(1, 0x530)}
    for code in [*range(0x80, 0xAC80), *range(0xF900, 0x1F300, 3)]:
        if len(spellings := respellings(chr(code))) > 1:
            found |= spellings
    for text in contractions():
        found |= respellings(text) | set(text) | {BREAK.join(text), BREAK.join(reversed(text))}
        # The second mark sorts first, and the contraction may reach across it.
        found |= {text[:-1] + "\u094d" + text[-1], text + "\u094d", text[0] + text[0] + text[1:]}
        found.add(text + BREAK + text)
    return sorted(found)


def candidate_pairs(classes, random, count):
    """Pairs of which most are equal, given lists of pieces that are.

    Each piece is paired with the next of its list. `count` more pairs join several pieces, which
    may then contract with one another.
    """
    pairs = [pair for texts in classes for pair in zip(texts, texts[1:])]
    joining = set(contractions())
    kinds = [
        classes,
        [texts for texts in classes if any(map(str.isascii, texts))],
        [texts for texts in classes if not joining.isdisjoint(texts)],
        [texts for texts in classes if not set(SPECIAL).isdisjoint(texts)],
    ]
    for _ in range(count):
        chosen = [random.choice(random.choice(kinds)) for _ in range(random.randint(1, 5))]
        pairs.append(tuple(
            "".join(map(random.choice, chosen)) + random.choice(["", "", "", " "]) for _ in range(2)
        ))
    return [(a, b) for a, b in pairs if a != b]
