"""Fits the weights by which turns are scored, and prints them for conversations/signals.py.

python -m pretraining.conversations
"""

from dataclasses import dataclass
from datetime import date

import numpy as np

from pretraining.conversations.chats import Chat, chats
from wikimem.engine import Engine, Query
from wikimem.memory.conversations.cues import Cues
from wikimem.memory.conversations.pool import Pool
from wikimem.memory.conversations.ranking import ranker_odds
from wikimem.memory.conversations.signals import Signals, signals
from wikimem.memory.conversations.talk import talk_of
from wikimem.memory.conversations.timing import meant
from wikimem.report import silent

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
    engine, found = Engine(chat.vault.resolve(), None, silent), []

    def note(matches, candidates):
        talk = talk_of(matches.index)
        cues = Cues.of(matches.question.text, talk.names, TODAY)
        pool, spans = Pool.of(talk, np.arange(len(talk.days))), meant(cues.times, talk.days)
        odds = ranker_odds(candidates, talk, pool)
        found.append(np.array(signals(matches, talk, pool, cues, spans, odds)).T)
        return candidates

    for query in map(Query, chat.questions):
        engine.read(lambda index, query=query: engine.search(index, query, [note]), refresh=True)
    engine.close()
    return [Case(*pair) for pair in zip(found, chat.questions.values(), strict=True)]


def fit(taught: list[Case]) -> np.ndarray:
    """Minimise the cross-entropy of a softmax over each chat's turns, by projected Newton steps."""
    signs = np.array([-1 if name in AGAINST else 1 for name in Signals._fields])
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
        by_ranker += (recall(case, Signals(*case.inputs.T).ranker) for case in group)
    print(f"Evidence among the first {FIRST} turns, over {len(held_out)} questions:")
    print(f"{np.mean(held_out):.1f} with each conversation left out in turn")
    print(f"{np.mean(by_ranker):.1f} by the graph model alone")
    weights = fit([case for group in groups for case in group])
    print("WEIGHTS =", Signals(*(weights.round(1) + 0).tolist()))


if __name__ == "__main__":
    main()
