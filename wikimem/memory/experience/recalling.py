"""`experience recall`: from the nearest tasks up to their insights, and down to their steps."""

from collections import Counter
from collections.abc import Sequence

from wikimem.errors import WikimemError
from wikimem.memory.change import Change
from wikimem.memory.experience.episode import Stored
from wikimem.memory.experience.fitting import Experience, Insight, Offer, fit
from wikimem.memory.experience.nearest import Task, insights_of, nearest_tasks
from wikimem.memory.experience.steps import deciding
from wikimem.memory.shelf import Shelf
from wikimem.retrieve.question import check_length
from wikimem.store.snapshot import Snapshot
from wikimem.text.words import terms

MOST_EPISODES, MOST_INSIGHTS = 5, 5

_FOR_THE_ROLE = 2
"""An insight that names the role counts this many times."""


def recall(shelf: Shelf, task: str, role: str | None, budget: int) -> Experience:
    """Gather what bears on a task. As text, it has at most `budget` characters."""
    check_length(task)
    if budget < 1 or not task.strip():
        raise WikimemError("Give a task, and a budget of 1 or more characters.")

    def gather(index: Snapshot) -> Experience:
        pages = shelf.look()
        tasks = nearest_tasks(shelf.engine, index, pages, task)
        insights = _insights(index, pages, tasks, role)
        wanted = " ".join([task, *(insight.text for insight in insights[:1])])
        offers = [Offer(each, deciding(each.attempt, wanted, role)) for each in _episodes(tasks)]
        return fit(insights, offers, budget)

    return shelf.engine.read(gather, refresh=True)


def _episodes(tasks: Sequence[Task]) -> list[Stored]:
    """Take each task's best attempt. After a near task's success comes what to avoid."""
    chosen: list[Stored] = []
    for task in tasks:
        best, *others = task.attempts
        unlike = [each for each in others if each.attempt.success != best.attempt.success]
        chosen += [best, *(unlike or others)[: bool(task.likeness)]]
    return chosen[:MOST_EPISODES]


def _insights(
    index: Snapshot, pages: Change, tasks: Sequence[Task], role: str | None
) -> list[Insight]:
    """Order insights by the nearest task behind them, then by how many episodes support them."""
    nearest: dict[Insight, int] = {}
    support: Counter[Insight] = Counter()
    role_terms = set(terms(role or ""))
    for rank, task in enumerate(tasks[:MOST_EPISODES]):
        for episode in task.attempts:
            for path, entry in insights_of(index, pages, episode):
                nearest.setdefault(insight := Insight(entry.text, path), rank)
                is_for_role = role_terms and role_terms <= set(terms(entry.text))
                # What led to a success has been put to the test.
                support[insight] += (_FOR_THE_ROLE if is_for_role else 1) * (
                    1 + episode.attempt.success
                )
    return sorted(nearest, key=lambda each: (nearest[each], -support[each]))[:MOST_INSIGHTS]
