"""Replays the journal's feedback into the digest, and follows pages that have moved."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from wikimem.feedback.edge_weights import evidence_of
from wikimem.feedback.events import (
    Move,
    Pruning,
    QuestionFeedback,
    Reset,
    from_journal,
    question_key,
    term_keys,
    text_key,
)
from wikimem.feedback.page_identity import MIN_SIMILARITY, PageIdentifier
from wikimem.store.feedback_db import LOST, TURNS, UNIT, Edge, FeedbackWriter, StoredReward
from wikimem.store.journal import Event
from wikimem.store.page_queries import rows_by_path
from wikimem.store.snapshot import Snapshot

_RENEW_MARK_BELOW = 0.8
"""A page that is less similar to its mark gets a new one, while it can still be recognised."""


def replay(writer: FeedbackWriter, events: Iterable[Event]) -> None:
    """Apply events, the oldest first. In one go or in several, they give the same digest."""
    batch, last = _FeedbackBatch(writer), ""
    for line in events:
        last = max(last, at := line["at"].encode(errors="replace").decode())
        match event := from_journal(line):
            case QuestionFeedback():
                batch.add(event, at)
            case Move():
                batch.flush()
                writer.move_page(*event)
            case Pruning():
                batch.flush()
                writer.prune_edge(*event)
            case Reset():
                writer.clear()
                batch = _FeedbackBatch(writer)
    batch.flush()
    writer.update_totals(last)


def locate_pages(writer: FeedbackWriter, index: Snapshot, since: int) -> list[Move]:
    """Give each page of the digest its row in the index, and list the moves that this finds.

    The index's rows before `since` were there at the last call, so pages still on them are skipped.
    """
    known = writer.pages()
    rows = rows_by_path(index, (page.path for page in known))
    changed = [page for page in known if not since or rows.get(page.path, "") != page.row]
    identifier, moves = PageIdentifier(index), []
    similarity = {
        page: identifier.similarity(mark, path) if path in rows else 0
        for page, path, mark, _ in changed
    }
    # A path that still holds its own page is not where another page went, unless feedback first
    # named it after the move. Then its id is the higher one.
    owners = {page.path: page.id for page in known if similarity.get(page.id, 1) >= MIN_SIMILARITY}
    for page, path, mark, _ in changed:
        current: str | None = path if path in rows else None
        if similarity[page] < MIN_SIMILARITY:
            found = identifier.find(path, mark, since)
            current = found if found and owners.get(found, page) >= page else current
        if current and (current != path or similarity[page] < _RENEW_MARK_BELOW):
            moves.append(move := Move(path, mark, current, identifier.mark(current)))
            writer.move_page(*move)
        writer.set_row(page, index.page_ids([current])[0] if current else LOST)
    return moves


class _FeedbackBatch:
    """Writes verdicts at once, and sums what they add to pages and edges until `flush`."""

    def __init__(self, writer: FeedbackWriter) -> None:
        self._writer = writer
        self._turn = writer.last_turn()
        self._ids: dict[str, int] = {}
        self._marks: dict[int, str] = {}
        self._uses: Counter[int] = Counter()
        self._edges: dict[Edge, list[int]] = defaultdict(lambda: [0] * 4)
        self._touched: dict[Edge, str] = {}

    def add(self, feedback: QuestionFeedback, at: str) -> None:
        """Subtract the evidence of the case's old verdicts, and add that of its new ones."""
        (case_id, before), is_direct = self._case(feedback), feedback.episode is None
        self._marks |= {self._page_id(path): mark for path, mark in feedback.marks.items()}
        verdicts = dict(before) if is_direct else {}
        self._turn += TURNS - self._turn % TURNS
        for path, reward, route, after in feedback.verdicts:
            self._turn += 1
            pages = list(map(self._page_id, route)), self._page_id(after) if after else 0
            verdicts[self._page_id(path)] = StoredReward(round(UNIT * reward), self._turn, *pages)
        if before:
            self._count(before, is_direct, -1, "")
            self._writer.delete_verdicts(case_id)
        self._count(verdicts, is_direct, 1, at)
        self._writer.add_verdicts(case_id, verdicts)

    def flush(self) -> None:
        """Write the sums."""
        self._writer.add_evidence(self._edges, self._touched)
        self._writer.add_uses(self._uses)
        self._writer.set_marks(self._marks)
        for sums in (self._ids, self._marks, self._uses, self._edges, self._touched):
            sums.clear()

    def _case(self, feedback: QuestionFeedback) -> tuple[int, dict[int, StoredReward]]:
        """Find or add the case that feedback belongs to. Give its id and its verdicts so far."""
        question = question_key(feedback.question)
        episode = 0 if feedback.episode is None else text_key(feedback.episode)
        if (case_id := self._writer.find_case(question, episode)) is None:
            return self._writer.add_case(question, episode, term_keys(feedback.question)), {}
        return case_id, self._writer.verdicts(case_id)

    def _page_id(self, path: str) -> int:
        if path not in self._ids:
            self._ids[path] = self._writer.page_id(path)
        return self._ids[path]

    def _count(
        self, verdicts: Mapping[int, StoredReward], is_direct: bool, sign: int, at: str
    ) -> None:
        """Add verdicts to the sums, or subtract them if `sign` is -1."""
        for page, verdict in verdicts.items():
            self._uses[page] += sign * max(verdict.reward, 0)
        for source, target, evidence in evidence_of(verdicts, is_direct):
            sums = self._edges[source, target]
            for column, amount in enumerate(evidence):
                sums[column] += sign * amount
            if at:
                self._touched[source, target] = at
