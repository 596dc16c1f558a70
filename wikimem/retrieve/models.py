"""Which checkpoint answers for a vault."""

from pathlib import Path

from wikimem.errors import WikimemError
from wikimem.report import log
from wikimem.retrieve.search import Searcher
from wikimem.store.checkpoint import SHIPPED, Checkpoint
from wikimem.store.layout import Layout


class Models:
    """The checkpoint that the user names, else the vault's own, else the shipped one."""

    def __init__(self, layout: Layout, named: Path | None) -> None:
        self._layout, self._named = layout, named
        self._loaded: tuple[object, Path, Searcher] | None = None

    def searcher(self, encoder: str) -> Searcher:
        """Give the model for an index made by the encoder with this identity."""
        return self._load(encoder)[1]

    def path(self, encoder: str) -> Path:
        """Give the file of that model."""
        return self._load(encoder)[0]

    def _load(self, encoder: str) -> tuple[Path, Searcher]:
        """Read the file again whenever it has changed, as it does after `train`."""
        own = self._layout.checkpoint
        path = self._named or (own if own.exists() else SHIPPED)
        key = path, encoder, path.exists() and path.stat().st_mtime_ns
        if self._loaded is None or self._loaded[0] != key:
            checkpoint = Checkpoint.load(path)
            if encoder and checkpoint.states and checkpoint.states.encoder != encoder:
                clash = (
                    f"The checkpoint {path} was trained with the encoder "
                    f"{checkpoint.states.encoder}, but the index uses {encoder}."
                )
                if self._named:
                    raise WikimemError(f"{clash}\nIndex with that encoder, or train again.")
                log.warning("%s Using the shipped model until you run `wikimem train`.", clash)
                path, checkpoint = SHIPPED, Checkpoint.load(SHIPPED)
            self._loaded = key, path, Searcher(checkpoint)
        return self._loaded[1:]
