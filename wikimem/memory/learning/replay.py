"""Folds the journal's feedback into the digest."""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from wikimem.memory.learning import moves
from wikimem.memory.learning.credit import Said, evidence_of
from wikimem.memory.learning.events import Lesson, Move, Pruning, Reset, parsed
from wikimem.memory.learning.keys import hashed, question_key, term_keys
from wikimem.store.journal import Event
from wikimem.store.learned import TURNS, UNIT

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
            case Lesson():
                lessons.learn(happening, at)
            case Move():
                lessons.save()
                moves.apply(db, happening)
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

    def learn(self, lesson: Lesson, at: str) -> None:
        """Take back what the question taught before, and count what it teaches now."""
        number, is_chosen = self._number(lesson), lesson.episode is None
        query = "SELECT page, reward, turn, route, after FROM verdicts WHERE lesson = ?"
        before = {
            page: Said(reward, turn, json.loads(route), after)
            for page, reward, turn, route, after in self._db.execute(query, (number,))
        }
        self._marks |= {self._page(path): mark for path, mark in lesson.marks.items()}
        said = dict(before) if is_chosen else {}
        self._turn += TURNS - self._turn % TURNS
        for path, reward, route, after in lesson.verdicts:
            self._turn += 1
            pages = list(map(self._page, route)), self._page(after) if after else 0
            said[self._page(path)] = Said(round(UNIT * reward), self._turn, *pages)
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

    def _count(self, said: Mapping[int, Said], is_chosen: bool, sign: int, at: str) -> None:
        for page, verdict in said.items():
            self._uses[page] += sign * max(verdict.reward, 0)
        for source, target, evidence in evidence_of(said, is_chosen):
            sums = self._edges[source, target]
            for place, amount in enumerate(evidence):
                sums[place] += sign * amount
            if at:
                self._touched[source, target] = at

    def _number(self, lesson: Lesson) -> int:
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
