"""Fits the weights by which turns are scored, and prints them for conversations/turn_features.py.

python -m pretraining.conversations
"""

from dataclasses import dataclass
from datetime import date
from functools import partial

import numpy as np

from pretraining.conversations.chats import Chat, chats
from wikimem.engine import Engine
from wikimem.memory.conversations.parsed_query import ParsedQuery
from wikimem.memory.conversations.turn_features import CandidateTurns, TurnFeatures, turn_features
from wikimem.memory.conversations.turn_index import resolve_times, turn_index_of
from wikimem.memory.conversations.turn_ranking import ranker_odds
from wikimem.progress import silent
from wikimem.retrieve.matches import Matches
from wikimem.store.snapshot import Snapshot

RIDGE = 0.3
AGAINST = {"asks", "asking", "of_other", "small_talk"}
"""These can only count against a turn, and the others only for it: the questions are few."""

STEPS, PACE = 30, 0.5
FIRST = 5
TODAY = date(2026, 1, 1)


@dataclass(frozen=True)
class Case:
    """A question, and the places of the turns that answer it."""

    inputs: np.ndarray
    """[turns, signals]"""
    gold: list[int]


def cases(chat: Chat) -> list[Case]:
    """Describe every turn of a chat for each of its questions."""
    engine = Engine(chat.vault.resolve(), None, silent)

    def describe(index: Snapshot, question: str) -> np.ndarray:
        matches = Matches(index, engine.question(index, question, "wfm"))
        candidates = engine.models.scorer(index.header.identity).candidates(matches)
        turns = turn_index_of(index)
        parsed = ParsedQuery.of(matches.question.text, turns.names, TODAY)
        pool = CandidateTurns.of(turns, np.arange(len(turns.days)))
        spans, odds = resolve_times(parsed.times, turns.days), ranker_odds(candidates, turns, pool)
        return np.array(turn_features(matches, turns, pool, parsed, spans, odds)).T

    found = [engine.read(partial(describe, question=q), refresh=True) for q in chat.questions]
    engine.close()
    return [Case(*pair) for pair in zip(found, chat.questions.values(), strict=True)]


def fit(taught: list[Case]) -> np.ndarray:
    """Minimise the cross-entropy of a softmax over each chat's turns, by projected Newton steps."""
    signs = np.array([-1 if name in AGAINST else 1 for name in TurnFeatures._fields])
    weights = np.zeros(len(signs))
    for _ in range(STEPS):
        slope, curve = 2 * RIDGE * weights, 2 * RIDGE * np.eye(len(signs))
        for case in taught:
            scores = case.inputs @ weights
            chances = np.exp(scores - np.logaddexp.reduce(scores))
            apart = case.inputs - chances @ case.inputs
            slope -= apart[case.gold].mean(0)
            curve += apart.T * chances @ apart
        free = (weights != 0) | (signs * slope < 0)
        weights[free] -= PACE * np.linalg.solve(curve[free][:, free], slope[free])
        weights[signs * weights < 0] = 0
    return weights


def recall(case: Case, scores: np.ndarray) -> float:
    """Give the share of the evidence that is among the first turns."""
    return 100 * np.isin(case.gold, (-scores).argsort()[:FIRST]).mean()


def main() -> None:
    """Validate, then fit on all."""
    groups = [cases(chat) for chat in chats()]
    held_out, by_ranker = [], []
    for group in groups:
        weights = fit([case for other in groups if other is not group for case in other])
        held_out += (recall(case, case.inputs @ weights) for case in group)
        by_ranker += (recall(case, TurnFeatures(*case.inputs.T).ranker) for case in group)
    print(f"Evidence among the first {FIRST} turns, over {len(held_out)} questions:")
    print(f"{np.mean(held_out):.1f} with each conversation left out in turn")
    print(f"{np.mean(by_ranker):.1f} by the graph model alone")
    weights = fit([case for group in groups for case in group])
    print("WEIGHTS =", TurnFeatures(*(weights.round(1) + 0).tolist()))


if __name__ == "__main__":
    main()
