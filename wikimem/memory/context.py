"""`context`: what `ask` finds for a question, chosen to fit a budget and laid out for a prompt."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wikimem.engine import Query
from wikimem.errors import WikimemError
from wikimem.memory import asking
from wikimem.memory.conversations.block import Block, Piece
from wikimem.memory.facts.cards import SUFFIX
from wikimem.memory.facts.subjects import with_subject
from wikimem.memory.ids import linked_ids
from wikimem.memory.internal import AdaptedReader
from wikimem.memory.shelf import Shelf
from wikimem.retrieve.answer import Answer, Excerpt, Result
from wikimem.retrieve.filters import visible
from wikimem.store.entries import StoredEntry, entries
from wikimem.store.facts import passages_of
from wikimem.store.snapshot import Snapshot
from wikimem.store.turns import profile_lines
from wikimem.text.folding import fold_case
from wikimem.text.words import topic_terms
from wikimem.vault.entries import read_entries

_SECTIONS = {
    "profile": "About the user",
    "facts": "Facts",
    "summary": "Summaries",
    "conversation": "Conversations",
}
_NOTES = "Notes"
"""By the kind of page, in their order. Any other kind is quoted as a note is."""

_HEADINGS = re.compile(r"\A(?:#{1,6} .*\n*)+")

_CHARACTERS_A_PAGE, _LEAST_PAGES = 100, 10
"""Enough pages are ranked to fill the budget with one short turn from each."""

_PROFILE_SHARE, _MOST_PROFILE = 0.1, 600
"""Of the budget, and in characters: what the profile gets whatever the question."""

_LEADERS, _WORTH_CUTTING = 3, 200
"""The best pieces go in first. One that is too long is cut, if it is the best or room is left."""

_NEGLIGIBLE = 1e-3
"""A passage of a note with this share of the best score is not worth a reader's attention."""


@dataclass(frozen=True, slots=True)
class Context:
    """A block for a prompt. The fields are those of the JSON output."""

    id: str
    """Of the question, for `feedback`."""
    context: str
    paths: tuple[str, ...]
    """The pages that it quotes, the most telling first."""
    rewritten: str | None = None
    """What was searched for instead of the question."""


def context(shelf: Shelf, question: str, budget: int) -> Context:
    """Gather what bears on a question. It is recorded as a question, as by `ask`."""
    if budget < 0:
        raise WikimemError("Give a budget of 0 or more characters.")
    engine, reader = shelf.engine, AdaptedReader.of(shelf.layout)
    query = Query(question, _LEAST_PAGES + budget // _CHARACTERS_A_PAGE)
    answer = asking.ask(engine, query, refresh=True)
    asking.record(engine, answer, None)
    block = Block(budget, reader.internal_ids(shelf.look()) if reader else ())
    found, portrait = engine.read(
        lambda index: ([*_found(index, answer)], [*_portrait(index)]), refresh=False
    )
    _fill(block, found, portrait, topic_terms(answer.rewritten or question))
    return Context(answer.id, str(block), block.paths(), answer.rewritten)


def _fill(block: Block, found: list[Piece], portrait: list[Piece], wanted: list[str]) -> None:
    """Take the best, then a little of the profile, then whatever else fits."""
    budget = block.room
    for rank, piece in enumerate(found[:_LEADERS]):
        if rank and block.room < _WORTH_CUTTING:
            block.add(piece)
        else:
            block.add_part(piece, budget // 2 if rank else budget, wanted)
    least_room = block.room - min(_PROFILE_SHARE * budget, _MOST_PROFILE)
    for piece in portrait:
        if block.room - len(piece.text) >= least_room:
            block.add(piece)
    for piece in found[_LEADERS:]:
        block.add(piece)


def _found(index: Snapshot, answer: Answer) -> Iterator[Piece]:
    """Give the passages of all results, the best first."""
    hits = [(page, each) for page in answer.results for each in page.passages if not each.stale]
    hits.sort(key=lambda hit: -hit[1].score)
    rows = passages_of(index, [each.id for _, each in hits if each.id])
    stored = {entry.id: entry for entry in entries(index, list(rows.values())).values()}
    for rank, (page, each) in enumerate(hits):
        if (entry := stored.get(each.id or "")) and entry.kind in _SECTIONS:
            yield _entry(page, each, entry, rank)
        elif each.plain and (each.date or each.score >= _NEGLIGIBLE * hits[0][1].score):
            yield _passage(page, each)


def _sources(entry: StoredEntry) -> tuple[str, ...]:
    """A conclusion says more than what it was drawn from."""
    return () if entry.get("evidence") else tuple(linked_ids(entry.get("from")))


def _portrait(index: Snapshot) -> Iterator[Piece]:
    if not (lines := profile_lines(index)):
        return
    alive, stored = visible(index, None, False).alive, entries(index, [row for row, *_ in lines])
    for row, path, text in lines:
        if alive[row]:
            order, sources = (0, "", row), _sources(stored[row])
            yield Piece((_SECTIONS["profile"],), "", text, order, path, (text,), sources)


def _entry(page: Result, found: Excerpt, stored: StoredEntry, rank: int) -> Piece:
    """Turns stand in the order in which they were said, and facts with the best first."""
    [entry] = read_entries([f"- {found.text}"], 0, page.path)
    text, day = entry.plain, stored.date[:10]
    section, heading = list(_SECTIONS).index(stored.kind), _SECTIONS[stored.kind]
    if stored.kind == "conversation":
        # A day goes on in "… 2.md", which sorts after it only by its length.
        order = section, f"{page.title} {len(page.path):04} {page.path}", found.lines[0]
        return Piece((heading, page.title), entry.speaker, text, order, page.path, (stored.id,))
    if stored.kind == "facts" and not stored.get("evidence"):
        text = with_subject(text, page.title.removesuffix(SUFFIX))
    order, names = (section, "", rank), (stored.id, text)
    return Piece((heading,), day, text, order, page.path, names, _sources(stored))


def _passage(page: Result, found: Excerpt) -> Piece:
    """The best page stands first, and its passages in their order."""
    # A file's name may say nothing, as "0031.md" does not.
    title = "" if fold_case(page.title) in fold_case(page.path) else f" ({page.title})"
    day = f", {found.date[:10]}" if found.date else ""
    order = len(_SECTIONS), f"{1 - page.score:.9f} {page.path}", found.lines[0]
    text = _HEADINGS.sub("", found.text) or found.plain
    return Piece((_NOTES, page.path + title + day), found.heading, text, order, page.path)
