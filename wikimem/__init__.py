"""Search a folder of linked Markdown with a small graph model, and see the route to each page.

The names in `__all__` are the public API. The sub-packages are not, and may change.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wikimem.errors import WikimemError
    from wikimem.index.changes import IndexReport
    from wikimem.retrieve.answer import Answer, Excerpt, Result, Step
    from wikimem.retrieve.evaluation import Evaluation
    from wikimem.store.overview import Graph, Status
    from wikimem.train.adapt import TrainReport
    from wikimem.wiki import Wiki
else:
    # Hidden from type checkers, which would otherwise accept any misspelt name.

    def __getattr__(name):
        """Import on first use, so that `wikimem --help` does not wait for NumPy."""
        from importlib import import_module

        if name not in _HOMES:
            raise AttributeError(f"module 'wikimem' has no attribute {name!r}")
        return getattr(import_module(f"wikimem.{_HOMES[name]}"), name)


_HOMES = {
    "Answer": "retrieve.answer",
    "Evaluation": "retrieve.evaluation",
    "Excerpt": "retrieve.answer",
    "Graph": "store.overview",
    "IndexReport": "index.changes",
    "Result": "retrieve.answer",
    "Status": "store.overview",
    "Step": "retrieve.answer",
    "TrainReport": "train.adapt",
    "Wiki": "wiki",
    "WikimemError": "errors",
}

__all__ = [
    "Answer",
    "Evaluation",
    "Excerpt",
    "Graph",
    "IndexReport",
    "Result",
    "Status",
    "Step",
    "TrainReport",
    "Wiki",
    "WikimemError",
]


def __dir__() -> list[str]:
    return __all__
