"""Finds the names of pages in text that does not link them."""

from collections.abc import Iterable

from ahocorasick_rs import AhoCorasick

from wikimem.text.scripts import is_unspaced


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

    def __contains__(self, key: str) -> bool:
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
    return ("" if is_unspaced(key) else " ") + key + ("" if is_unspaced(key[-1]) else " ")
