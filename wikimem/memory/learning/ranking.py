"""Brings what feedback has taught to one question: to its walk, its scores and its routes."""

import math
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from wikimem.engine import Engine
from wikimem.memory.learning.credit import weight
from wikimem.memory.learning.digest import current_digest
from wikimem.memory.learning.precedents import Precedents, precedents
from wikimem.memory.learning.standings import (
    UNSEEN,
    Standings,
    last_sender,
    pages_of,
    rescored,
    standings,
    with_pages,
)
from wikimem.retrieve.arrays import Ints, Scores
from wikimem.retrieve.candidates import Candidates, Guide
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.routes import MIN_LIFT
from wikimem.store.learned import Digest
from wikimem.store.snapshot import Snapshot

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
    def __init__(self, digest: Digest) -> None:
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
