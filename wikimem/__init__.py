"""Search a folder of linked Markdown with a small graph model, and see the route to each page.

The names in `__all__` are the public API. The modules and sub-packages are not, and may change.
"""

# ruff: noqa: F403, F405
from typing import TYPE_CHECKING

__all__ = [
    "AddedExperience",
    "Answer",
    "Checkup",
    "Consolidation",
    "Context",
    "Evaluation",
    "Excerpt",
    "Experience",
    "ExtractReport",
    "Fact",
    "Feedback",
    "Forgotten",
    "Graph",
    "Imported",
    "IndexReport",
    "InternalizeReport",
    "Listing",
    "Logged",
    "Memory",
    "Opened",
    "PageChange",
    "PageLinks",
    "PageList",
    "PageText",
    "Pages",
    "Profile",
    "Remembered",
    "Result",
    "Status",
    "Step",
    "TrainReport",
    "Wiki",
    "WikimemError",
    "WrittenAnswer",
]

if TYPE_CHECKING:
    from wikimem.errors import *
    from wikimem.reports import *
    from wikimem.results import *
    from wikimem.wiki import *
else:
    # Hidden from type checkers, which would otherwise accept any misspelt name.

    def __getattr__(name):
        """Import on first use, so that `wikimem --help` does not wait for NumPy."""
        from importlib import import_module

        for home in ("errors", "results", "reports", "wiki") if name in __all__ else ():
            if hasattr(module := import_module(f"wikimem.{home}"), name):
                return getattr(module, name)
        raise AttributeError(f"module 'wikimem' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
