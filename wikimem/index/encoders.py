"""Keeps a process's encoder loaded, and warns when it is unavailable."""

import shlex

from wikimem.encoder.built_in import ENDPOINT, ENGLISH, MULTILINGUAL
from wikimem.encoder.catalog import load_encoder
from wikimem.encoder.encoding import Encoder, Encoding
from wikimem.errors import EncoderUnavailableError
from wikimem.progress import log
from wikimem.store.schema import Header

_BUILT_IN = (ENGLISH, MULTILINGUAL)
_KEYWORD_FALLBACK = "Until then, search goes by keywords and links alone."


class Encoders:
    """Loads an encoder on first use and caches it. A failure to load is warned of once."""

    def __init__(self) -> None:
        self._loaded: dict[str, Encoder] = {}
        self._unavailable: set[str] = set()

    def require(self, name: str, *, fetch: bool) -> Encoder:
        """Load an encoder or raise. Only a built-in one is reused, since others can change."""
        encoder = self._loaded.get(name) if name in _BUILT_IN else None
        if encoder is None:
            encoder = load_encoder(name, fetch=fetch)
            self._loaded = {name: encoder}
        self._unavailable.discard(name)
        return encoder

    def get(
        self, name: str, identity: str, *, fetch: bool, instead: str = _KEYWORD_FALLBACK
    ) -> Encoder | None:
        """Give the encoder for passages, or warn and give None if it is unavailable.

        `identity` is that of the index, and `instead` ends the warning. A server is always probed
        again, as it may have swapped the model behind the name.
        """
        if not name.startswith(ENDPOINT) and (cached := self._cached(name, identity)):
            return cached
        # Any other name comes from the vault, which may be a stranger's: only --encoder fetches it.
        fetch = fetch and name in _BUILT_IN and name not in self._unavailable
        try:
            return self.require(name, fetch=fetch)
        except EncoderUnavailableError as error:
            self._warn_once(name, _advice(name) or error, instead)
            return None

    def of_index(self, header: Header) -> Encoder | None:
        """Give the encoder that made an index's vectors, if it is available and unchanged."""
        if not header.identity:
            return None
        encoder = self.get(header.encoder, header.identity, fetch=False)
        return encoder if encoder is not None and encoder.identity == header.identity else None

    def encode_question(self, header: Header, text: str) -> Encoding | None:
        """Encode a question with the index's encoder, or warn and give None."""
        name = header.encoder
        if header.awaits_vectors:
            log.warning(
                "The index has no vectors yet, so this answer goes by keywords and links. "
                "If nothing is indexing the vault now, run `wikimem index`."
            )
            return None
        if not header.identity:
            absent = (
                f"The index was made without the encoder {name}. Run `wikimem index` to get it: "
                "from Hugging Face, a mirror in HF_ENDPOINT, or a folder given to --encoder."
            )
            self._warn_once(name, _advice(name) or absent)
            return None
        try:
            encoder = self._cached(name, header.identity) or self.require(name, fetch=False)
            if encoder.identity == header.identity:
                return encoder.encode([text], "question")[0]
            self._warn_once(name, f"The encoder {name} has changed. Run `wikimem index`.")
        except EncoderUnavailableError as error:
            self._warn_once(name, _advice(name) or error)
        return None

    def try_again(self) -> None:
        """Clear the cache, so that a failed download is retried and a changed model is seen."""
        self._loaded = {name: cached for name, cached in self._loaded.items() if name in _BUILT_IN}
        self._unavailable.clear()

    def _cached(self, name: str, identity: str) -> Encoder | None:
        encoder = self._loaded.get(name)
        return encoder if encoder is not None and encoder.identity == identity else None

    def _warn_once(self, name: str, error: object, instead: str = _KEYWORD_FALLBACK) -> None:
        if name not in self._unavailable:
            self._unavailable.add(name)
            log.warning("%s %s", error, instead)


def _advice(name: str) -> str | None:
    """Say how to get an encoder that plain `index` will not fetch."""
    if name in _BUILT_IN or name.startswith(ENDPOINT):
        return None
    return (
        f"This vault's encoder is not set up on this machine. If you trust it, run "
        f"`wikimem index --encoder {shlex.quote(name)}`, or name another."
    )
