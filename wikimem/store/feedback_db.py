"""The tables of the feedback's digest, and what a question reads from them.

The file is never changed, only replaced, so a reader needs no lock and no right to write.
"""

import json
import sqlite3
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from wikimem.store.schema import AMONG

VERSION = 2
"""Raise it with any change to these tables, or to what is worked out for them."""

UNIT = 1000
"""Amounts are whole thousandths, so that one can be taken back exactly."""

TURNS = 1024
"""Verdicts are numbered in turn, and each event starts at a multiple of this."""

LOST = -1
"""The row of a page that is not in the index."""

# A lesson is all that was said of one question, or of one question in one episode. Questions,
# episodes and terms stand here as hashes. A page has an id of its own, which outlasts a move.
TABLES = """
CREATE TABLE meta (state TEXT, last TEXT, uses INT);
CREATE TABLE pages (id INTEGER PRIMARY KEY, path TEXT, mark TEXT, row INT, uses INT);
CREATE INDEX paths ON pages (path);
CREATE INDEX rows ON pages (row);
CREATE TABLE lessons (id INTEGER PRIMARY KEY, question INT, episode INT, terms TEXT);
CREATE UNIQUE INDEX questions ON lessons (question, episode);
CREATE TABLE cues (term INT, lesson INT, PRIMARY KEY (term, lesson)) WITHOUT ROWID;
CREATE TABLE verdicts (
    lesson INT, page INT, reward INT, turn INT, route TEXT, after INT, PRIMARY KEY (lesson, page)
) WITHOUT ROWID;
CREATE TABLE edges (
    source INT, target INT, together INT, ahead INT, trace INT, reward INT, touched TEXT,
    is_pruned INT, PRIMARY KEY (source, target)
) WITHOUT ROWID;
"""

_LESSONS_A_TERM, _EPISODES, _EDGES_A_PAGE = 128, 8, 16
"""These bound a question's work, however long the journal: the newest, and the heaviest, count."""


_EDGES = """together, ahead, trace, reward, one.uses, other.uses, (SELECT uses FROM meta)
    FROM pages one JOIN edges ON source = one.id JOIN pages other ON other.id = target
    WHERE together + abs(reward) > 0 AND NOT is_pruned"""


class StoredVerdict(NamedTuple):
    """What a lesson says of one page."""

    lesson: int
    row: int
    reward: float
    event: int
    """Higher for what was said later."""
    is_chosen: bool
    """Whether it was said of the page itself, and not of an episode."""


class EdgeEvidence(NamedTuple):
    """For one directed edge, in units."""

    together: int = 0
    """How often its two pages helped together."""
    ahead: int = 0
    """How often of those its source came first."""
    trace: int = 0
    """The sum of its eligibility traces."""
    reward: int = 0
    """The sum of the rewards, each times its trace."""


class Uses(NamedTuple):
    """How often an edge's pages have helped, and all pages, in units."""

    source: int
    target: int
    total: int


class FeedbackDigest:
    """An open digest. Pages are given by their rows in the index."""

    def __init__(
        self, db: sqlite3.Connection, mend: Callable[[], "FeedbackDigest"] | None = None
    ) -> None:
        """`mend` makes another, should this one turn out to be damaged."""
        self.db, self._mend = db, mend
        weakref.finalize(self, db.close)

    def lessons_of(self, question: int) -> list[int]:
        """List the lessons of one question: its own, and those of its latest episodes."""
        query = "SELECT id FROM lessons WHERE question = ? ORDER BY episode != 0, id DESC LIMIT ?"
        return [lesson for (lesson,) in self.select(query, question, 1 + _EPISODES)]

    def lessons_with(self, term: int) -> list[int]:
        """List the latest lessons whose questions hold a term."""
        query = "SELECT lesson FROM cues WHERE term = ? ORDER BY lesson DESC LIMIT ?"
        return [lesson for (lesson,) in self.select(query, term, _LESSONS_A_TERM)]

    def terms(self, lessons: Iterable[int]) -> dict[int, list[int]]:
        """Give the terms of each lesson's question."""
        rows = self.select(f"SELECT id, terms FROM lessons WHERE id {AMONG}", list(lessons))
        return {lesson: json.loads(terms) for lesson, terms in rows}

    def judged(self, lessons: Sequence[int]) -> list[StoredVerdict]:
        """List what these lessons say, the oldest first."""
        query = f"""SELECT lesson, row, reward * 1.0 / {UNIT}, turn / {TURNS}, episode = 0
                    FROM lessons JOIN verdicts ON lesson = lessons.id
                    JOIN pages ON pages.id = page
                    WHERE lessons.id {AMONG} AND row != {LOST} ORDER BY turn, page"""
        return list(map(StoredVerdict._make, self.select(query, list(lessons))))

    def edges(self, row: int) -> list[tuple[int, EdgeEvidence, Uses]]:
        """List the pages that a page leads to or away from."""
        query = f"""SELECT other.row, {_EDGES} AND one.row = ?1 AND other.row NOT IN (?1, {LOST})
                    ORDER BY together + abs(reward) DESC, touched DESC, target LIMIT ?2"""
        found = self.select(query, row, _EDGES_A_PAGE)
        return [(each[0], EdgeEvidence(*each[1:5]), Uses(*each[5:])) for each in found]

    def every_edge(self) -> list[tuple[str, str, str, EdgeEvidence, Uses]]:
        """List the two paths of each edge, and the time when feedback last touched it."""
        found = self.select(f"SELECT one.path, other.path, touched, {_EDGES}")
        return [(a, b, at, EdgeEvidence(*rest[:4]), Uses(*rest[4:])) for a, b, at, *rest in found]

    def is_empty(self) -> bool:
        """Tell whether nothing has been learned."""
        return not self.select("SELECT 1 FROM lessons LIMIT 1")

    def question_count(self) -> int:
        """Count the questions that have feedback."""
        return int(self.select("SELECT count(DISTINCT question) FROM lessons")[0][0])

    def select(self, query: str, *values: object) -> list[Any]:
        """Run a query. A list is bound for `AMONG`."""
        bound = [json.dumps(value) if isinstance(value, list) else value for value in values]
        try:
            return self.db.execute(query, bound).fetchall()
        except sqlite3.Error:
            if self._mend is None:
                raise
            return self._mend().select(query, *values)
