"""Works out the edges of a passage from its page's names, its links, its tags and its text."""

import re
from collections.abc import Container, Iterator, Sequence

import numpy as np

from wikimem.graph.capitals import can_stand_alone, name_in
from wikimem.graph.edges import (
    LINK,
    MARKED,
    OWN,
    PAGE,
    REF,
    SUBJECT,
    TAG,
    WHOLE,
    Refs,
    ResolvedLink,
    Triple,
    parts_mentioning,
)
from wikimem.graph.names import Mentions, entity_id, group_id, is_name, name_key, page_id
from wikimem.graph.passage_parts import FIRST_SENTENCE, TITLE, Parts
from wikimem.text.folding import fold, simplify
from wikimem.text.ordinary_words import is_date, is_ordinary_chinese
from wikimem.text.scripts import CAPITALS, UNSPACED, has_han, has_unspaced
from wikimem.text.words import STOP_WORDS
from wikimem.vault.links import PageNames

_BRACKETED = re.compile(r"(.+?)\s*[(（]([^()（）]+)[)）]\s*")
_LETTER = rf"[^\W_{UNSPACED}]"
_CAPITALISED = rf"(?:[A-Z]\.|St\.|[{CAPITALS}]{_LETTER}*(?:[-'’](?!s\b){_LETTER}+)*)"
_JOINER = r" (?:of the|of|the|de la|de|del|da|di|du|la|le|van der|van|von|der|al|bin|for|&) "
_SPAN = re.compile(rf"(?<!{_LETTER}){_CAPITALISED}(?:(?:{_JOINER}| ){_CAPITALISED})*")
_IDENTIFIER = re.compile(r"\b[a-z]{2,}(?:(?:_[a-z0-9]{2,})+|(?:[A-Z][a-z0-9]+)+)\b", re.ASCII)
_BOOK_TITLE = re.compile("《([^《》]{2,30})》")
_PROPER_NOUNS = frozenset({"nr", "nrt", "nrfg", "ns", "nt", "nz"})
"""jieba's tags for people, places, organisations and other proper nouns."""


class RefsBuilder:
    """Collects a passage's edges, merged into one for each entity."""

    def __init__(self) -> None:
        self._rows: dict[int, tuple[int, int, int, int, int]] = {}
        self._labels: dict[int, str] = {}
        self._triples: list[Triple] = []

    def add_own_page(self, path: str, names: dict[str, str]) -> None:
        """Join the passage to its own page, and to the names of that page."""
        self._add(page_id(path), page_id(path), TITLE, OWN | PAGE, 0, "")
        for place, (key, name) in enumerate(names.items()):
            self._add_name(key, name, TITLE, OWN | WHOLE | (0 if place else MARKED))

    def add_link(self, link: ResolvedLink) -> None:
        """Join the passage to a linked page, or to the name of a page not yet written."""
        if link.target is not None:
            flags = LINK | PAGE | WHOLE | (0 if link.relation == "link" else MARKED)
            entity = page_id(link.target)
            self._add(entity, entity, link.part, flags, len(link.name), link.relation)
        elif is_name(key := name_key(link.name)):
            self._add_name(key, link.name, link.part, LINK | WHOLE | MARKED)

    def add_tag(self, tag: str) -> None:
        """Join the passage to a tag."""
        if is_name(key := name_key(tag)):
            self._add_name(key, tag, TITLE, TAG | WHOLE)

    def add_mentions(self, parts: Parts, known: Mentions, opens_page: bool) -> None:
        """Join the passage to the names in its text, and to the pages that it names."""
        for part, text in enumerate(parts.texts()):
            for name, partial in find_entities(text, known, is_heading=part < FIRST_SENTENCE):
                if not is_name(key := name_key(name)):
                    continue
                subject = opens_page and part == FIRST_SENTENCE and text.startswith(name)
                flags = MARKED | (0 if partial else WHOLE) | (SUBJECT if subject else 0)
                self._add_name(key, name, part, flags)
                # "Mira Elin Holt" is a synonym of the page "Mira Holt".
                pieces = key.split(" ")
                if len(pieces) in (3, 4) and (short := f"{pieces[0]} {pieces[-1]}") in known:
                    self._add(group_id(short), entity_id(key), part, MARKED, len(short), name)
            for key, nested in known.find(name_key(text)):
                if not is_date(key):  # The page "May" is not meant by "you may".
                    self._add_name(key, _as_written(key, text), part, 0 if nested else WHOLE)

    def add_triples(self, triples: Sequence[Triple], parts: Parts) -> None:
        """Join the passage to both ends of its triples, as if they were written as names."""
        self._triples += triples
        for name in dict.fromkeys(end for t in triples for end in (t.head, t.tail)):
            for part in parts_mentioning(parts, name):
                self._add_name(name_key(name), name, part, MARKED | WHOLE)

    def build(self) -> Refs:
        """Give the edges in the order in which they were met."""
        rows = np.array(list(self._rows.values()), REF)
        return Refs(rows, list(self._labels.values()), self._triples)

    def _add_name(self, key: str, label: str, part: int, flags: int) -> None:
        self._add(group_id(key), entity_id(key), part, flags, len(key.encode()), label)

    def _add(self, group: int, entity: int, part: int, flags: int, size: int, label: str) -> None:
        _, entity, mask, before, size = self._rows.get(group, (group, entity, 0, 0, size))
        if before & OWN:
            flags = 0
        self._rows[group] = (group, entity, mask | 1 << part, before | flags, min(size, 255))
        if group not in self._labels or flags & ~before & MARKED:
            self._labels[group] = " ".join(label.split())


def page_names(page: PageNames) -> dict[str, str]:
    """Map the key of each of a page's names to the name as written, the title first."""
    if page.kind not in ("", "facts"):
        return {}  # A note that says "profile" does not mean wikimem's page of that name.
    stem = page.path.rpartition("/")[2].rpartition(".")[0]
    names: dict[str, str] = {}
    # The daily note "Tuesday, 3 March" does not go by "Tuesday".
    short = [name for name in _short_titles(page.title) if not is_date(name_key(name))]
    for name in (page.title, *page.names, *short, stem):
        if is_name(key := name_key(name)):
            names.setdefault(key, name.strip())
    return names


def _short_titles(title: str) -> Iterator[str]:
    """Yield "Oak" for "Oak (tree)" and "Oak, Kent", and both halves of "Oak (橡树)"."""
    if bracketed := _BRACKETED.fullmatch(title):
        title, inner = bracketed.groups()
        yield title
        if inner.isupper() or has_unspaced(inner) != has_unspaced(title):
            yield inner
    for mark in (", ", ": ", "："):
        if mark in title:
            yield title.partition(mark)[0]
    left, _, right = title.partition("/")
    if right and has_unspaced(left) != has_unspaced(right):
        yield from (left, right)


def _as_written(key: str, text: str) -> str:
    """Give a Chinese key in the text's own characters, traditional or simplified."""
    if key in text or not has_han(key):
        return key
    start = "".join(fold(char)[:1] or " " for char in text).find(key)
    return text[start : start + len(key)] if start >= 0 else key


def find_entities(
    text: str, known: Container[str], is_heading: bool = False
) -> Iterator[tuple[str, bool]]:
    """Do as `find_names`, without the dates and ordinary words that would join unrelated pages."""
    for match in _SPAN.finditer(text):
        if not (name := name_in(match, known, is_heading)):
            continue
        yield name, False
        if len(pieces := re.split(_JOINER, name)) > 1:
            yield from ((piece, True) for piece in pieces if can_stand_alone(piece, known))
    yield from ((name, False) for name in _IDENTIFIER.findall(text))
    if has_han(text):
        # jieba's dictionary is of simplified characters.
        simple, end = simplify(text), 0
        for word in _proper_nouns(simple):
            end = simple.index(word, end) + len(word)
            if not is_ordinary_chinese(word) or name_key(word) in known:
                yield text[end - len(word) : end], False
        yield from ((title, False) for title in _BOOK_TITLE.findall(text))


def find_names(sentence: str) -> Iterator[tuple[str, bool]]:
    """Yield what looks like a name in a sentence, and whether it is only part of a longer one."""
    for match in _SPAN.finditer(sentence):
        span = match[0]
        first, _, rest = span.partition(" ")
        if not match.start():
            # Any word is capitalised at the start of a sentence.
            if not rest and (first[1:].islower() or first.lower() in STOP_WORDS):
                continue
            if first.lower() in STOP_WORDS:
                span = rest.lstrip("abcdefghijklmnopqrstuvwxyz& ")
        yield span, False
        if len(pieces := re.split(_JOINER, span)) > 1:
            yield from ((piece, True) for piece in pieces)
    yield from ((name, False) for name in _IDENTIFIER.findall(sentence))
    if has_han(sentence):
        yield from ((name, False) for name in _proper_nouns(sentence))
        yield from ((title, False) for title in _BOOK_TITLE.findall(sentence))


def _proper_nouns(sentence: str) -> list[str]:
    import rjieba  # Its dictionary takes a while to load, and most questions never need it.

    return [word for word, tag in rjieba.tag(sentence) if tag in _PROPER_NOUNS]
