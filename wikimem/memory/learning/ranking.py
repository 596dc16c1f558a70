"""Brings what feedback has taught to one question: to its walk, its scores and its routes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from wikimem.engine import Engine
from wikimem.memory.learning.digest import current_digest
from wikimem.memory.learning.precedents import Like, Precedents, precedents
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
from wikimem.store.learned import Digest
from wikimem.store.snapshot import Snapshot

# A page may be needed for the ranker's reasons or for feedback's, so the two odds are added.
# Feedback's log-odds are a share of the ranker's, plus the greater of two supports: from a like
# question, or from a learned edge. The numbers were chosen on the training questions.
_RANKER_SHARE = 0.7
_LIKE_BASE, _LIKE_GAIN = -3.0, 11.0
_EDGE_BASE, _EDGE_POWER = 0.2, 2.0

_JOINED = -3.0
"""Under a learned edge, the ranker's log-odds count as no lower: it never saw that edge."""

_SOURCES = 8
"""The best pages, whose learned edges are followed."""

_REWARD_GAIN = 3.0
"""In log-odds: a full reward in this question's episodes, or a full weight against an edge."""

_CLEARLY = 0.5
"""In log-odds: how far a chosen page stands above all others, and a rejected one below."""

_JUST = 0.1
"""In log-odds: the most by which a lifted page stops short of the first."""


class _Support(NamedTuple):
    log_odds: float
    source: int | None
    """The page whose learned edge brings it, if one does."""


def learned_guide(engine: Engine, index: Snapshot) -> Guide | None:
    """Give the guide for one question, inside `Engine.read`. None if nothing has been learned."""
    digest = current_digest(engine, index)
    return None if digest.is_empty() else _Learned(digest)


class _Learned:
    def __init__(self, digest: Digest) -> None:
        self._edges = cache(digest.edges)
        self._precedents = cache(partial(precedents, digest))

    def pull(self, matches: Matches, passages: Ints, promise: Scores) -> Scores:
        table, known = matches.index.pages, self._precedents(matches)
        drawn = [(page, like.likeness) for page, like in known.likes.items()]
        for source, strength in zip(pages_of(matches, passages), promise.tolist(), strict=True):
            drawn += ((page, strength * weight) for page, weight in self._edges(source))
        drawn.sort(key=lambda each: abs(each[1]))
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
        supports = self._supports(known, sources, ranked)
        candidates = with_pages(matches, candidates, [*supports, *known.verdicts, *known.rewards])
        before = standings(matches, candidates, allowed_only=True)
        odds = {page: standing.odds for page, standing in before.items()}
        _lift(odds, supports, max((odds[p] for p in odds if p not in rejected), default=0))
        blames = self._blames(matches, candidates, sources, before)
        for page, reward in (*blames, *known.rewards.items()):
            if page in odds:
                odds[page] += _REWARD_GAIN * reward
        _obey(odds, known)
        senders = {p: ranked[s].passage for p, (_, s) in supports.items() if s is not None}
        return rescored(matches, candidates, before, odds, senders)

    def _supports(
        self, known: Precedents, sources: list[int], ranked: Standings
    ) -> dict[int, _Support]:
        """Weigh each page by its best edge from a better page, or by the likest question."""
        edges: dict[int, list[_Support]] = defaultdict(list)
        for source in sources:
            for page, weight in self._edges(source):
                own = ranked[page].odds if page in ranked else UNSEEN
                if weight > 0 and own < ranked[source].odds:
                    edges[page].append(_Support(_by_edge(weight, ranked[source].odds, own), source))
        supports = {page: max(each) for page, each in edges.items()}
        chosen = [page for page, said in known.verdicts.items() if said.reward > 0]
        for page, like in {**known.likes, **dict.fromkeys(chosen, Like(1, chosen))}.items():
            log_odds = _LIKE_BASE + _LIKE_GAIN * like.likeness
            if page not in supports or log_odds > supports[page].log_odds:
                # The edge that counts is then one that this precedent made.
                made = [edge for edge in edges[page] if edge.source in like.companions]
                supports[page] = _Support(log_odds, max(made).source if made else None)
        return supports

    def _blames(
        self, matches: Matches, candidates: Candidates, sources: list[int], ranked: Standings
    ) -> Iterator[tuple[int, float]]:
        """Yield the pages that the ranker reached by an edge which has led astray before."""
        for source in sources:
            for page, weight in self._edges(source):
                route = (
                    candidates.route(ranked[page].passage) if weight < 0 and page in ranked else ()
                )
                if last_sender(matches, route) == source:
                    yield page, weight


def _by_edge(weight: float, source_odds: float, own_odds: float) -> float:
    """An edge carries its weight times the chance that its source is needed."""
    log_flow = float(np.log(weight) - np.logaddexp(0, -source_odds))
    return _EDGE_BASE + _EDGE_POWER * log_flow + _RANKER_SHARE * max(_JOINED - own_odds, 0)


def _lift(odds: dict[int, float], supports: Mapping[int, _Support], best: float) -> None:
    """What other questions taught never takes the first place: they may only look alike."""
    for page in odds.keys() & supports.keys():
        learned = _RANKER_SHARE * odds[page] + supports[page].log_odds
        lifted = float(np.logaddexp(odds[page], learned))
        ceiling = best - _JUST / (1 + max(lifted - best, 0))
        odds[page] = max(odds[page], min(lifted, ceiling))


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
