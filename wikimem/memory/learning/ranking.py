"""Brings what feedback has taught to one question: to its walk, its scores and its routes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from wikimem.engine import Engine
from wikimem.memory.learning.digest import current_digest
from wikimem.memory.learning.precedents import Precedents, precedents
from wikimem.retrieve.arrays import Ints, Scores
from wikimem.retrieve.candidates import Candidates, Guide
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.routes import MIN_LIFT, Hop
from wikimem.store.learned import Digest
from wikimem.store.snapshot import Snapshot

# A page may be needed for the ranker's reasons or for feedback's, and the two odds are added.
# Feedback's log-odds are a share of the ranker's, plus the greater of two supports. The numbers are
# rounded from logistic fits to the training questions.
_RANKER_SHARE = 0.7
_LIKE_BASE, _LIKE_GAIN = -2.0, 9.0
_EDGE_BASE, _EDGE_POWER = 1.5, 1.5

_UNSEEN = -9.0
"""The log-odds of a page outside the neighbourhood."""

_SOURCES = 8
"""The best pages, whose learned edges are followed."""

_REWARD_GAIN = 3.0
"""In log-odds: a full reward in this question's episodes, or a full weight against an edge."""

_CLEARLY = 0.5
"""In log-odds: how far a chosen page stands above all others, and a rejected one below."""


class _Standing(NamedTuple):
    odds: float
    passage: int


class _Support(NamedTuple):
    log_odds: float
    source: int | None
    """The page whose learned edge brings it, if one does."""


def learned_guide(engine: Engine, index: Snapshot) -> Guide | None:
    """Give the guide for one question, inside `Engine.read`. None if nothing has been learned."""
    digest = current_digest(engine, index)
    return _Learned(digest) if digest.select("SELECT 1 FROM lessons LIMIT 1") else None


class _Learned:
    """Pages are given by their rows: those of their first passages."""

    def __init__(self, digest: Digest) -> None:
        self._edges = cache(lambda row: dict(digest.edges(row)))
        self._precedents: Callable[[Matches], Precedents] = cache(lambda m: precedents(digest, m))

    def pull(self, matches: Matches, passages: Ints, promise: Scores) -> Scores:
        table, known = matches.index.pages, self._precedents(matches)
        pulls = np.zeros(len(table.first))
        drawn = [(row, like.likeness) for row, like in known.likes.items()]
        for source, strength in zip(_pages(matches, passages), promise.tolist(), strict=True):
            drawn += ((row, strength * weight) for row, weight in self._edges(source).items())
        for row, pull in sorted(drawn, key=lambda each: abs(each[1])):
            pulls[table.of[row]] = pull
        for row, said in known.verdicts.items():
            pulls[table.of[row]] = said.reward
        return pulls

    def rescore(self, matches: Matches, candidates: Candidates) -> Candidates:
        known, ranked = self._precedents(matches), _standings(matches, candidates)
        rejected = {row for row, said in known.verdicts.items() if said.reward < 0}
        sources = {row: ranked[row] for row in list(ranked)[:_SOURCES] if row not in rejected}
        supports = self._supports(known, sources)
        candidates = _with_pages(matches, candidates, [*supports, *known.verdicts, *known.rewards])
        before = _standings(matches, candidates, allowed_only=True)
        odds = {row: standing.odds for row, standing in before.items()}
        _lift(odds, supports, max((odds[row] for row in odds if row not in rejected), default=0))
        for row, blame in self._blames(matches, candidates, sources, before).items():
            odds[row] += _REWARD_GAIN * blame
        for row in odds.keys() & known.rewards.keys():
            odds[row] += _REWARD_GAIN * known.rewards[row]
        _obey(odds, known)
        gains = {row: odds[row] - standing.odds for row, standing in before.items()}
        shifts = np.array([gains.get(row, 0) for row in _pages(matches, candidates.passages)])
        owed = {row: supports[row].source for row in _risen(before, odds) if row in supports}
        senders = {row: ranked[s].passage for row, s in owed.items() if s is not None}
        return _rerouted(matches, candidates.shifted(shifts), senders)

    def _supports(self, known: Precedents, sources: Mapping[int, _Standing]) -> dict[int, _Support]:
        """Weigh each page by its best edge from a better page, or by the likest question."""
        edges: dict[int, list[_Support]] = {}
        for source, (odds, _) in sources.items():
            for row, weight in self._edges(source).items():
                if weight > 0 and (row not in sources or sources[row].odds < odds):
                    flow = np.log(weight) - np.logaddexp(0, -odds)
                    support = _Support(_EDGE_BASE + _EDGE_POWER * float(flow), source)
                    edges.setdefault(row, []).append(support)
        supports = {row: max(each) for row, each in edges.items()}
        chosen = [row for row, said in known.verdicts.items() if said.reward > 0]
        for row, (likeness, companions) in {
            **known.likes,
            **dict.fromkeys(chosen, (1, chosen)),
        }.items():
            if (like := _LIKE_BASE + _LIKE_GAIN * likeness) > supports.get(row, (-np.inf,))[0]:
                # The edge that counts is then the one that this question's precedent made.
                joined = [edge for edge in edges.get(row, ()) if edge.source in companions]
                supports[row] = _Support(like, max(joined).source if joined else None)
        return supports

    def _blames(
        self,
        matches: Matches,
        candidates: Candidates,
        sources: Mapping[int, _Standing],
        standings: Mapping[int, _Standing],
    ) -> dict[int, float]:
        """Find the pages that the ranker reached by an edge which has led astray before."""
        blames = {}
        for source in sources:
            for row, weight in self._edges(source).items():
                hops = weight < 0 and row in standings and candidates.route(standings[row].passage)
                if hops and _pages(matches, [hops[-1].source]) == [source]:
                    blames[row] = weight
        return blames


def _lift(odds: dict[int, float], supports: Mapping[int, _Support], best: float) -> None:
    """What other questions taught never takes the first place: they may only look alike."""
    for row in odds.keys() & supports.keys():
        learned = _RANKER_SHARE * odds[row] + supports[row].log_odds
        lifted = float(np.logaddexp(odds[row], learned))
        odds[row] = max(odds[row], min(lifted, best - 0.1 / (1 + max(lifted - best, 0))))


def _obey(odds: dict[int, float], known: Precedents) -> None:
    """Put the pages chosen for this question first, the latest on top, and the rejected last."""
    judged = {row: said for row, said in known.verdicts.items() if row in odds}
    others = [value for row, value in odds.items() if row not in judged]
    floor, bar = min([_UNSEEN, *others]) - _CLEARLY, max([0, *others])
    for row in sorted(judged, key=lambda row: (judged[row].event, odds[row])):
        if judged[row].reward > 0:
            odds[row] = bar = max(odds[row], bar + _CLEARLY)
        else:
            odds[row] = floor + min(odds[row] - floor, 0) - 1 / (2 + max(odds[row] - floor, 0))


def _risen(before: Mapping[int, _Standing], odds: Mapping[int, float]) -> list[int]:
    """List the pages that would not rank where they do without feedback, as `Routes` judges it."""
    ranked = zip(sorted(odds, key=odds.__getitem__, reverse=True), before.values(), strict=True)
    return [row for row, there in ranked if before[row].odds < min(there.odds - MIN_LIFT, 0)]


def _rerouted(matches: Matches, candidates: Candidates, senders: Mapping[int, int]) -> Candidates:
    """End the route to each of these pages with the hop from its sender, a passage."""

    def route(passage: int) -> Sequence[Hop]:
        own, [page] = candidates.route(passage), _pages(matches, [passage])
        if (sender := senders.get(page)) is None:
            return own
        start = candidates.route(sender)
        # An edge of the graph that feedback has only made heavier keeps its name.
        is_written = own and len(set(_pages(matches, [own[-1].source, sender]))) == 1
        if is_written or page in _pages(matches, [hop.source for hop in start]):
            return own
        return [*start, Hop(sender, passage)]

    return replace(candidates, route=route)


def _with_pages(matches: Matches, candidates: Candidates, rows: Sequence[int]) -> Candidates:
    """Add a passage of each of these pages that has none which could be a result."""
    there = _pages(matches, candidates.passages[matches.allowed[candidates.passages]])
    missing = matches.index.pages.of[sorted(set(rows) - set(there))].astype(np.int64)
    added = matches.best_of(missing)
    return candidates.with_odds(added, _UNSEEN + matches.hybrid[added])


def _standings(
    matches: Matches, candidates: Candidates, allowed_only: bool = False
) -> dict[int, _Standing]:
    """Give each page's best passage, the best page first."""
    order = (-candidates.odds).argsort(kind="stable")
    order = order[matches.allowed[candidates.passages[order]]] if allowed_only else order
    passages, odds = candidates.passages[order].tolist(), candidates.odds[order].tolist()
    standings: dict[int, _Standing] = {}
    for row, standing in zip(
        _pages(matches, passages), map(_Standing, odds, passages), strict=True
    ):
        standings.setdefault(row, standing)
    return standings


def _pages(matches: Matches, passages: Ints | list[int]) -> list[int]:
    rows: list[int] = matches.index.arrays.rows["page"][passages].tolist()
    return rows


def learned_stage(engine: Engine):  # Goes once `asking` calls `learned_guide`.
    """Change nothing."""
    return lambda matches, candidates: candidates
