"""`context`: what `ask` finds for a question, chosen to fit a budget and laid out for a prompt."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from wikimem.engine import Query
from wikimem.errors import WikimemError
from wikimem.memory import asking
from wikimem.memory.conversations.block import Block, Piece
from wikimem.memory.facts.cards import SUFFIX
from wikimem.memory.facts.subjects import with_subject
from wikimem.memory.internal import AdaptedReader
from wikimem.memory.places import linked_ids
from wikimem.memory.shelf import Shelf
from wikimem.retrieve.answer import Answer, Excerpt, Result
from wikimem.retrieve.filters import visible
from wikimem.store.entries import StoredEntry, entries
from wikimem.store.facts import passages_of
from wikimem.store.snapshot import Snapshot
from wikimem.store.turns import profile_lines
from wikimem.vault.entries import read_entries

_SECTIONS = {
    "profile": "About the user",
    "facts": "Facts",
    "summary": "Summaries",
    "conversation": "Conversations",
    "": "Notes",
}
"""By the kind of page, in their order. Any other kind is quoted as a note is."""

_CHARACTERS_A_PAGE, _LEAST_PAGES = 100, 10
"""Enough pages are ranked to fill the budget with one short turn from each."""

_PROFILE_SHARE, _MOST_PROFILE = 0.1, 600
"""Of the budget, and in characters: what the profile gets whatever the question."""

_LEADERS = 3
"""The best pieces go in first however long they are, and are cut if need be."""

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
    internal = reader.internal_ids(shelf.look()) if reader else frozenset()
    found, portrait = engine.read(lambda index: _pieces(index, answer, internal), refresh=False)
    block = _filled(budget, found, portrait)
    return Context(answer.id, str(block), block.paths(), answer.rewritten)


def _filled(budget: int, found: list[Piece], portrait: list[Piece]) -> Block:
    """Take the best, then a little of the profile, then whatever else fits."""
    block, ranked = Block(budget), sorted(found, key=lambda piece: -piece.score)
    for piece in ranked[:_LEADERS]:
        # A long one leaves room for others, unless it is the best and fits whole.
        if piece is not ranked[0] or not block.add(piece):
            block.add(piece, within=budget if piece is ranked[0] else budget // 2)
    least_room = block.room - min(_PROFILE_SHARE * budget, _MOST_PROFILE)
    for piece in portrait:
        if block.room - len(piece.text) >= least_room:
            block.add(piece)
    for piece in ranked[_LEADERS:]:
        block.add(piece)
    return block


def _pieces(
    index: Snapshot, answer: Answer, internal: Collection[str]
) -> tuple[list[Piece], list[Piece]]:
    """Give what the search found, and the other lines of the profile."""
    hits = [(page, each) for page in answer.results for each in page.passages if not each.stale]
    hits.sort(key=lambda hit: -hit[1].score)
    rows = passages_of(index, [each.id for _, each in hits if each.id])
    stored = {entry.id: entry for entry in entries(index, list(rows.values())).values()}
    found, shown = [], {*internal}
    for page, each in hits:
        if (entry := stored.get(each.id or "")) is None:
            if each.text.strip() and (each.date or each.score >= _NEGLIGIBLE * hits[0][1].score):
                found.append(_passage(page, each))
        elif entry.id not in internal and not _repeats(entry, internal):
            if len(found) < _LEADERS or not _repeats(entry, stored):
                found.append(_entry(page, each, entry, len(found)))
                shown |= {entry.id, *linked_ids(entry.get("from"))}
    return found, list(_portrait(index, shown))


def _repeats(entry: StoredEntry, others: Collection[str]) -> bool:
    """Tell a fact or a line that was drawn from these entries alone. A conclusion says more."""
    sources = () if entry.get("evidence") else linked_ids(entry.get("from"))
    return bool(sources) and all(source in others for source in sources)


def _portrait(index: Snapshot, shown: Collection[str]) -> Iterator[Piece]:
    if not (lines := profile_lines(index)):
        return
    alive, stored = visible(index, None, False).alive, entries(index, [row for row, *_ in lines])
    for row, path, plain in lines:
        if alive[row] and stored[row].id not in shown and not _repeats(stored[row], shown):
            yield Piece((_SECTIONS["profile"],), plain, (0, "", row), path, 0)


def _entry(page: Result, found: Excerpt, stored: StoredEntry, rank: int) -> Piece:
    """Turns stand in the order in which they were said, and facts with the best first."""
    if stored.kind not in _SECTIONS:
        return _passage(page, found)
    [entry] = read_entries([f"- {found.text}"], 0, page.path)
    text, day = entry.plain, stored.date[:10]
    section = list(_SECTIONS).index(stored.kind)
    piece = Piece((_SECTIONS[stored.kind],), text, (section, "", rank), page.path, found.score)
    if stored.kind == "conversation":
        day = day or page.title
        text = f"{entry.speaker}: {text}" if entry.speaker else text
        order = section, f"{day} {stored.date} {len(page.path):04}{page.path}", found.lines[0]
        return replace(piece, headings=(*piece.headings, day), text=text, order=order)
    if stored.kind == "facts" and not stored.get("evidence"):
        text = with_subject(text, page.title.removesuffix(SUFFIX))
    return replace(piece, text=f"{day}: {text}" if day else text)


def _passage(page: Result, found: Excerpt) -> Piece:
    # A file's name may say nothing, as "2024-031.md" does not.
    title = "" if page.title.casefold() in page.path.casefold() else f" ({page.title})"
    title += f", {found.date[:10]}" if found.date else ""
    is_headed = not found.heading or found.text.startswith("#")
    text = found.text if is_headed else f"{found.heading}: {found.text}"
    order = len(_SECTIONS), f"{1 - page.score:.9f} {page.path}", found.lines[0]
    return Piece((_SECTIONS[""], page.path + title), text, order, page.path, found.score)
