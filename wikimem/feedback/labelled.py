"""Turns the journal's feedback into questions with gold pages, for `train`."""

from collections import defaultdict

from wikimem.engine import Engine
from wikimem.feedback.digest import current_digest
from wikimem.feedback.events import QuestionFeedback, from_journal, question_key
from wikimem.retrieve.evaluation import Labelled
from wikimem.store.snapshot import Snapshot

_MAX_QUESTIONS = 4000
"""The latest count. Each costs training some 50 KB."""


def labelled_by_feedback(engine: Engine, index: Snapshot) -> list[Labelled]:
    """List the questions that some page helped with, where that page is now.

    A page that was named good or bad counts as the latest such verdict says, and any other by the
    sum of its episodes' rewards.
    """
    if not (sizes := engine.journal.sizes("feedback")):
        return []
    events = map(from_journal, engine.journal.read("feedback", {}, sizes))
    asked = [event.question for event in events if isinstance(event, QuestionFeedback)]
    latest = {question_key(question): question for question in reversed(asked)}
    digest, paths = current_digest(engine, index), {row: path for row, path, _ in index.titles()}
    found = []
    for key, question in list(latest.items())[:_MAX_QUESTIONS]:
        rewards: dict[int, float] = defaultdict(float)
        for verdict in sorted(digest.verdicts(digest.cases_of(key)), key=lambda v: v.is_direct):
            rewards[verdict.row] = verdict.reward + rewards[verdict.row] * (not verdict.is_direct)
        if gold := tuple(paths[row] for row, reward in rewards.items() if reward > 0):
            found.append(Labelled(question, gold))
    return found
