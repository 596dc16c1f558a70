"""The digest: a SQLite database that sums up the journal's feedback, with its reader and writer.

A *case* is all the feedback on one question, or on one question in one episode. A *verdict* is the
reward that a case gives one page. The file is never changed, only replaced, so a reader needs no
lock and no right to write.
"""

import json
import sqlite3
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from wikimem.store import layout
from wikimem.store.schema import AMONG, connect

VERSION = 3
"""Raise it with any change to the tables, or to how their values are computed."""

UNIT = 1000
"""Amounts are stored in whole thousandths, so that one can be subtracted again exactly."""

TURNS = 1024
"""A verdict's `turn` is its sequence number. Each event starts at a multiple of this."""

LOST = -1
"""The row of a page that is not in the index."""

# `lessons` holds the cases, and `cues` is an inverted index of their terms. Questions, episodes and
# terms are stored as hashes. A page has an id of its own, which stays the same when it moves.
_TABLES = """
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

# These three bound the work for a question, however long the journal is.
_MAX_CASES_PER_TERM = 128
"""The newest count."""
_MAX_EPISODES = 8
"""For one question. The newest count."""
_MAX_EDGES_PER_PAGE = 16
"""Those with the most evidence count."""

_EDGES = """together, ahead, trace, reward, one.uses, other.uses, (SELECT uses FROM meta)
    FROM pages one JOIN edges ON source = one.id JOIN pages other ON other.id = target
    WHERE together + abs(reward) > 0 AND NOT is_pruned"""


Edge = tuple[int, int]
"""The ids of a source page and a target page."""


class StoredVerdict(NamedTuple):
    """The reward that a case gives one page, as a question reads it."""

    case_id: int
    row: int
    reward: float
    event: int
    """Higher for later feedback."""
    is_direct: bool
    """Whether the page was named as good or bad, and not rewarded through an episode."""


class StoredReward(NamedTuple):
    """A verdict as its table holds it: pages by id, and the reward in units."""

    reward: int
    turn: int
    route: Sequence[int]
    after: int
    """The page that the episode's previous question found, or 0."""


class TrackedPage(NamedTuple):
    """A page that feedback names, and where it was last seen."""

    id: int
    path: str
    mark: str
    row: int | None
    """Its row in the index, or `LOST`. None until it has been looked up."""


class EdgeEvidence(NamedTuple):
    """The sums from which a directed edge's weight is computed, in units."""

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
    """Reads a digest. Pages are given by their rows in the index."""

    def __init__(
        self, db: sqlite3.Connection, rebuild: Callable[[], "FeedbackDigest"] | None = None
    ) -> None:
        """`rebuild` gives a replacement, should this digest turn out to be damaged."""
        self._db, self._rebuild = db, rebuild
        weakref.finalize(self, db.close)

    @classmethod
    def open(cls, file: Path, rebuild: Callable[[], "FeedbackDigest"]) -> "FeedbackDigest":
        """Open a saved digest for reading."""
        db = connect(file, "immutable=1")
        if layout.LOCKS_OPEN_FILES:
            with closing(db) as on_disk:
                on_disk.backup(db := sqlite3.connect(":memory:", check_same_thread=False))
        return cls(db, rebuild)

    def state(self) -> Any:
        """Give what `FeedbackWriter.commit` recorded. On damage this raises, with no rebuild."""
        [(state,)] = self._db.execute("SELECT state FROM meta")
        return json.loads(state)

    def last_event_time(self) -> str:
        """Give the time of the newest event. On damage this raises, with no rebuild."""
        [(last,)] = self._db.execute("SELECT last FROM meta")
        return str(last)

    def cases_of(self, question: int) -> list[int]:
        """List the cases of one question: its direct feedback, and its latest episodes."""
        query = "SELECT id FROM lessons WHERE question = ? ORDER BY episode != 0, id DESC LIMIT ?"
        return [case_id for (case_id,) in self._select(query, question, 1 + _MAX_EPISODES)]

    def lessons_with(self, term: int) -> list[int]:
        """List the latest cases whose questions hold a term."""
        query = "SELECT lesson FROM cues WHERE term = ? ORDER BY lesson DESC LIMIT ?"
        return [case_id for (case_id,) in self._select(query, term, _MAX_CASES_PER_TERM)]

    def terms(self, case_ids: Iterable[int]) -> dict[int, list[int]]:
        """Give the terms of each case's question."""
        rows = self._select(f"SELECT id, terms FROM lessons WHERE id {AMONG}", list(case_ids))
        return {case_id: json.loads(terms) for case_id, terms in rows}

    def verdicts(self, case_ids: Sequence[int]) -> list[StoredVerdict]:
        """List the verdicts of these cases on pages that are in the index, the oldest first."""
        query = f"""SELECT lesson, row, reward * 1.0 / {UNIT}, turn / {TURNS}, episode = 0
                    FROM lessons JOIN verdicts ON lesson = lessons.id
                    JOIN pages ON pages.id = page
                    WHERE lessons.id {AMONG} AND row != {LOST} ORDER BY turn, page"""
        return list(map(StoredVerdict._make, self._select(query, list(case_ids))))

    def edges(self, row: int) -> list[tuple[int, EdgeEvidence, Uses]]:
        """List a page's learned edges, good or bad: the target's row, and the weight's inputs."""
        query = f"""SELECT other.row, {_EDGES} AND one.row = ?1 AND other.row NOT IN (?1, {LOST})
                    ORDER BY together + abs(reward) DESC, touched DESC, target LIMIT ?2"""
        found = self._select(query, row, _MAX_EDGES_PER_PAGE)
        return [(each[0], EdgeEvidence(*each[1:5]), Uses(*each[5:])) for each in found]

    def every_edge(self) -> list[tuple[str, str, str, EdgeEvidence, Uses]]:
        """List the two paths of each edge, and the time when feedback last touched it."""
        found = self._select(f"SELECT one.path, other.path, touched, {_EDGES}")
        return [(a, b, at, EdgeEvidence(*rest[:4]), Uses(*rest[4:])) for a, b, at, *rest in found]

    def is_empty(self) -> bool:
        """Tell whether nothing has been learned."""
        return not self._select("SELECT 1 FROM lessons LIMIT 1")

    def question_count(self) -> int:
        """Count the questions that have feedback."""
        return int(self._select("SELECT count(DISTINCT question) FROM lessons")[0][0])

    def _select(self, query: str, *values: object) -> list[Any]:
        """Run a query, on a rebuilt digest if this one is damaged. A list is bound for `AMONG`."""
        bound = [json.dumps(value) if isinstance(value, list) else value for value in values]
        try:
            return self._db.execute(query, bound).fetchall()
        except sqlite3.Error:
            if self._rebuild is None:
                raise
            return self._rebuild()._select(query, *values)


class FeedbackWriter:
    """Builds a digest in memory. Pages are given by their ids in the digest."""

    def __init__(self, base: FeedbackDigest | None) -> None:
        """Start from a copy of `base`, or else from empty tables."""
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._digest = FeedbackDigest(self._db)
        if base is None:
            self._db.executescript(f"{_TABLES} INSERT INTO meta VALUES ('', '', 0);")
        else:
            base._db.backup(self._db)

    def find_case(self, question: int, episode: int) -> int | None:
        """Give the id of a question's case. Outside an episode, `episode` is 0."""
        query = "SELECT id FROM lessons WHERE question = ? AND episode = ?"
        found = self._db.execute(query, (question, episode)).fetchone()
        return found[0] if found else None

    def add_case(self, question: int, episode: int, terms: Sequence[int]) -> int:
        """Add a case, index it by its question's terms, and give its id."""
        insert = "INSERT INTO lessons VALUES (NULL, ?, ?, ?)"
        case_id = self._db.execute(insert, (question, episode, json.dumps(terms))).lastrowid or 0
        postings = ((term, case_id) for term in terms)
        self._db.executemany("INSERT OR IGNORE INTO cues VALUES (?, ?)", postings)
        return case_id

    def last_turn(self) -> int:
        """Give the highest sequence number of any verdict, or 0."""
        return int(self._db.execute("SELECT coalesce(max(turn), 0) FROM verdicts").fetchone()[0])

    def verdicts(self, case_id: int) -> dict[int, StoredReward]:
        """Give the verdicts of a case, by page."""
        query = "SELECT page, reward, turn, route, after FROM verdicts WHERE lesson = ?"
        return {
            page: StoredReward(reward, turn, json.loads(route), after)
            for page, reward, turn, route, after in self._db.execute(query, (case_id,))
        }

    def add_verdicts(self, case_id: int, verdicts: Mapping[int, StoredReward]) -> None:
        """Store verdicts, by page, for a case that has none."""
        rows = (
            (case_id, page, reward, turn, json.dumps(route), after)
            for page, (reward, turn, route, after) in verdicts.items()
        )
        self._db.executemany("INSERT INTO verdicts VALUES (?, ?, ?, ?, ?, ?)", rows)

    def delete_verdicts(self, case_id: int) -> None:
        """Delete all the verdicts of a case."""
        self._db.execute("DELETE FROM verdicts WHERE lesson = ?", (case_id,))

    def page_id(self, path: str) -> int:
        """Give the id of the oldest page with this path. The page is added if there is none."""
        [(page,)] = self._db.execute("SELECT min(id) FROM pages WHERE path = ?", (path,))
        insert = "INSERT INTO pages VALUES (NULL, ?, '', NULL, 0)"
        return page or self._db.execute(insert, (path,)).lastrowid or 0

    def pages(self) -> list[TrackedPage]:
        """List all pages, the oldest first."""
        rows = self._db.execute("SELECT id, path, mark, row FROM pages ORDER BY id")
        return list(map(TrackedPage._make, rows))

    def add_uses(self, uses: Mapping[int, int]) -> None:
        """Add to how often each page has helped, in units."""
        self._db.executemany("UPDATE pages SET uses = uses + ?2 WHERE id = ?1", uses.items())

    def set_marks(self, marks: Mapping[int, str]) -> None:
        """Replace the marks of pages."""
        self._db.executemany("UPDATE pages SET mark = ?2 WHERE id = ?1", marks.items())

    def set_row(self, page: int, row: int) -> None:
        """Record a page's row in the index."""
        self._db.execute("UPDATE pages SET row = ? WHERE id = ?", (row, page))

    def move_page(self, old_path: str, old_mark: str, path: str, mark: str) -> None:
        """Record a move. The mark makes a repeat harmless, even if two pages swapped names."""
        query = "UPDATE pages SET path = ?3, mark = ?4, row = NULL WHERE path = ?1 AND mark = ?2"
        self._db.execute(query, (old_path, old_mark, path, mark))

    def add_evidence(self, sums: Mapping[Edge, Sequence[int]], touched: Mapping[Edge, str]) -> None:
        """Add to each edge's `EdgeEvidence`. One with a time in `touched` is no longer pruned."""
        query = """INSERT INTO edges VALUES (?, ?, ?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE SET
                   together = together + ?3, ahead = ahead + ?4, trace = trace + ?5,
                   reward = reward + ?6, touched = max(touched, ?7),
                   is_pruned = is_pruned AND ?7 = ''"""
        rows = ((*edge, *amounts, touched.get(edge, "")) for edge, amounts in sums.items())
        self._db.executemany(query, rows)

    def prune_edge(self, one: str, other: str) -> None:
        """Mark the edge between two paths as pruned, in both directions."""
        query = """UPDATE edges SET is_pruned = 1
                   WHERE source IN (SELECT id FROM pages WHERE path = ?)
                   AND target IN (SELECT id FROM pages WHERE path = ?)"""
        self._db.executemany(query, [(one, other), (other, one)])

    def clear(self) -> None:
        """Delete all that was learned."""
        for table in ("pages", "lessons", "cues", "verdicts", "edges"):
            self._db.execute(f"DELETE FROM {table}")

    def update_totals(self, last_event_time: str) -> None:
        """Record the time of the newest event, and the sum of all pages' uses."""
        uses = "SELECT coalesce(sum(uses), 0) FROM pages"
        query = f"UPDATE meta SET last = max(last, ?), uses = ({uses})"
        self._db.execute(query, (last_event_time,))

    def commit(self, state: object) -> FeedbackDigest:
        """Record what the digest was built from, as JSON, and give the digest."""
        self._db.execute("UPDATE meta SET state = ?", (json.dumps(state),))
        self._db.commit()
        return self._digest

    def serialize(self) -> bytes:
        """Give the contents of the digest's file."""
        return self._db.serialize()
