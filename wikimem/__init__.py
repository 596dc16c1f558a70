"""Search a folder of linked Markdown with a small graph model, and see the route to each page.

The names in `__all__` are the public API. The sub-packages are not, and may change.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wikimem.adapter.report import InternalizeReport as InternalizeReport
    from wikimem.answer.extraction import ExtractReport as ExtractReport
    from wikimem.answer.written import WrittenAnswer as WrittenAnswer
    from wikimem.errors import WikimemError as WikimemError
    from wikimem.explore.findings import Checkup as Checkup
    from wikimem.explore.links import PageLinks as PageLinks
    from wikimem.explore.reading import PageText as PageText
    from wikimem.index.changes import IndexReport as IndexReport
    from wikimem.memory.api import Memory as Memory
    from wikimem.memory.context import Context as Context
    from wikimem.memory.conversations.turns import Logged as Logged
    from wikimem.memory.experience.adding import AddedExperience as AddedExperience
    from wikimem.memory.experience.fitting import Experience as Experience
    from wikimem.memory.facts.forgetting import Forgotten as Forgotten
    from wikimem.memory.facts.listing import Fact as Fact
    from wikimem.memory.facts.remembering import Remembered as Remembered
    from wikimem.memory.learning.feedback import Feedback as Feedback
    from wikimem.memory.profile import Profile as Profile
    from wikimem.memory.upkeep.consolidation import Consolidation as Consolidation
    from wikimem.retrieve.answer import Answer as Answer
    from wikimem.retrieve.answer import Excerpt as Excerpt
    from wikimem.retrieve.answer import Result as Result
    from wikimem.retrieve.answer import Step as Step
    from wikimem.retrieve.evaluation import Evaluation as Evaluation
    from wikimem.store.overview import Graph as Graph
    from wikimem.store.overview import Status as Status
    from wikimem.train.adapt import TrainReport as TrainReport
    from wikimem.wiki import Wiki as Wiki
else:
    # Hidden from type checkers, which would otherwise accept any misspelt name.

    def __getattr__(name):
        """Import on first use, so that `wikimem --help` does not wait for NumPy."""
        from importlib import import_module

        if name not in _HOMES:
            raise AttributeError(f"module 'wikimem' has no attribute {name!r}")
        return getattr(import_module(f"wikimem.{_HOMES[name]}"), name)


_HOMES = {
    "AddedExperience": "memory.experience.adding",
    "Answer": "retrieve.answer",
    "Checkup": "explore.findings",
    "Consolidation": "memory.upkeep.consolidation",
    "Context": "memory.context",
    "Evaluation": "retrieve.evaluation",
    "Excerpt": "retrieve.answer",
    "Experience": "memory.experience.fitting",
    "ExtractReport": "answer.extraction",
    "Fact": "memory.facts.listing",
    "Feedback": "memory.learning.feedback",
    "Forgotten": "memory.facts.forgetting",
    "Graph": "store.overview",
    "IndexReport": "index.changes",
    "InternalizeReport": "adapter.report",
    "Logged": "memory.conversations.turns",
    "Memory": "memory.api",
    "PageLinks": "explore.links",
    "PageText": "explore.reading",
    "Profile": "memory.profile",
    "Remembered": "memory.facts.remembering",
    "Result": "retrieve.answer",
    "Status": "store.overview",
    "Step": "retrieve.answer",
    "TrainReport": "train.adapt",
    "Wiki": "wiki",
    "WikimemError": "errors",
    "WrittenAnswer": "answer.written",
}

__all__ = list(_HOMES)


def __dir__() -> list[str]:
    return __all__
