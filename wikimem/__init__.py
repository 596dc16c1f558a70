"""Search a folder of linked Markdown with a small graph model, and see the route to each page."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wikimem.errors import WikimemError
    from wikimem.retrieve.answer import Answer, Excerpt, Result, Step
    from wikimem.wiki import Wiki

__all__ = ["Answer", "Excerpt", "Result", "Step", "Wiki", "WikimemError"]

_HOMES = {"Wiki": "wiki", "WikimemError": "errors"}


def __getattr__(name: str) -> object:
    """Import on first use, so that `wikimem --help` does not wait for NumPy."""
    from importlib import import_module

    if name not in __all__:
        raise AttributeError(f"module 'wikimem' has no attribute {name!r}")
    return getattr(import_module(f"wikimem.{_HOMES.get(name, 'retrieve.answer')}"), name)
