"""What the index knows of text that was drawn from other text: summaries and conclusions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from xxhash import xxh32_hexdigest

from wikimem.store.schema import AMONG
from wikimem.store.snapshot import Snapshot

_Key = TypeVar("_Key")

UNTRUE = ("replaced", "forgotten")
"""Nothing may repeat what is in the archive for one of these reasons. What faded is still true."""

LINE_KINDS = ("summary", "profile")

_SOURCE = re.compile(r"#\^([A-Za-z0-9-]+)")
_DIGEST = re.compile(r"[0-9a-f]{1,16}")


def seal(markdown: str) -> str:
    """Give the end of a derived line's id, which stops fitting when a person edits the line."""
    return f"-{xxh32_hexdigest(markdown.encode(errors='replace'))[:4]}"


def outdated_lines(index: Snapshot) -> list[int]:
    """List the unedited lines of summaries and the profile that repeat something untrue."""
    query = f"SELECT id FROM entries WHERE archived {AMONG}"
    if not (untrue := {name for (name,) in index.select(query, list(UNTRUE))}):
        return []
    query = f"""SELECT passage, entries.id, fields, text FROM entries
                JOIN passages ON passages.id = passage WHERE kind {AMONG}"""
    return [
        row
        for row, name, fields, text in index.select(query, list(LINE_KINDS))
        if not untrue.isdisjoint(_SOURCE.findall(fields)) and name.endswith(seal(text))
    ]


def profile_topics(index: Snapshot) -> list[tuple[int, str]]:
    """List the lines of the profile that name a topic, with it."""
    query = """SELECT passage, json_extract(fields, '$.topic') AS topic FROM entries
               WHERE kind = 'profile' AND archived = '' AND topic IS NOT NULL"""
    return index.select(query)


def digest(index: Snapshot, path: str, text: str) -> str:
    """Give the digest of the passage of a page that has this Markdown, or an empty string."""
    query = """SELECT digest FROM pages JOIN passages
               ON passages.id BETWEEN pages.id AND pages.id + size - 1
               WHERE path = ? AND text = ? LIMIT 1"""
    return "".join(f"{number:x}" for (number,) in index.select(query, path, text))


def stale(index: Snapshot, evidence: Mapping[_Key, str]) -> set[_Key]:
    """Pick, from `evidence` fields, those that name a passage which has changed or gone."""
    named = {key: _digests(field) for key, field in evidence.items() if field}
    standing = _standing(index, [digest for digests in named.values() for digest in digests])
    return {key for key, digests in named.items() if not standing.issuperset(digests)}


def _digests(field: str) -> Sequence[int]:
    return [int(word, 16) for word in field.split() if _DIGEST.fullmatch(word)]


def _standing(index: Snapshot, digests: Iterable[int]) -> set[int]:
    query = f"""SELECT digest, archived FROM passages LEFT JOIN entries ON passage = passages.id
                WHERE digest {AMONG}"""
    return {digest for digest, why in index.select(query, list(digests)) if why not in UNTRUE}
