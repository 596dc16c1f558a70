"""Applies feedback to one question: steers the graph walk, rescores pages and extends routes."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from wikimem.engine import Engine
from wikimem.feedback.digest import current_digest
from wikimem.feedback.edge_weights import weight
from wikimem.feedback.events import question_key, text_key
from wikimem.retrieve.arrays import Ints, Scores
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.rescoring import Candidates, Guide
from wikimem.retrieve.routes import MIN_LIFT, Hop
from wikimem.store.feedback_db import FeedbackDigest, StoredVerdict
from wikimem.store.snapshot import Snapshot

_NEAREST = 16
"""The number of earlier cases that are compared with a question."""

_MIN_SIMILARITY = 0.15
"""Questions that are less similar share only a common word or two."""

_UNSEEN_ODDS = -9.0
"""The log-odds of a page that the ranker did not score."""

# A page may be needed for the ranker's reasons or for feedback's, so the two odds are added.
# Feedback's log-odds are linear, with these five numbers, chosen on the training questions.
_BIAS = -2.3
_RANKER_SHARE = 0.7
"""Times the ranker's own log-odds."""
_VOTE_GAIN = 11.0
"""Times the vote of similar questions."""
_EDGE_GAIN = 3.0
"""Times the root of the flow along the strongest learned edge."""
_COSINE_GAIN = 3.0
"""Times the page's cosine minus the best cosine."""

_MIN_ODDS = -3.5
"""Lower log-odds are left out. They shuffle the tail of a ranking, and lose more than they win."""

_SURE_EDGE_ODDS = -2.1
"""The log-odds that a sure edge from a sure page gives, however little its target matches."""

_PARAPHRASE_VOTE = 0.8
"""A vote this high comes from a paraphrase, which gives its pages as much as that edge does."""

_MIN_PULL = 0.3
"""Each page that the walk takes in pushes another out, so a weaker pull does not steer it."""

_MIN_PULLING_VOTE = 0.5
"""The same, for the vote of similar questions."""

_SOURCES = 8
"""The number of top pages whose learned edges are followed."""

_REWARD_GAIN = 3.0
"""In log-odds: a full reward in this question's episodes, or a full weight against an edge."""

_VERDICT_MARGIN = 0.5
"""In log-odds: how far a chosen page stands above all others, and a rejected one below."""

_FIRST_PLACE_MARGIN = 0.1
"""In log-odds: the most by which a boosted page stops short of the first."""


class _PastFeedback(NamedTuple):
    """The feedback that bears on one question. Pages are given by their rows in the index."""

    verdicts: Mapping[int, StoredVerdict]
    """The latest direct verdict on each page, for this very question."""
    rewards: Mapping[int, float]
    """The mean reward of each page, over this question's episodes."""
    votes: Mapping[int, float]
    """Up to 1: how far a page has helped with other questions, weighted by their similarity."""


class _PageScore(NamedTuple):
    """A page's best passage, and its log-odds."""

    odds: float
    passage: int


_PageScores = Mapping[int, _PageScore]
"""By page, the best first."""


class _Inflow(NamedTuple):
    """A learned edge into a page."""

    flow: float
    """An edge's weight, times the chance that its source is needed."""
    source: int


def learned_guide(engine: Engine, index: Snapshot) -> Guide | None:
    """Give the guide for one question, inside `Engine.read`. None if nothing has been learned."""
    digest = current_digest(engine, index)
    return None if digest.is_empty() else _FeedbackGuide(digest)


class _FeedbackGuide:
    """The `Guide` that feedback gives to retrieval. It caches its look-ups for one question."""

    def __init__(self, digest: FeedbackDigest) -> None:
        self._digest = digest
        self._edges = cache(lambda row: [(to, weight(e, u)) for to, e, u in digest.edges(row)])
        self._past_feedback = cache(partial(_look_up, digest))

    def knows(self, question: str) -> bool:
        """Tell whether a question has had feedback."""
        return bool(self._digest.cases_of(question_key(question)))

    def pull(self, matches: Matches, passages: Ints, promise: Scores) -> Scores:
        """Say how strongly feedback draws the walk to each page, or away from it."""
        table, past = matches.index.pages, self._past_feedback(matches)
        pulled = [(page, vote) for page, vote in past.votes.items() if vote >= _MIN_PULLING_VOTE]
        for source, strength in zip(_pages_of(matches, passages), promise.tolist(), strict=True):
            pulled += ((page, strength * value) for page, value in self._edges(source))
        pulled = sorted((e for e in pulled if abs(e[1]) >= _MIN_PULL), key=lambda e: abs(e[1]))
        pulled += ((page, verdict.reward) for page, verdict in past.verdicts.items())
        pulls = np.zeros(len(table.first))
        for page, pull in pulled:
            pulls[table.of[page]] = pull
        return pulls

    def rescore(self, matches: Matches, candidates: Candidates) -> Candidates:
        """Apply learned edges and similar questions, then rewards, and last direct verdicts."""
        past = self._past_feedback(matches)
        ranked = _page_scores(matches, candidates, allowed_only=False)
        rejected = {page for page, verdict in past.verdicts.items() if verdict.reward < 0}
        sources = [page for page in ranked if page not in rejected][:_SOURCES]
        inflows = self._inflows(sources, ranked)
        favoured = {*inflows, *past.votes}
        candidates = _with_pages(matches, candidates, [*favoured, *past.verdicts, *past.rewards])
        before = _page_scores(matches, candidates, allowed_only=True)
        odds = {page: score.odds for page, score in before.items()}
        best = max((odds[page] for page in odds if page not in rejected), default=0)
        closest = matches.cosine.max()
        for page in favoured & odds.keys():
            flow = inflows[page].flow if page in inflows else 0
            cosine_gap = float(matches.cosine[before[page].passage] - closest)
            learned = _learned_odds(odds[page], past.votes.get(page, 0), flow, cosine_gap)
            odds[page] = _combined_odds(odds[page], learned, best)
        penalties = self._penalties(matches, candidates, sources, before)
        for page, reward in (*penalties, *past.rewards.items()):
            if page in odds:
                odds[page] += _REWARD_GAIN * reward
        _apply_verdicts(odds, past)
        hop_sources = {
            page: ranked[source].passage
            for page, (flow, source) in inflows.items()
            if _EDGE_GAIN * math.sqrt(flow) >= MIN_LIFT
        }
        candidates = _with_page_odds(matches, candidates, before, odds, hop_sources)
        approved = past.votes.keys() | (past.verdicts.keys() - rejected)
        is_approved = bool(odds) and max(odds, key=odds.__getitem__) in approved
        return replace(candidates, found=True) if is_approved else candidates

    def _inflows(self, sources: list[int], ranked: _PageScores) -> dict[int, _Inflow]:
        """Give each page its strongest edge from a better page."""
        inflows: dict[int, _Inflow] = {}
        for source in sources:
            chance = math.exp(-np.logaddexp(0, -ranked[source].odds))
            for page, value in self._edges(source):
                if value > 0 and (page not in ranked or ranked[page].odds < ranked[source].odds):
                    inflow = _Inflow(value * chance, source)
                    inflows[page] = max(inflow, inflows.get(page, inflow))
        return inflows

    def _penalties(
        self, matches: Matches, candidates: Candidates, sources: list[int], ranked: _PageScores
    ) -> Iterator[tuple[int, float]]:
        """Yield each page that the ranker reached by a negative edge, with the edge's weight."""
        for source in sources:
            for page, value in self._edges(source):
                is_suspect = value < 0 and page in ranked
                route = candidates.route(ranked[page].passage) if is_suspect else ()
                if _last_hop_source(matches, route) == source:
                    yield page, value


def _look_up(digest: FeedbackDigest, matches: Matches) -> _PastFeedback:
    """Gather the feedback on a question, and on similar ones."""
    own = digest.cases_of(question_key(matches.question.text))
    similar = _similar_cases(digest, matches, own)
    verdicts, rewards, squares = {}, defaultdict(list), defaultdict[int, float](float)
    for verdict in digest.verdicts([*own, *similar]):
        if verdict.case_id in similar:
            # Squares, so that one very similar question outvotes several barely similar ones.
            vote = similar[verdict.case_id] * verdict.reward
            squares[verdict.row] += vote * abs(vote)
        elif verdict.is_direct:
            verdicts[verdict.row] = verdict
        else:
            rewards[verdict.row].append(verdict.reward)
    votes = {row: math.sqrt(min(vote, 1)) for row, vote in squares.items() if vote > 0}
    return _PastFeedback(verdicts, {row: sum(r) / len(r) for row, r in rewards.items()}, votes)


def _similar_cases(
    digest: FeedbackDigest, matches: Matches, own: Sequence[int]
) -> dict[int, float]:
    """Give the similarity of other cases: the geometric mean of the two shares of common terms."""
    lexical = matches.lexical
    weights = dict(zip(map(text_key, lexical.terms), lexical.weights.tolist(), strict=True))
    shares: Counter[int] = Counter()
    for term, share in weights.items():
        shares.update(dict.fromkeys(digest.lessons_with(term), share))
    nearest = [case_id for case_id, _ in shares.most_common(_NEAREST) if case_id not in own]
    found = {}
    for case_id, terms in digest.terms(nearest).items():
        shared = [weights[term] for term in terms if term in weights]
        found[case_id] = math.sqrt(sum(shared) * len(shared) / len(terms))
    return {case_id: value for case_id, value in found.items() if value >= _MIN_SIMILARITY}


def _page_scores(matches: Matches, candidates: Candidates, *, allowed_only: bool) -> _PageScores:
    """Rank the pages: those that could be results, or also those that a route may only pass."""
    order = (-candidates.odds).argsort(kind="stable")
    order = order[matches.allowed[candidates.passages[order]]] if allowed_only else order
    passages, odds = candidates.passages[order].tolist(), candidates.odds[order].tolist()
    found: dict[int, _PageScore] = {}
    for page, value, passage in zip(_pages_of(matches, passages), odds, passages, strict=True):
        found.setdefault(page, _PageScore(value, passage))
    return found


def _with_pages(matches: Matches, candidates: Candidates, pages: Collection[int]) -> Candidates:
    """Add the best passage of each of these pages that has no allowed candidate yet."""
    there = _pages_of(matches, candidates.passages[matches.allowed[candidates.passages]])
    missing = matches.index.pages.of[sorted(set(pages) - set(there))].astype(np.int64)
    added = matches.best_of(missing)
    return candidates.with_odds(added, _UNSEEN_ODDS + matches.hybrid[added])


def _learned_odds(own: float, vote: float, flow: float, cosine_gap: float) -> float:
    """Give feedback's log-odds for a page, from the ranker's `own` and the three signals."""
    confidence = max(flow, vote if vote >= _PARAPHRASE_VOTE else 0)
    alone = _SURE_EDGE_ODDS + 2 * math.log(confidence) if confidence else -math.inf
    gains = _VOTE_GAIN * vote + _EDGE_GAIN * math.sqrt(flow) + _COSINE_GAIN * cosine_gap
    by_all = _BIAS + _RANKER_SHARE * own + gains
    return max(alone, by_all if by_all > _MIN_ODDS else -math.inf)


def _combined_odds(own: float, learned: float, best: float) -> float:
    """Add feedback's odds to the ranker's, short of first place: questions may only look alike."""
    both = float(np.logaddexp(own, learned))
    return max(own, min(both, best - _FIRST_PLACE_MARGIN / (1 + max(both - best, 0))))


def _apply_verdicts(odds: dict[int, float], past: _PastFeedback) -> None:
    """Put the pages chosen for this question first, the latest on top, and the rejected last."""
    verdicts = {page: verdict for page, verdict in past.verdicts.items() if page in odds}
    others = [value for page, value in odds.items() if page not in verdicts]
    floor, bar = min([_UNSEEN_ODDS, *others]), max([0, *others])
    for page in sorted(verdicts, key=lambda page: (verdicts[page].event, odds[page])):
        if verdicts[page].reward > 0:
            odds[page] = bar = max(odds[page], bar + _VERDICT_MARGIN)
        else:
            odds[page] = floor = floor - _VERDICT_MARGIN


def _with_page_odds(
    matches: Matches,
    candidates: Candidates,
    before: _PageScores,
    odds: Mapping[int, float],
    hop_sources: Mapping[int, int],
) -> Candidates:
    """Give pages new log-odds. A page that a learned edge lifted shows that hop in its route."""
    gains = {page: odds[page] - score.odds for page, score in before.items()}
    shifts = np.array([gains.get(page, 0) for page in _pages_of(matches, candidates.passages)])
    # The test for any hop: unaided, the page was more likely wrong than right, and well short of
    # the log-odds that its new rank took.
    ranks = zip(sorted(odds, key=odds.__getitem__, reverse=True), before.values(), strict=True)
    risen = {page for page, there in ranks if before[page].odds < min(there.odds - MIN_LIFT, 0)}

    def route(passage: int) -> Sequence[Hop]:
        own, [page] = candidates.route(passage), _pages_of(matches, [passage])
        if page not in risen or page not in hop_sources or gains[page] < MIN_LIFT:
            return own
        start = candidates.route(source := hop_sources[page])
        # Where feedback only strengthened an edge of the graph, the route still shows that edge.
        is_written = _last_hop_source(matches, own) == _pages_of(matches, [source])[0]
        if is_written or page in _pages_of(matches, [hop.source for hop in start]):
            return own
        return [*start, Hop(source, passage)]

    return replace(candidates.shifted(shifts), route=route)


def _last_hop_source(matches: Matches, route: Sequence[Hop]) -> int | None:
    """Give the page from which a route makes its last hop, if it makes any."""
    return _pages_of(matches, [route[-1].source])[0] if route else None


def _pages_of(matches: Matches, passages: Ints | list[int]) -> list[int]:
    """Give the page of each passage."""
    rows: list[int] = matches.index.arrays.rows["page"][passages].tolist()
    return rows
