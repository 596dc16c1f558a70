"""Folds the journal's feedback into the digest: verdicts, credit for edges, and moved pages."""

import json
import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from typing import NamedTuple

from wikimem.feedback.events import (
    Move,
    Pruning,
    QuestionFeedback,
    Reset,
    hashed,
    parsed,
    question_key,
    term_keys,
)
from wikimem.feedback.page_identity import ALIKE, PageIdentifier
from wikimem.store.feedback_db import LOST, TURNS, UNIT, EdgeEvidence, Uses
from wikimem.store.journal import Event
from wikimem.store.schema import AMONG
from wikimem.store.snapshot import Snapshot

TRACE_DECAY = 0.7
"""Gamma times lambda: the share of a reward that passes one more step back."""

_AGAINST_ORDER = 0.75
"""An edge that runs against the order of use starts with this share of the weight."""

_UNSEEN_USES = 50
"""PMI counts these too, or the first two pages ever used would seem to meet by chance."""

_COMPANIONS = 12
"""The latest good pages of a question that are joined. Pairs grow with the square of this."""


class StoredReward(NamedTuple):
    """A verdict as the digest holds it: pages by id, and the reward in units."""

    reward: int
    turn: int
    route: Sequence[int]
    after: int
    """0 for none."""


def evidence_of(
    said: Mapping[int, StoredReward], is_chosen: bool
) -> Iterator[tuple[int, int, EdgeEvidence]]:
    """Yield the source, target and evidence of each edge that a lesson bears on."""
    for page, verdict in said.items():
        hops = list(pairwise([*verdict.route, page])) if verdict.reward else []
        for back, (source, target) in enumerate(reversed(hops)):
            trace = TRACE_DECAY**back
            yield (
                source,
                target,
                EdgeEvidence(0, 0, round(UNIT * trace), round(verdict.reward * trace)),
            )
    for first, second, amount in _used_together(said, is_chosen):
        yield first, second, EdgeEvidence(amount, amount)
        yield second, first, EdgeEvidence(amount)


def weight(edge: EdgeEvidence, uses: Uses) -> float:
    """Give an edge's weight, from -1 to 1.

    It starts from co-use and its order. Each reward r then moves it by `w += a e (r - w)`, for the
    trace e and a step `a` of 1 over all the evidence so far. That comes to this mean, which does
    not depend on the order of the rewards, so that any of them can be taken back.
    """
    start = 0.0
    if edge.together > 0:
        ends = max(uses.source, edge.together), max(uses.target, edge.together)
        order = _AGAINST_ORDER + (1 - _AGAINST_ORDER) * edge.ahead / edge.together
        start = order * max(npmi(edge.together, *ends, max(uses.total, *ends)), 0)
    return (edge.together * start + edge.reward) / (edge.together + edge.trace + UNIT)


def npmi(together: int, one: int, other: int, total: int) -> float:
    """Normalised pointwise mutual information: 1 for pages never used apart, 0 for chance."""
    total += _UNSEEN_USES * UNIT
    return math.log(together * total / (one * other)) / math.log(total / together)


def _used_together(said: Mapping[int, StoredReward], is_chosen: bool) -> list[tuple[int, int, int]]:
    """Pair the pages chosen for one question, or those that an episode found one after another."""
    good = sorted((page for page in said if said[page].reward > 0), key=lambda p: said[p].turn)
    if is_chosen:
        return [(first, second, UNIT) for first, second in combinations(good[-_COMPANIONS:], 2)]
    return [(said[page].after, page, said[page].reward) for page in good if said[page].after]


_FRESH = 0.8
"""A page that holds less of its mark is marked anew, while it can still be told."""


def follow(db: sqlite3.Connection, index: Snapshot, since: int) -> list[Move]:
    """Give each page its row in the index, and list the moves that this came upon.

    The index's rows before `since` were there the last time. A page with no row is new to this.
    """
    known = db.execute("SELECT id, path, mark, row FROM pages ORDER BY id").fetchall()
    query = f"SELECT path, id FROM pages WHERE path {AMONG}"
    rows: dict[str, int] = dict(index.select(query, [page[1] for page in known]))
    changed = [page for page in known if not since or rows.get(page[1], "") != page[3]]
    recogniser, moves = PageIdentifier(index), []
    likeness = {
        page: recogniser.likeness(mark, path) if path in rows else 0
        for page, path, mark, _ in changed
    }
    # A page that is still itself is no other's new place, unless it was judged only after the move.
    owners = {path: page for page, path, _, _ in known if likeness.get(page, 1) >= ALIKE}
    for page, path, mark, _ in changed:
        place: str | None = path if path in rows else None
        if likeness[page] < ALIKE:
            found = recogniser.find(path, mark, since)
            place = found if found and owners.get(found, page) >= page else place
        if place and (place != path or likeness[page] < _FRESH):
            moves.append(move := Move(path, mark, place, recogniser.mark(place)))
            apply(db, move)
        row = index.page_ids([place])[0] if place else LOST
        db.execute("UPDATE pages SET row = ? WHERE id = ?", (row, page))
    return moves


def apply(db: sqlite3.Connection, move: Move) -> None:
    """Note a move. The mark makes it harmless to do so twice, even if two pages swapped names."""
    query = "UPDATE pages SET path = ?3, mark = ?4, row = NULL WHERE path = ?1 AND mark = ?2"
    db.execute(query, move)


_ADD_EVIDENCE = """
INSERT INTO edges VALUES (?, ?, ?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE SET
    together = together + ?3, ahead = ahead + ?4, trace = trace + ?5, reward = reward + ?6,
    touched = max(touched, ?7), is_pruned = is_pruned AND ?7 = ''"""
_PRUNE = """UPDATE edges SET is_pruned = 1 WHERE source IN (SELECT id FROM pages WHERE path = ?)
            AND target IN (SELECT id FROM pages WHERE path = ?)"""


def replay(db: sqlite3.Connection, events: Iterable[Event]) -> None:
    """Apply events, the oldest first. In one go or in several, they give the same digest."""
    lessons, last = _Lessons(db), ""
    for event in events:
        last = max(last, at := event["at"].encode(errors="replace").decode())
        match happening := parsed(event):
            case QuestionFeedback():
                lessons.learn(happening, at)
            case Move():
                lessons.save()
                apply(db, happening)
            case Pruning():
                lessons.save()
                db.executemany(_PRUNE, [happening, happening[::-1]])
            case Reset():
                for table in ("pages", "lessons", "cues", "verdicts", "edges"):
                    db.execute(f"DELETE FROM {table}")
                lessons = _Lessons(db)
    lessons.save()
    uses = "SELECT coalesce(sum(uses), 0) FROM pages"
    db.execute(f"UPDATE meta SET last = max(last, ?), uses = ({uses})", (last,))


class _Lessons:
    """Takes lessons in. What they add to pages and edges is summed up until it is saved."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        [(self._turn,)] = db.execute("SELECT coalesce(max(turn), 0) FROM verdicts")
        self._ids: dict[str, int] = {}
        self._marks: dict[int, str] = {}
        self._uses: Counter[int] = Counter()
        self._edges: dict[tuple[int, int], list[int]] = defaultdict(lambda: [0] * 4)
        self._touched: dict[tuple[int, int], str] = {}

    def learn(self, lesson: QuestionFeedback, at: str) -> None:
        """Take back what the question taught before, and count what it teaches now."""
        number, is_chosen = self._number(lesson), lesson.episode is None
        query = "SELECT page, reward, turn, route, after FROM verdicts WHERE lesson = ?"
        before = {
            page: StoredReward(reward, turn, json.loads(route), after)
            for page, reward, turn, route, after in self._db.execute(query, (number,))
        }
        self._marks |= {self._page(path): mark for path, mark in lesson.marks.items()}
        said = dict(before) if is_chosen else {}
        self._turn += TURNS - self._turn % TURNS
        for path, reward, route, after in lesson.verdicts:
            self._turn += 1
            pages = list(map(self._page, route)), self._page(after) if after else 0
            said[self._page(path)] = StoredReward(round(UNIT * reward), self._turn, *pages)
        self._count(before, is_chosen, -1, "")
        self._count(said, is_chosen, 1, at)
        if before:
            self._db.execute("DELETE FROM verdicts WHERE lesson = ?", (number,))
        rows = ((number, page, *s[:2], json.dumps(s.route), s.after) for page, s in said.items())
        self._db.executemany("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?)", rows)

    def save(self) -> None:
        """Write the sums."""
        edges = ((*ends, *sums, self._touched.get(ends, "")) for ends, sums in self._edges.items())
        self._db.executemany(_ADD_EVIDENCE, edges)
        self._db.executemany("UPDATE pages SET uses = uses + ?2 WHERE id = ?1", self._uses.items())
        self._db.executemany("UPDATE pages SET mark = ?2 WHERE id = ?1", self._marks.items())
        for sums in (self._ids, self._marks, self._uses, self._edges, self._touched):
            sums.clear()

    def _count(self, said: Mapping[int, StoredReward], is_chosen: bool, sign: int, at: str) -> None:
        for page, verdict in said.items():
            self._uses[page] += sign * max(verdict.reward, 0)
        for source, target, evidence in evidence_of(said, is_chosen):
            sums = self._edges[source, target]
            for place, amount in enumerate(evidence):
                sums[place] += sign * amount
            if at:
                self._touched[source, target] = at

    def _number(self, lesson: QuestionFeedback) -> int:
        episode = 0 if lesson.episode is None else hashed(lesson.episode)
        keys = question_key(lesson.question), episode
        query = "SELECT id FROM lessons WHERE question = ? AND episode = ?"
        if found := self._db.execute(query, keys).fetchone():
            return int(found[0])
        terms = term_keys(lesson.question)
        insert = "INSERT INTO lessons VALUES (NULL, ?, ?, ?)"
        number = self._db.execute(insert, (*keys, json.dumps(terms))).lastrowid or 0
        cues = ((term, number) for term in terms)
        self._db.executemany("INSERT OR IGNORE INTO cues VALUES (?, ?)", cues)
        return number

    def _page(self, path: str) -> int:
        if path not in self._ids:
            [(page,)] = self._db.execute("SELECT min(id) FROM pages WHERE path = ?", (path,))
            insert = "INSERT INTO pages VALUES (NULL, ?, '', NULL, 0)"
            self._ids[path] = page or self._db.execute(insert, (path,)).lastrowid or 0
        return self._ids[path]
