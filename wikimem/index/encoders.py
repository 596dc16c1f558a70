"""Which encoder a vault is indexed with."""

from collections.abc import Iterator
from pathlib import Path

from wikimem.encoder.catalog import ENGLISH, MULTILINGUAL, EncoderUnavailableError, load_encoder
from wikimem.encoder.encoding import Encoder, Encoding
from wikimem.report import log
from wikimem.store.schema import Header
from wikimem.vault.discovery import Scan
from wikimem.vault.page import Page

FOREIGN_SHARE = 0.05
"""The English encoder is useless on other languages, so a little of them tips the choice."""

_SAMPLE = 150
"""Pages read to judge the language."""


class Encoders:
    """Loads an encoder when first needed and keeps it. If it cannot, it says so once."""

    def __init__(self) -> None:
        self._loaded: dict[str, Encoder] = {}
        self._reported: set[str] = set()

    def get(self, name: str, *, fetch: bool = False) -> Encoder | None:
        """Give the encoder, or None if it is out of reach."""
        try:
            return self.require(name, fetch=fetch)
        except EncoderUnavailableError as error:
            self._report(name, error)
            return None

    def require(self, name: str, *, fetch: bool) -> Encoder:
        """Give the encoder, or fail."""
        if name not in self._loaded:
            self._loaded = {name: load_encoder(name, fetch=fetch)}
        return self._loaded[name]

    def encode_question(self, header: Header, text: str) -> Encoding | None:
        """Encode a question as the index's passages were encoded, or say why that cannot be."""
        name = header.encoder
        if not header.identity:
            self._report(
                name,
                f"The index was made without the encoder {name}. Run `wikimem index` to get it: "
                "from Hugging Face, a mirror in HF_ENDPOINT, or a folder given to --encoder.",
            )
            return None
        try:
            encoder = self.require(name, fetch=False)
            if encoder.identity == header.identity:
                return encoder.encode([text], "question")[0]
            self._report(name, f"The encoder {name} has changed. Run `wikimem index`.")
        except EncoderUnavailableError as error:
            self._report(name, error)
        return None

    def _report(self, name: str, error: object) -> None:
        if name not in self._reported:
            self._reported.add(name)
            log.warning("%s Until then, search goes by keywords and links alone.", error)


def by_language(root: Path, scan: Scan) -> str:
    """Pick the encoder for a vault whose owner named none."""
    from wikimem.encoder.language import foreign_share

    share = foreign_share(_sample(root, scan))
    if share <= FOREIGN_SHARE:
        return ENGLISH
    log.info("About %.0f%% of the text is not English: using %s.", 100 * share, MULTILINGUAL)
    return MULTILINGUAL


def _sample(root: Path, scan: Scan) -> Iterator[str]:
    from wikimem.vault.note import read_page

    for path in sorted(scan.stamps)[:: len(scan.stamps) // _SAMPLE + 1]:
        if isinstance(page := read_page(root, path, scan.dialect), Page):
            yield from (passage.plain for passage in page.passages)
