"""The encoder that a process holds, and what it says when there is none."""

import shlex

from wikimem.encoder.catalog import load_encoder
from wikimem.encoder.encoding import ENDPOINT, ENGLISH, MULTILINGUAL, Encoder, Encoding
from wikimem.errors import EncoderUnavailableError
from wikimem.progress import log
from wikimem.store.schema import Header

_BUILT_IN = (ENGLISH, MULTILINGUAL)
_KEYWORDS = "Until then, search goes by keywords and links alone."


class Encoders:
    """Loads an encoder when first needed and keeps it. If it cannot, it says so once."""

    def __init__(self) -> None:
        self._loaded: dict[str, Encoder] = {}
        self._missed: set[str] = set()

    def require(self, name: str, *, fetch: bool) -> Encoder:
        """Load the encoder as it is now, or fail. Only a built-in one never changes."""
        encoder = self._loaded.get(name) if name in _BUILT_IN else None
        if encoder is None:
            encoder = load_encoder(name, fetch=fetch)
            self._loaded = {name: encoder}
        self._missed.discard(name)
        return encoder

    def get(
        self, name: str, identity: str, *, fetch: bool, instead: str = _KEYWORDS
    ) -> Encoder | None:
        """Give the encoder for passages, or None if it is out of reach.

        `identity` is that of the index. A server is always asked anew, as it may have swapped
        the model behind the name.
        """
        if not name.startswith(ENDPOINT) and (held := self._held(name, identity)):
            return held
        # Any other name comes from the vault, which may be a stranger's: only --encoder fetches it.
        fetch = fetch and name in _BUILT_IN and name not in self._missed
        try:
            return self.require(name, fetch=fetch)
        except EncoderUnavailableError as error:
            self._report(name, _advice(name) or error, instead)
            return None

    def of_index(self, header: Header) -> Encoder | None:
        """Give the very encoder that made an index's vectors, if it is at hand."""
        if not header.identity:
            return None
        encoder = self.get(header.encoder, header.identity, fetch=False)
        return encoder if encoder is not None and encoder.identity == header.identity else None

    def encode_question(self, header: Header, text: str) -> Encoding | None:
        """Encode a question as the index's passages were encoded, or say why that cannot be."""
        name = header.encoder
        if not header.identity:
            absent = (
                f"The index was made without the encoder {name}. Run `wikimem index` to get it: "
                "from Hugging Face, a mirror in HF_ENDPOINT, or a folder given to --encoder."
            )
            self._report(name, _advice(name) or absent)
            return None
        try:
            encoder = self._held(name, header.identity) or self.require(name, fetch=False)
            if encoder.identity == header.identity:
                return encoder.encode([text], "question")[0]
            self._report(name, f"The encoder {name} has changed. Run `wikimem index`.")
        except EncoderUnavailableError as error:
            self._report(name, _advice(name) or error)
        return None

    def try_again(self) -> None:
        """Retry a download that failed, and notice a model folder that was saved over."""
        self._loaded = {name: held for name, held in self._loaded.items() if name in _BUILT_IN}
        self._missed.clear()

    def _held(self, name: str, identity: str) -> Encoder | None:
        encoder = self._loaded.get(name)
        return encoder if encoder is not None and encoder.identity == identity else None

    def _report(self, name: str, error: object, instead: str = _KEYWORDS) -> None:
        if name not in self._missed:
            self._missed.add(name)
            log.warning("%s %s", error, instead)


def _advice(name: str) -> str | None:
    """Say how to get an encoder that plain `index` will not fetch."""
    if name in _BUILT_IN or name.startswith(ENDPOINT):
        return None
    return (
        f"This vault's encoder is not set up on this machine. If you trust it, run "
        f"`wikimem index --encoder {shlex.quote(name)}`, or name another."
    )
