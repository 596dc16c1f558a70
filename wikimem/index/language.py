"""Which built-in encoder suits a vault whose owner named none."""

from collections.abc import Iterable
from pathlib import Path

from wikimem.encoder.catalog import ENGLISH, MULTILINGUAL
from wikimem.report import log
from wikimem.store.snapshot import Snapshot
from wikimem.text.language import foreign_share
from wikimem.vault.discovery import Scan
from wikimem.vault.note import read_page
from wikimem.vault.page import Page

FOREIGN_SHARE = 0.05
"""The English encoder is useless on other languages, so a little of them tips the choice."""

SAMPLE = 150
"""Pages read to judge the language."""


def by_language(root: Path, scan: Scan) -> str:
    """Pick the encoder for a new index."""
    pages = (read_page(root, path, scan.dialect) for path in _sample(scan.stamps))
    share = foreign_share(
        p.plain for page in pages if isinstance(page, Page) for p in page.passages
    )
    if share <= FOREIGN_SHARE:
        return ENGLISH
    log.info("About %.0f%% of the text is not English: using %s.", 100 * share, MULTILINGUAL)
    return MULTILINGUAL


def has_outgrown_english(index: Snapshot) -> bool:
    """Tell whether an English index would now be made multilingual.

    The change goes one way only, or a vault near the line would be embedded again and again.
    """
    if index.header.encoder != ENGLISH:
        return False
    return foreign_share(index.plain_texts(_sample(index.stamps))) > FOREIGN_SHARE


def _sample(paths: Iterable[str]) -> list[str]:
    ordered = sorted(paths)
    return ordered[:: len(ordered) // SAMPLE + 1]
