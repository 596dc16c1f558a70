"""Finds what a vault's authors wrote about its pages, as pairs of a text and the page it means.

Memory pages and transcripts give none, so a model holds no wording that a purge has to reach.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from wikimem.graph.passage_parts import Parts
from wikimem.store.schema import PLAIN
from wikimem.store.snapshot import Snapshot
from wikimem.text.scripts import has_unspaced
from wikimem.text.sentences import split_sentences
from wikimem.text.words import terms

Kind = Literal["link", "anchor", "heading", "title", "sentence", "generated", "labelled"]
"""The sentence round a link and its label mean the linked page, and the next three their own.

An LLM wrote a `generated` question, and a `labelled` one is the user's.
"""

SHARES: dict[Kind, float] = {
    "link": 0.4,
    "anchor": 0.2,
    "heading": 0.15,
    "title": 0.05,
    "sentence": 0.2,
    "generated": 0.5,
    "labelled": 0.5,
}
"""How much each kind counts. Links teach most, since they describe a page in another's words."""

_LONGEST = 240
"""In characters. People's questions are shorter, and encoding takes time by the token."""
_FEWEST_TERMS = {"title": 1, "anchor": 1, "heading": 2, "link": 4, "sentence": 6}
_LEAST_LETTERS = 0.75
"""The share of letters and spaces below which a line is code or a table, and no sentence."""

_PASSAGES = f"""SELECT passages.id, page, digest, path, title, aliases, heading, {PLAIN}, links
    FROM pages JOIN passages ON passages.id BETWEEN pages.id AND pages.id + size - 1
    WHERE passages.id NOT IN (SELECT passage FROM entries) ORDER BY path, passages.id"""
_TARGETS = """SELECT passage, name, path FROM links JOIN pages ON path = target
    WHERE pages.id != page AND kind = ''"""


@dataclass(frozen=True, slots=True)
class Pair:
    """A text that stands for a question, and the paths of the pages that answer it."""

    kind: Kind
    text: str
    gold: tuple[str, ...]
    path: str = ""
    """The page that it was taken from, if any."""
    digest: int = 0
    """That of the passage that it was taken from."""


def written_pairs(index: Snapshot) -> list[Pair]:
    """List the vault's pairs, each once, in an order that depends on the notes alone."""
    targets = {(passage, name): path for passage, name, path in index.select(_TARGETS)}
    found: dict[tuple[str, str], Pair] = {}
    for row, page, digest, path, title, aliases, heading, plain, links in index.select(_PASSAGES):
        texts = list(_own_texts(heading, plain, [title, *json.loads(aliases)] * (row == page)))
        meant = [path] * len(texts)
        for name, _, _, part, label in json.loads(links):
            if (row, name) in targets:
                around = split_sentences(Parts.of(title, heading, plain).texts()[part])
                texts += ("anchor", label), ("link", next((s for s in around if label in s), ""))
                meant += [targets[row, name]] * 2
        for (kind, written), gold in zip(texts, meant, strict=True):
            text = " ".join(written.split())
            if len(text) <= _LONGEST and len(terms(text)) >= _FEWEST_TERMS[kind]:
                found.setdefault((text.lower(), gold), Pair(kind, text, (gold,), path, digest))
    return list(found.values())


def _own_texts(heading: str, plain: str, names: Sequence[str]) -> Iterator[tuple[Kind, str]]:
    for name in names:
        yield "title", name
    yield "heading", heading.rpartition(" > ")[2]
    for sentence in split_sentences(plain):
        if _is_prose(sentence.strip()):
            yield "sentence", sentence


def _is_prose(text: str) -> bool:
    letters = sum(char.isalpha() or char == " " for char in text)
    return letters > _LEAST_LETTERS * len(text) and (has_unspaced(text) or text.count(" ") >= 5)
