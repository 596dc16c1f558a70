"""A question from start to end: rewrite, retrieve, rescore, record.

Memory and feedback are imported only in a vault that has them, which keeps a cold `ask` fast.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.progress import log
from wikimem.results import Answer, Method, Result
from wikimem.retrieve.answerability import FOUND, answerability
from wikimem.retrieve.arrays import Mask
from wikimem.retrieve.earlier_questions import conversation
from wikimem.retrieve.exact_match import ExactMatch, exact_match, with_exact_first
from wikimem.retrieve.filters import Filters, allowed
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question, check_length
from wikimem.retrieve.rescoring import Candidates, Guide, Stage
from wikimem.retrieve.rewrite import rewritten
from wikimem.retrieve.scoring import TITLE_BONUS, ScoredPage, baseline_pages, best_pages, results
from wikimem.store.entries import has_entries
from wikimem.store.journal import question_id
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import Period
from wikimem.text.literals import is_about_an_identifier
from wikimem.vault.settings import read_settings

Rewrite = Literal["all", "spelling", "nothing"]

_RECORDED_RESULTS = 20
"""The journal keeps the routes of this many results, for feedback to refer to."""


@dataclass(frozen=True, slots=True)
class Query:
    """A question, and what it asks of the search."""

    text: str
    k: int = 5
    method: Method = "wfm"
    filters: Filters = field(default_factory=Filters)
    as_of: Period | None = None
    archived: bool = False
    rewrite: Rewrite = "all"
    episode: str | None = None
    min_score: float = 0

    def __post_init__(self) -> None:
        check_length(self.text)
        if self.k < 1 or self.method not in get_args(Method):
            raise WikimemError(f"Give a k of 1 or more, and a method out of {get_args(Method)}.")
        if not 0 <= self.min_score <= 1:
            raise WikimemError("Give a least score from 0 to 1.")


@dataclass(frozen=True, slots=True)
class _Retrieved:
    """The best pages for one wording of a question."""

    pages: Sequence[ScoredPage] = ()
    chance: float = 0
    """That the vault answers it at all."""
    exact: ExactMatch | None = None


def ask(engine: Engine, query: Query, *, refresh: bool) -> Answer:
    """Search, and record the question. With `refresh`, changed notes are indexed first."""
    answer = search(engine, query, refresh=refresh)
    record(engine, answer, query.episode)
    return answer


def search(engine: Engine, query: Query, *, refresh: bool) -> Answer:
    """Rank pages for a question, and leave no trace of it."""
    return _answer_and_chance(engine, query, refresh)[0]


def ask_together(engines: Sequence[Engine], query: Query, *, refresh: bool) -> Answer:
    """Make one ranking of several vaults. Each page is weighed by its vault's chance to answer."""
    answers = [_answer_and_chance(engine, query, refresh) for engine in engines]
    best, highest = max(answers, key=lambda pair: pair[1])
    merged = []
    for engine, (answer, chance) in zip(engines, answers, strict=True):
        record(engine, answer, query.episode)
        weight = _odds(chance) / _odds(highest) if query.method == "wfm" else 1
        merged += [
            replace(r, score=float(f"{r.score * weight:.4g}"), vault=str(engine.root))
            for r in answer.results
        ]
    merged.sort(key=lambda result: -result.score)
    kept = tuple(result for result in merged if result.score >= (query.min_score or -math.inf))
    return replace(best, results=kept[: query.k])


def _odds(chance: float) -> float:
    return (chance + 1e-6) / (1 - chance + 1e-6)


def _answer_and_chance(engine: Engine, query: Query, refresh: bool) -> tuple[Answer, float]:
    def answer(index: Snapshot) -> tuple[Answer, float]:
        guide = _feedback_guide(engine, index) if query.method == "wfm" else None
        with engine.ranking:
            text, question = _rewrite(engine, index, query, guide)
            retrieved = _retrieve(engine, index, query, question, guide)
            best = _results(engine, index, retrieved, query)
        found = bool(best) and retrieved.chance >= FOUND
        instead = None if text == query.text else text
        return Answer(question_id(query.text), query.text, best, instead, found), retrieved.chance

    return engine.read(answer, refresh)


def _rewrite(
    engine: Engine, index: Snapshot, query: Query, guide: Guide | None
) -> tuple[str, Question]:
    """Repair the spelling, and complete a follow-up. A baseline gets the question as it is."""
    encode = partial(engine.question, index, method=query.method)
    if query.method != "wfm" or query.rewrite == "nothing":
        return query.text, encode(query.text)
    view, _ = index.cached(filtered_view, engine.root, query.filters, query.as_of, query.archived)
    # Context would hide the feedback that these words have had by themselves.
    stands_alone = query.rewrite != "all" or (guide is not None and guide.knows(query.text))
    earlier = [] if stands_alone else conversation(engine.journal, query.text, query.episode)
    return rewritten(engine.encoders, view, query.text, earlier, encode)


def _retrieve(
    engine: Engine, index: Snapshot, query: Query, question: Question, guide: Guide | None
) -> _Retrieved:
    """Score pages with the graph model, rescored by memory and feedback, or with a baseline."""
    view, passing = index.cached(
        filtered_view, engine.root, query.filters, query.as_of, query.archived
    )
    if passing is not None and not passing.any():
        log.info("No page passes the filters.")
    scorer = engine.models.scorer(index.header.identity)
    k = query.k + len(engine.deleted)
    if not view.passage_count or not question.text.strip():
        return _Retrieved()
    if query.method != "wfm":
        matches = Matches(view, question, TITLE_BONUS, passing)
        pages = baseline_pages(matches, query.method, k) if question.terms else []
        return _Retrieved(pages, answerability(matches))

    matches = Matches(view, question, allowed=passing)
    exact = exact_match(matches)
    if not (question.terms or exact):
        return _Retrieved()
    now = _now(query)
    candidates = _with_dated_notes(matches, scorer.candidates(matches, guide), now)
    if len(candidates.passages):
        for stage in _memory_stages(engine, index, now, query.as_of):
            candidates = stage(matches, candidates)
    if exact is not None:
        candidates = with_exact_first(matches, candidates, exact)
    elif candidates.found is None and is_about_an_identifier(question.text):
        candidates = replace(candidates, found=False)  # One that looks alike is another.
    if guide is not None:
        candidates = guide.rescore(matches, candidates)

    chance = answerability(matches, candidates.found)
    pages = [page.scaled(min(chance / FOUND, 1)) for page in best_pages(matches, candidates, k)]
    return _Retrieved(pages, chance, exact)


def _now(query: Query) -> datetime:
    return query.as_of.end - timedelta(seconds=1) if query.as_of else datetime.now()


def filtered_view(
    index: Snapshot, root: Path, filters: Filters, as_of: Period | None, archived: bool
) -> tuple[Snapshot, Mask | None]:
    """Give the part of the index that a question sees, and the passages that pass its filters."""
    if has_entries(index):
        from wikimem.memory.visibility import visible

        index = visible(index, as_of, archived)
    return index, None if filters == Filters() else allowed(index, root, filters)


def current_view(index: Snapshot, root: Path) -> Snapshot:
    """Hide the archive."""
    return index.cached(filtered_view, root, Filters(), None, False)[0]


def _with_dated_notes(matches: Matches, candidates: Candidates, now: datetime) -> Candidates:
    if not matches.index.has_dates:
        return candidates
    from wikimem.retrieve.dated_notes import with_dated_first

    return with_dated_first(matches, candidates, now.date())


def _memory_stages(
    engine: Engine, index: Snapshot, now: datetime, as_of: Period | None
) -> list[Stage]:
    """List the stages that rescore turns and facts, in the order in which they run."""
    if not has_entries(index):
        return []
    from wikimem.memory.conversations.turn_ranking import turn_stage
    from wikimem.memory.current_truth import truth_stage
    from wikimem.memory.facts.fact_ranking import fact_stage
    from wikimem.memory.interests import interest_stage
    from wikimem.memory.retention import retention_stage

    fading = retention_stage(engine, None if as_of else now)
    stages = [turn_stage(engine, now), fact_stage(now), interest_stage(engine), fading]
    if engine.journal.sizes("verdicts"):
        from wikimem.feedback.entry_verdicts import verdict_stage

        return [*stages, truth_stage(now), verdict_stage(engine.journal)]
    return [*stages, truth_stage(now)]


def _feedback_guide(engine: Engine, index: Snapshot) -> Guide | None:
    if not engine.journal.sizes("feedback"):
        return None
    from wikimem.feedback.guide import learned_guide

    return learned_guide(engine, index)


def _results(
    engine: Engine, index: Snapshot, retrieved: _Retrieved, query: Query
) -> tuple[Result, ...]:
    """Read the text and the routes of the best k pages that are still on the disk."""
    least = query.min_score or -math.inf  # A cosine can be negative.
    pages = results(index, retrieved.pages, retrieved.exact)
    kept = (p for p in pages if p.path not in engine.deleted and p.score >= least)
    found = tuple(kept)[: query.k]
    if not _holds_memories(found):
        return found
    from wikimem.memory.current_truth import with_outdated_marked
    from wikimem.memory.visibility import with_stale_marked

    return with_outdated_marked(index, with_stale_marked(index, found), _now(query))


def record(engine: Engine, answer: Answer, episode: str | None) -> None:
    """Write a question into the journal, if the vault can be written to."""
    with suppress(OSError, WikimemError):
        if _holds_memories(answer.results):
            from wikimem.memory.retention import note_recalls

            note_recalls(engine, answer)
        if episode is not None or read_settings(engine.root).keep_questions:
            best = answer.results[:_RECORDED_RESULTS]
            routes = [[step.path for step in result.route] for result in best]
            event = {"id": answer.id, "question": answer.question, "routes": routes}
            more = {"rewritten": answer.rewritten, "episode": episode}
            event |= {name: value for name, value in more.items() if value is not None}
            engine.journal.append("asks", [event], durable=False)


def _holds_memories(found: Sequence[Result]) -> bool:
    return any(passage.id for result in found for passage in result.passages)
