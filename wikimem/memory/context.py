"""`context`: what `ask` finds for a question, chosen to fit a budget and laid out for a prompt."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise

from wikimem.errors import WikimemError
from wikimem.memory.adapters import AdaptedModel
from wikimem.memory.current_truth import facts_of_turns
from wikimem.memory.facts.records import FACTS_SUFFIX
from wikimem.memory.facts.subjects import USER, with_subject
from wikimem.memory.ids import linked_ids
from wikimem.memory.retention import LASTING
from wikimem.memory.store import MemoryStore
from wikimem.memory.visibility import visible
from wikimem.progress import log
from wikimem.reports import Context
from wikimem.results import Answer, Excerpt, Result
from wikimem.store.entries import (
    StoredEntry,
    current_with_values,
    entries,
    entries_by_id,
    page_texts,
)
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import Period, format_time
from wikimem.text.folding import fold_case
from wikimem.text.sentences import one_line, sentence_starts, truncate
from wikimem.text.words import terms, topic_terms
from wikimem.vault.entry_format import normalise_text, read_entries

_SHORTEST = 20
"""Characters. Less of a text than this would only mislead."""

_INDENT = "  "
"""No line of a text starts at the margin, where it could pass for a heading or a turn."""

_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")
"""The Unicode controls that change the direction of text."""

_SECTIONS = {
    "standing": "Always",
    "profile": "About the user",
    "facts": "Facts",
    "summary": "Summaries",
    "conversation": "Conversations",
}
"""The heading for pinned facts and standing rules, and then for each kind of page."""
_NOTES = "Notes"
"""The last heading, for notes and for any other kind of page."""

_HEADINGS = re.compile(r"\A(?:#{1,6} .*\n*)+")

_CHARACTERS_A_PAGE = 100
"""Enough pages are ranked to fill the budget with one short turn from each."""
_LEAST_PAGES = 10
"""This many more are ranked, however small the budget."""

_STANDING_SHARE = 0.6
"""The most of the budget that pinned facts and standing rules take, if there is a question."""

_PROFILE_SHARE = 0.1
"""The share of the budget that the profile gets, whatever the question."""
_MOST_PROFILE = 600
"""The limit on that share, in characters."""

_LEADERS = 3
"""This many of the best pieces go in first, before the profile."""
_WORTH_CUTTING = 200
"""One of those that is too long is cut if it is the best, or if this much room is left."""

_NEGLIGIBLE = 1e-3
"""A passage of a note with this share of the best score is not worth a reader's attention."""


@dataclass(frozen=True, slots=True)
class Piece:
    """One bullet of the block."""

    headings: tuple[str, ...]
    """Its section, then perhaps its day or its page. Each is written once."""
    label: str
    """Its date, its speaker or its heading, if it has one."""
    text: str
    order: tuple[int, str, int]
    """The sort key of its place in the block."""
    path: str
    names: tuple[str, ...] = ()
    """Its id, its text or both. It is left out if a piece with one of these names was taken."""
    sources: tuple[str, ...] = ()
    """The ids of what it repeats. It is left out if all of those were taken."""


class PromptBlock:
    """The text for a prompt, filled piece by piece up to a budget of characters.

    Every line is counted with its line break, so the block also fits when it is printed.
    """

    def __init__(self, budget: int, known: Collection[str] = ()) -> None:
        self.room, self._taken = budget, {*known}
        self._pieces: list[Piece] = []
        self._headed: set[tuple[str, ...]] = set()

    def add(self, piece: Piece) -> None:
        """Take a piece if it fits, and says something new."""
        taken = self._taken
        if taken.intersection(piece.names) or (piece.sources and taken.issuperset(piece.sources)):
            return
        if len(piece.text) < self.room and (cost := self._cost(piece)) <= self.room:
            self.room -= cost
            self._pieces.append(piece)
            taken.update(piece.names)
            self._headed.update(_heading_paths(piece))

    def add_within(self, pieces: Iterable[Piece], most: float) -> list[Piece]:
        """Take pieces up to `most` characters, and list those that are still missing."""
        least_room, missing = self.room - most, []
        for piece in pieces:
            if self.room - len(piece.text) >= least_room:
                self.add(piece)
            missing += [piece] * self._taken.isdisjoint(piece.names)
        return missing

    def add_part(self, piece: Piece, most: int, wanted: Collection[str]) -> None:
        """Take as much of a piece as `most` allows, from its sentence with most wanted terms."""
        room = min(most, self.room) - self._cost(replace(piece, text=""))
        text = _compact(piece.text)
        if len(text) > room:
            sentences = pairwise([*sentence_starts(text), len(text)])
            start, _ = max(sentences, key=lambda at: len({*terms(text[slice(*at)])} & {*wanted}))
            text = "…" * bool(start) + text[start:]
        # Each line break will cost its indent too.
        room -= len(_INDENT) * text[: max(room, 0)].count("\n")
        self.add(replace(piece, text=truncate(text, max(room, _SHORTEST))))

    def paths(self) -> tuple[str, ...]:
        """List the pages that are quoted, in the order in which they were taken."""
        return tuple(dict.fromkeys(piece.path for piece in self._pieces))

    def __str__(self) -> str:
        lines, headed = list[str](), set[tuple[str, ...]]()
        for piece in sorted(self._pieces, key=lambda piece: piece.order):
            lines += _rendered(piece, headed)
            headed.update(_heading_paths(piece))
        return "\n".join(lines)

    def _cost(self, piece: Piece) -> int:
        return sum(len(line) + 1 for line in _rendered(piece, self._headed))


def context(
    store: MemoryStore, answer: Answer | None, budget: int, as_of: Period | None
) -> Context:
    """Lay out what always holds, the best of an answer and a little of the profile."""
    engine, adapted = store.engine, AdaptedModel.of(store.layout)
    block = PromptBlock(budget, adapted.internal_ids(store.read()) if adapted else ())

    def pieces(index: Snapshot) -> tuple[list[Piece], list[Piece], list[Piece]]:
        view = index.cached(visible, as_of, False)
        pinned = current_with_values(view, "facts", "pinned", ["true"])
        rules, *personal = (current_with_values(view, "facts", "category", [c]) for c in LASTING)
        own = (p for rows in personal for p in _fact_pieces(view, rows, "profile", USER))
        standing = [*_fact_pieces(view, pinned + rules, "standing")]
        return (
            standing,
            [*own, *_profile_pieces(view)],
            [*_result_pieces(index, answer)] if answer else [],
        )

    standing, profile, found = engine.read(pieces, refresh=answer is None)
    left_out = block.add_within(standing, _STANDING_SHARE * budget if answer else budget)
    if answer is None:
        block.add_within(profile, budget)
    else:
        _fill(block, found, profile, topic_terms(answer.rewritten or answer.question))
    if left_out := block.add_within(left_out, budget):
        log.warning("%d pinned facts or rules do not fit. Give a larger budget.", len(left_out))
    asked, rewritten = (answer.id, answer.rewritten) if answer else ("", None)
    return Context(asked, str(block), block.paths(), rewritten)


def pages_needed(budget: int) -> int:
    """Say how many pages to rank in order to fill a budget of characters."""
    if budget < 0:
        raise WikimemError("Give a budget of 0 or more characters.")
    return _LEAST_PAGES + budget // _CHARACTERS_A_PAGE


def _fill(block: PromptBlock, found: list[Piece], profile: list[Piece], wanted: list[str]) -> None:
    """Take the best, then a little of the profile, then whatever else fits."""
    budget = block.room
    for rank, piece in enumerate(found[:_LEADERS]):
        if rank and block.room < _WORTH_CUTTING:
            block.add(piece)
        else:
            block.add_part(piece, budget // 2 if rank else budget, wanted)
    block.add_within(profile, min(_PROFILE_SHARE * budget, _MOST_PROFILE))
    for piece in found[_LEADERS:]:
        block.add(piece)


def _result_pieces(index: Snapshot, answer: Answer) -> Iterator[Piece]:
    """Give the passages of all results, the best first."""
    hits = [(page, each) for page in answer.results for each in page.passages if not each.stale]
    hits.sort(key=lambda hit: -hit[1].score)
    stored = entries_by_id(index, [each.id for _, each in hits if each.id])
    drawn = facts_of_turns(index, [e.id for e in stored.values() if e.kind == "conversation"])
    for rank, (page, each) in enumerate(hits):
        if any(fact.archived == "forgotten" for fact in drawn.get(each.id or "", ())):
            continue
        if (entry := stored.get(each.id or "")) and entry.kind in _SECTIONS:
            yield _entry_piece(page, each, entry, rank)
        elif each.plain and (each.date or each.score >= _NEGLIGIBLE * hits[0][1].score):
            yield _note_piece(page, each)


def _entry_piece(page: Result, found: Excerpt, stored: StoredEntry, rank: int) -> Piece:
    """Lay out a memory. Turns sort in the order in which they were said, and the rest by rank."""
    [entry] = read_entries([f"- {found.text}"], 0, page.path)
    text, day = entry.with_fields(verbatim=stored.get("verbatim")).plain, stored.date[:10]
    section, heading = list(_SECTIONS).index(stored.kind), _SECTIONS[stored.kind]
    if stored.kind == "conversation":
        # A day goes on in "… 2.md", which sorts after it only by its length.
        order = section, f"{page.title} {len(page.path):04} {page.path}", found.lines[0]
        label = entry.speaker + " (outdated)" * found.outdated
        return Piece((heading, page.title), label, text, order, page.path, (stored.id,))
    if stored.kind == "facts" and not stored.get("evidence"):
        text = with_subject(text, page.title.removesuffix(FACTS_SUFFIX))
    order, names = (section, "", rank), (stored.id, text)
    return Piece((heading,), day, text, order, page.path, names, _sources(stored))


def _note_piece(page: Result, found: Excerpt) -> Piece:
    """Lay out a note's passage. The best page sorts first, and its passages in their order."""
    # A file's name may say nothing, as "0031.md" does not.
    title = "" if fold_case(page.title) in fold_case(page.path) else f" ({page.title})"
    day = f", {found.date[:10]}" if found.date else ""
    order = len(_SECTIONS), f"{1 - page.score:.9f} {page.path}", found.lines[0]
    text = _HEADINGS.sub("", found.text) or found.plain
    return Piece((_NOTES, page.path + title + day), found.heading, text, order, page.path)


def _fact_pieces(
    index: Snapshot, rows: list[int], section: str, about: str = ""
) -> Iterator[Piece]:
    """Lay out those of some facts that hold, and perhaps only those of one subject."""
    rows = [row for row in dict.fromkeys(rows) if index.alive[row]]
    passages, stored, now = index.passages(rows), entries(index, rows), format_time(datetime.now())
    for rank, row in enumerate(rows):
        found, fact = passages[row], stored[row]
        subject = found.title.removesuffix(FACTS_SUFFIX)
        if about in ("", subject) and fact.date <= now and not "" < fact.until <= now:
            [entry] = read_entries([f"- {found.text}"], 0, found.path)
            text = with_subject(entry.with_fields(verbatim=fact.get("verbatim")).plain, subject)
            order = list(_SECTIONS).index(section), "", rank
            yield Piece((_SECTIONS[section],), "", text, order, found.path, (fact.id, text))


def _profile_pieces(index: Snapshot) -> Iterator[Piece]:
    """Yield the lines of the profile that still hold."""
    if not (lines := page_texts(index, "profile")):
        return
    alive, stored = index.alive, entries(index, [row for row, *_ in lines])
    for row, path, text in lines:
        if alive[row]:
            order, sources = (1, "page", row), _sources(stored[row])
            yield Piece((_SECTIONS["profile"],), "", text, order, path, (text,), sources)


def _sources(entry: StoredEntry) -> tuple[str, ...]:
    """Give the ids that an entry repeats. A conclusion has none: it says more than its sources."""
    return () if entry.get("evidence") else tuple(linked_ids(entry.get("from")))


def _rendered(piece: Piece, headed: set[tuple[str, ...]]) -> Iterator[str]:
    """Yield the lines of a piece, after those of its headings that are not yet in `headed`."""
    for headings in _heading_paths(piece):
        if headings not in headed:
            yield f"{'#' * len(headings)} {one_line(headings[-1])}"
    label = f"{one_line(piece.label)}: " if piece.label else ""
    yield f"- {label}{_compact(piece.text)}".replace("\n", f"\n{_INDENT}")


def _heading_paths(piece: Piece) -> list[tuple[str, ...]]:
    """List a piece's section, then its section with its subheading, if it has one."""
    return [piece.headings[: depth + 1] for depth in range(len(piece.headings))]


def _compact(text: str) -> str:
    """Drop blank lines, and what a terminal would have to spell out at greater length."""
    return "\n".join(filter(None, normalise_text(_REORDERING.sub("", text)).split("\n")))
