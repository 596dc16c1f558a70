"""The part of the Python API that writes. Each method does what its command does."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING

from wikimem.engine import Engine
from wikimem.memory.shelf import Shelf
from wikimem.retrieve.filters import Several, each
from wikimem.text.dates import When

if TYPE_CHECKING:
    from wikimem.memory.context import Context
    from wikimem.memory.conversations.turns import Logged
    from wikimem.memory.experience.adding import AddedExperience
    from wikimem.memory.experience.fitting import Experience
    from wikimem.memory.facts.forgetting import Forgotten
    from wikimem.memory.facts.listing import Fact
    from wikimem.memory.facts.remembering import Remembered, Rememberer
    from wikimem.memory.learning.feedback import Feedback
    from wikimem.memory.profile import Profile
    from wikimem.memory.upkeep.consolidation import Consolidation


class Memory:
    """What an agent keeps in a vault. Get it as `Wiki.memory`.

    When a method returns, what it wrote is on the disk.
    """

    def __init__(self, engine: Engine) -> None:
        self._engine, self._shelf = engine, Shelf(engine)

    def remember(
        self,
        text: str,
        *,
        about: str | None = None,
        date: When | None = None,
        force: bool = False,
        pin: bool = False,
    ) -> "Remembered":
        """Store a fact, replace the one that it changes, or skip it if it is known."""
        return self._rememberer.remember(text, about=about, date=date, force=force, pin=pin)

    def log(self, text: str, *, speaker: str, date: When | None = None) -> "Logged":
        """Append a turn of a conversation."""
        from wikimem.memory.conversations.turns import log_turn

        return log_turn(self._shelf, text, speaker, date)

    def batch(self) -> AbstractContextManager[None]:
        """Make many writes faster: inside this block, they are indexed only at its end."""
        return self._shelf.batch()

    def memories(self, *, about: str | None = None, archived: bool = False) -> tuple["Fact", ...]:
        """List the current facts and, with `archived`, the others too."""
        from wikimem.memory.facts.listing import facts

        return facts(self._shelf, about, archived)

    def forget(self, memory_id: str, *, purge: bool = False) -> "Forgotten":
        """Move a memory to the archive or, with `purge`, erase it for good."""
        from wikimem.memory.facts.forgetting import forget

        return forget(self._shelf, memory_id, purge)

    def restore(self, memory_id: str) -> "Fact":
        """Bring a memory back from the archive."""
        from wikimem.memory.facts.forgetting import restore

        return restore(self._shelf, memory_id)

    def consolidate(self, *, dry_run: bool = False, now: When | None = None) -> "Consolidation":
        """Draw facts from turns, sum up, merge, promote and fade. A second run changes nothing."""
        from wikimem.memory.upkeep.consolidation import consolidate

        return consolidate(self._shelf, self._rememberer, dry_run, now)

    def profile(self) -> "Profile":
        """Say what is known of the user."""
        from wikimem.memory.profile import profile

        return profile(self._shelf)

    def context(self, question: str, *, budget: int = 4000) -> "Context":
        """Gather what bears on a question into a block of at most `budget` characters."""
        from wikimem.memory.context import context

        return context(self._shelf, question, budget)

    def feedback(
        self,
        ask_id: str | None = None,
        *,
        question: str | None = None,
        good: Several = (),
        bad: Several = (),
    ) -> "Feedback":
        """Say which pages helped with an `Answer.id`, or with a `question`, and which did not."""
        from wikimem.memory.learning.feedback import judge

        return judge(self._shelf, ask_id, question, each(good), each(bad))

    def reward(self, episode: str, reward: float) -> "Feedback":
        """Reward every question that was asked in an episode, from -1 to 1."""
        from wikimem.memory.learning.feedback import reward_episode

        return reward_episode(self._shelf, episode, reward)

    def reset_feedback(self) -> "Feedback":
        """Drop all that feedback has taught."""
        from wikimem.memory.learning.feedback import reset

        return reset(self._shelf)

    def add_experience(
        self,
        task: str,
        *,
        success: bool,
        steps: Sequence[Mapping[str, object]],
        insights: Sequence[str] = (),
    ) -> "AddedExperience":
        """Keep an attempt at a task. A step has a `role`, a `text` and perhaps `after`."""
        from wikimem.memory.experience.adding import add

        return add(self._shelf, task, success, steps, insights)

    def recall_experience(
        self, task: str, *, role: str | None = None, budget: int = 4000
    ) -> "Experience":
        """Give the insights and deciding steps of like tasks, in at most `budget` characters."""
        from wikimem.memory.experience.recalling import recall

        return recall(self._shelf, task, role, budget)

    @cached_property
    def _rememberer(self) -> "Rememberer":
        from wikimem.memory.facts.remembering import Rememberer

        return Rememberer(self._shelf)
