"""Normalises the names of entities, gives them ids, and finds unlinked mentions of them."""

from collections.abc import Iterable
from functools import lru_cache

from ahocorasick_rs import AhoCorasick
from xxhash import xxh3_64_intdigest

from wikimem.text.scripts import is_unspaced
from wikimem.text.words import STOP_WORDS, stable_words, words

MAX_NAME_WORDS = 16
"""Nobody mentions a longer title word for word."""


def name_key(name: str) -> str:
    """Normalise a name so that case, accents, spelling and punctuation do not count."""
    return " ".join(words(name))


def stable_key(name: str) -> str:
    """Normalise a name for what memory stores, where "Bjørn" and "Bjorn" may be two people."""
    return " ".join(stable_words(name))


def entity_id(key: str) -> int:
    """Hash a key to an id that is the same in every index, and fits an SQLite integer."""
    return xxh3_64_intdigest(key.encode()) >> 1


def page_id(path: str) -> int:
    """Give the id of a page's own entity. It cannot clash, since no name key holds a slash."""
    return entity_id(f"/{path}")


@lru_cache(maxsize=1 << 18)
def group_id(key: str) -> int:
    """Give the id that a name shares with its synonyms.

    Synonyms differ only in spacing, a leading "the", middle initials or a plural. Grouping by a
    key, and not by comparing pairs, keeps a name's synonyms independent of the rest of the vault.
    """
    first, *rest = key.split(" ")
    kept = [] if first == "the" and rest else [first]
    kept += [word for word in rest[:-1] if len(word) > 1 or not word.isalpha() or is_unspaced(word)]
    joined = "".join(kept + rest[-1:])
    plural = len(joined) > 4 and joined.endswith("s") and not joined.endswith("ss")
    return entity_id(joined[:-1] if plural else joined)


def is_name(key: str) -> bool:
    """Tell whether a key can be an entity: not too short or too long, nor only stop words."""
    parts = key.split(" ")
    return (
        len(key) > 1
        and len(parts) <= MAX_NAME_WORDS
        and not all(word in STOP_WORDS for word in parts)
        and not (len(key) < 4 and key.isdigit())
    )


def spellings(key: str) -> list[str]:
    """List the keys that count as a mention of a page's name: itself and its plural."""
    plural = len(key) > 3 and key[-1].isascii() and key[-1].isalpha() and key[-1] != "s"
    return [key, f"{key}s"] if plural else [key]


class Mentions:
    """Matches name keys as whole words, or anywhere in a run of unspaced script."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = sorted(set(keys))
        self._known = frozenset(self._keys)
        self._automaton = AhoCorasick([_bounded(key) for key in self._keys])

    def __contains__(self, key: object) -> bool:
        return key in self._known

    def find(self, text_key: str) -> list[tuple[str, bool]]:
        """List the keys in a text's key, and whether each lies inside a longer one."""
        matches = self._automaton.find_matches_as_indexes(f" {text_key} ", overlapping=True)
        found, reach = [], 0
        for index, _, end in sorted(matches, key=lambda match: (match[1], -match[2])):
            found.append((self._keys[index], end <= reach))
            reach = max(reach, end)
        return found


def _bounded(key: str) -> str:
    """Pad a key with spaces so that it matches whole words, except in unspaced scripts."""
    return ("" if is_unspaced(key) else " ") + key + ("" if is_unspaced(key[-1]) else " ")
