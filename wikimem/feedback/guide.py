"""Brings what feedback has taught to one question: to its walk, its scores and its routes."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from wikimem.engine import Engine
from wikimem.feedback.digest import current_digest
from wikimem.feedback.events import hashed, question_key
from wikimem.feedback.replay import weight
from wikimem.retrieve.arrays import Ints, Scores
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.rescoring import Candidates, Guide
from wikimem.retrieve.routes import MIN_LIFT, Hop
from wikimem.store.feedback_db import FeedbackDigest, StoredVerdict
from wikimem.store.snapshot import Snapshot

_NEAREST = 16
_LEAST_LIKENESS = 0.15
"""Questions that share less have only a common word or two between them."""


class Precedents(NamedTuple):
    """Pages are given by their rows in the index."""

    verdicts: Mapping[int, StoredVerdict]
    """The last word on each page, for this very question."""
    rewards: Mapping[int, float]
    """The mean of what each page earned for it in episodes."""
    likes: Mapping[int, float]
    """Up to 1: how far a page has helped with other questions, times their likeness."""


def precedents(digest: FeedbackDigest, matches: Matches) -> Precedents:
    """Look a question up."""
    own = digest.lessons_of(question_key(matches.question.text))
    alike = _alike(digest, matches, own)
    verdicts, rewards, votes = {}, defaultdict(list), defaultdict[int, float](float)
    for said in digest.judged([*own, *alike]):
        if said.lesson in alike:
            # Squares, so that one question that is much alike outvotes several that are hardly so.
            vote = alike[said.lesson] * said.reward
            votes[said.row] += vote * abs(vote)
        elif said.is_chosen:
            verdicts[said.row] = said
        else:
            rewards[said.row].append(said.reward)
    likes = {row: math.sqrt(min(vote, 1)) for row, vote in votes.items() if vote > 0}
    return Precedents(verdicts, {row: sum(r) / len(r) for row, r in rewards.items()}, likes)


def _alike(digest: FeedbackDigest, matches: Matches, own: Sequence[int]) -> dict[int, float]:
    """Find other lessons by their terms: the mean of each question's share in the other."""
    lexical = matches.lexical
    weights = dict(zip(map(hashed, lexical.terms), lexical.weights.tolist(), strict=True))
    shares: Counter[int] = Counter()
    for term, share in weights.items():
        shares.update(dict.fromkeys(digest.lessons_with(term), share))
    nearest = [lesson for lesson, _ in shares.most_common(_NEAREST) if lesson not in own]
    found = {}
    for lesson, terms in digest.terms(nearest).items():
        shared = [weights[term] for term in terms if term in weights]
        found[lesson] = math.sqrt(sum(shared) * len(shared) / len(terms))
    return {lesson: likeness for lesson, likeness in found.items() if likeness >= _LEAST_LIKENESS}


UNSEEN = -9.0
"""The log-odds of a page outside the neighbourhood."""


class Standing(NamedTuple):
    """A page's best passage, and its log-odds."""

    odds: float
    passage: int


Standings = Mapping[int, Standing]
"""By page, the best first."""


def pages_of(matches: Matches, passages: Ints | list[int]) -> list[int]:
    """Give the page of each passage."""
    rows: list[int] = matches.index.arrays.rows["page"][passages].tolist()
    return rows


def standings(matches: Matches, candidates: Candidates, *, allowed_only: bool) -> Standings:
    """Rank the pages: those that could be results, or also those that a route may only pass."""
    order = (-candidates.odds).argsort(kind="stable")
    order = order[matches.allowed[candidates.passages[order]]] if allowed_only else order
    passages, odds = candidates.passages[order].tolist(), candidates.odds[order].tolist()
    found: dict[int, Standing] = {}
    for page, value, passage in zip(pages_of(matches, passages), odds, passages, strict=True):
        found.setdefault(page, Standing(value, passage))
    return found


def with_pages(matches: Matches, candidates: Candidates, pages: Collection[int]) -> Candidates:
    """Add a passage of each of these pages that has none which could be a result."""
    there = pages_of(matches, candidates.passages[matches.allowed[candidates.passages]])
    missing = matches.index.pages.of[sorted(set(pages) - set(there))].astype(np.int64)
    added = matches.best_of(missing)
    return candidates.with_odds(added, UNSEEN + matches.hybrid[added])


def rescored(
    matches: Matches,
    candidates: Candidates,
    before: Standings,
    odds: Mapping[int, float],
    senders: Mapping[int, int],
) -> Candidates:
    """Give pages new log-odds. One that owes its rank to that shows the hop from its sender."""
    gains = {page: odds[page] - standing.odds for page, standing in before.items()}
    shifts = np.array([gains.get(page, 0) for page in pages_of(matches, candidates.passages)])
    # As for any hop: by itself the page was more likely wrong than right, and well short of this.
    ranks = zip(sorted(odds, key=odds.__getitem__, reverse=True), before.values(), strict=True)
    risen = {page for page, there in ranks if before[page].odds < min(there.odds - MIN_LIFT, 0)}

    def route(passage: int) -> Sequence[Hop]:
        own, [page] = candidates.route(passage), pages_of(matches, [passage])
        if page not in risen or page not in senders or gains[page] < MIN_LIFT:
            return own
        start = candidates.route(sender := senders[page])
        # An edge of the graph that feedback has only made heavier keeps its name.
        is_written = last_sender(matches, own) == pages_of(matches, [sender])[0]
        if is_written or page in pages_of(matches, [hop.source for hop in start]):
            return own
        return [*start, Hop(sender, passage)]

    return replace(candidates.shifted(shifts), route=route)


def last_sender(matches: Matches, route: Sequence[Hop]) -> int | None:
    """Give the page from which a route makes its last hop, if it makes any."""
    return pages_of(matches, [route[-1].source])[0] if route else None


# A page may be needed for the ranker's reasons or for feedback's, so the two odds are added.
# Feedback's log-odds are linear, with numbers that were chosen on the training questions.
_BASE, _RANKER_SHARE, _LIKE_GAIN, _EDGE_GAIN, _SENSE_GAIN = -2.3, 0.7, 11.0, 3.0, 3.0

_FAINT = -3.5
"""Lower log-odds are left out. They shuffle the tail of a ranking, and lose more than they win."""

_JOINED = -2.1
"""The log-odds that a sure edge from a sure page gives, however little its target matches."""

_REWORDED = 0.8
"""A question so much alike is the same in other words, and gives its pages as much as that edge."""

_PULLING_EDGE, _PULLING_LIKE = 0.3, 0.5
"""A page that the walk takes in pushes another out, so a weaker reason does not turn it."""

_SOURCES = 8
"""The best pages, whose learned edges are followed."""

_REWARD_GAIN = 3.0
"""In log-odds: a full reward in this question's episodes, or a full weight against an edge."""

_CLEARLY = 0.5
"""In log-odds: how far a chosen page stands above all others, and a rejected one below."""

_JUST = 0.1
"""In log-odds: the most by which a lifted page stops short of the first."""


class _Inflow(NamedTuple):
    flow: float
    """An edge's weight, times the chance that its source is needed."""
    source: int


def learned_guide(engine: Engine, index: Snapshot) -> Guide | None:
    """Give the guide for one question, inside `Engine.read`. None if nothing has been learned."""
    digest = current_digest(engine, index)
    return None if digest.is_empty() else _Learned(digest)


class _Learned:
    def __init__(self, digest: FeedbackDigest) -> None:
        self._edges = cache(lambda row: [(to, weight(e, u)) for to, e, u in digest.edges(row)])
        self._precedents = cache(partial(precedents, digest))

    def pull(self, matches: Matches, passages: Ints, promise: Scores) -> Scores:
        table, known = matches.index.pages, self._precedents(matches)
        drawn = [(page, like) for page, like in known.likes.items() if like >= _PULLING_LIKE]
        for source, strength in zip(pages_of(matches, passages), promise.tolist(), strict=True):
            drawn += ((page, strength * value) for page, value in self._edges(source))
        drawn = sorted((e for e in drawn if abs(e[1]) >= _PULLING_EDGE), key=lambda e: abs(e[1]))
        drawn += ((page, said.reward) for page, said in known.verdicts.items())
        pulls = np.zeros(len(table.first))
        for page, pull in drawn:
            pulls[table.of[page]] = pull
        return pulls

    def rescore(self, matches: Matches, candidates: Candidates) -> Candidates:
        known = self._precedents(matches)
        ranked = standings(matches, candidates, allowed_only=False)
        rejected = {page for page, said in known.verdicts.items() if said.reward < 0}
        sources = [page for page in ranked if page not in rejected][:_SOURCES]
        inflows = self._inflows(sources, ranked)
        favoured = {*inflows, *known.likes}
        candidates = with_pages(matches, candidates, [*favoured, *known.verdicts, *known.rewards])
        before = standings(matches, candidates, allowed_only=True)
        odds = {page: standing.odds for page, standing in before.items()}
        best = max((odds[page] for page in odds if page not in rejected), default=0)
        closest = matches.cosine.max()
        for page in favoured & odds.keys():
            flow = inflows[page].flow if page in inflows else 0
            sense = float(matches.cosine[before[page].passage] - closest)
            learned = _learned_odds(odds[page], known.likes.get(page, 0), flow, sense)
            odds[page] = _lifted(odds[page], learned, best)
        blames = self._blames(matches, candidates, sources, before)
        for page, reward in (*blames, *known.rewards.items()):
            if page in odds:
                odds[page] += _REWARD_GAIN * reward
        _obey(odds, known)
        senders = {
            page: ranked[source].passage
            for page, (flow, source) in inflows.items()
            if _EDGE_GAIN * math.sqrt(flow) >= MIN_LIFT
        }
        return rescored(matches, candidates, before, odds, senders)

    def _inflows(self, sources: list[int], ranked: Standings) -> dict[int, _Inflow]:
        """Give each page its strongest edge from a better page."""
        inflows: dict[int, _Inflow] = {}
        for source in sources:
            chance = math.exp(-np.logaddexp(0, -ranked[source].odds))
            for page, value in self._edges(source):
                if value > 0 and (page not in ranked or ranked[page].odds < ranked[source].odds):
                    inflow = _Inflow(value * chance, source)
                    inflows[page] = max(inflow, inflows.get(page, inflow))
        return inflows

    def _blames(
        self, matches: Matches, candidates: Candidates, sources: list[int], ranked: Standings
    ) -> Iterator[tuple[int, float]]:
        """Yield the pages that the ranker reached by an edge which has led astray before."""
        for source in sources:
            for page, value in self._edges(source):
                is_suspect = value < 0 and page in ranked
                route = candidates.route(ranked[page].passage) if is_suspect else ()
                if last_sender(matches, route) == source:
                    yield page, value


def _learned_odds(own: float, like: float, flow: float, sense: float) -> float:
    """Give feedback's log-odds. `sense` is how far the page's cosine falls short of the best."""
    surety = max(flow, like if like >= _REWORDED else 0)
    alone = _JOINED + 2 * math.log(surety) if surety else -math.inf
    gains = _LIKE_GAIN * like + _EDGE_GAIN * math.sqrt(flow) + _SENSE_GAIN * sense
    by_all = _BASE + _RANKER_SHARE * own + gains
    return max(alone, by_all if by_all > _FAINT else -math.inf)


def _lifted(own: float, learned: float, best: float) -> float:
    """What other questions taught never takes the first place: they may only look alike."""
    both = float(np.logaddexp(own, learned))
    return max(own, min(both, best - _JUST / (1 + max(both - best, 0))))


def _obey(odds: dict[int, float], known: Precedents) -> None:
    """Put the pages chosen for this question first, the latest on top, and the rejected last."""
    judged = {page: said for page, said in known.verdicts.items() if page in odds}
    others = [value for page, value in odds.items() if page not in judged]
    floor, bar = min([UNSEEN, *others]), max([0, *others])
    for page in sorted(judged, key=lambda page: (judged[page].event, odds[page])):
        if judged[page].reward > 0:
            odds[page] = bar = max(odds[page], bar + _CLEARLY)
        else:
            odds[page] = floor = floor - _CLEARLY
