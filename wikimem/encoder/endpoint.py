"""Vectors from an OpenAI-compatible server, such as Ollama."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import openai
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from wikimem import config
from wikimem.encoder.built_in import ENDPOINT
from wikimem.encoder.encoding import Encoding, Role
from wikimem.encoder.model_folder import prefixes
from wikimem.errors import EncoderUnavailableError, WikimemError
from wikimem.openai_client import ProxyError, connect, describe, is_transient

# Text Embeddings Inference takes no more by default.
_BATCH = 32
_PROBE = "A heron stands in the river, 一只苍鹭站在河里, and waits for 42 fish."
# Someone is waiting for an answer that keyword search could give, so the probe gives up sooner.
_PROBE_TIMEOUT = openai.Timeout(20, connect=2)
# Rounding and other hardware leave the probe's vector above this; another model falls far below.
_SAME_MODEL_COSINE = 0.99
# Servers refuse an empty input.
_BLANK = "."


class EndpointEncoder:
    """An encoder behind the URL in the user's own settings. Making one sends one request."""

    def __init__(self, model: str) -> None:
        if not model:
            raise WikimemError(f"Name the model too, as in --encoder {ENDPOINT}nomic-embed-text.")
        endpoint = config.endpoint("embed")
        if endpoint is None:
            raise EncoderUnavailableError(
                f"The encoder {ENDPOINT}{model} needs a server. Set WIKIMEM_EMBED_URL, "
                f"or url under [embed] in {config.config_file()}."
            )
        try:
            self._model, self._endpoint, self._client = model, endpoint, connect(endpoint)
        except ProxyError as error:
            raise EncoderUnavailableError(str(error)) from error
        impatient = self._client.with_options(timeout=_PROBE_TIMEOUT, max_retries=1)
        [probe] = self._embed(impatient, [_PROBE])
        self._width = len(probe)
        self._identity = f"{ENDPOINT}{model}@{_fingerprint(probe)}"

    @property
    def identity(self) -> str:
        """The model's name and a fingerprint, since a server can put any model behind a name."""
        return self._identity

    @property
    def width(self) -> int:
        """The number of dimensions."""
        return self._width

    def encode(self, texts: Sequence[str], role: Role) -> list[Encoding]:
        """Encode in batches. Several threads may call this at once."""
        question, passage = prefixes(self._model)
        prefix = question if role == "question" else passage
        inputs = [(prefix + text).encode(errors="replace").decode() for text in texts]
        inputs = [text if text.strip() else _BLANK for text in inputs]
        no_tokens = np.empty((0, self.width), np.float32)
        encodings: list[Encoding] = []
        for start in range(0, len(inputs), _BATCH):
            vectors = self._embed(self._client, inputs[start : start + _BATCH])
            if vectors.shape[1] != self.width:
                raise WikimemError(
                    f"{self._endpoint.address} now serves another model as {self._model}. "
                    "Run `wikimem index` again."
                )
            encodings += [Encoding(vector, no_tokens, ()) for vector in vectors]
        return encodings

    def _embed(self, client: openai.OpenAI, texts: list[str]) -> NDArray[np.float32]:
        """Give [texts, width], each of length 1."""
        try:
            reply = client.embeddings.create(model=self._model, input=texts)
            items = sorted(reply.data, key=lambda item: item.index or 0)
            vectors = np.array([item.embedding for item in items], np.float32)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        except openai.APIError as error:
            cause = describe(error, self._endpoint)
            if is_transient(error):
                raise EncoderUnavailableError(
                    f"{cause} Start the server or try later, or check WIKIMEM_EMBED_URL."
                ) from None
            raise WikimemError(
                f"{cause} Check the model's name, WIKIMEM_EMBED_URL and WIKIMEM_EMBED_KEY."
            ) from None
        except (AttributeError, TypeError, ValueError) as error:  # The client checks no reply.
            raise self._no_vectors() from error
        if lengths.shape != (len(texts), 1) or not np.all(np.isfinite(lengths) & (lengths > 0)):
            raise self._no_vectors()
        return np.asarray(vectors / lengths, np.float32)

    def _no_vectors(self) -> WikimemError:
        return WikimemError(
            f"{self._endpoint.address} did not answer with one vector for each text. "
            f"Check that the URL ends in /v1 and that {self._model} is an embedding model."
        )


def _fingerprint(probe: NDArray[np.float32]) -> str:
    """Identify a model by its probe vector, reusing the id of a nearly equal one seen before."""
    folder = config.cache_folder() / "endpoints"
    for file in sorted(folder.glob("*.f32")):
        seen = np.fromfile(file, np.float32)
        if seen.shape == probe.shape and seen @ probe > _SAME_MODEL_COSINE:
            return file.stem
    fingerprint = xxh3_64_hexdigest((probe > 0).tobytes())
    with suppress(OSError):  # Without the file, a deterministic server still gets the same id.
        folder.mkdir(parents=True, exist_ok=True)
        probe.tofile(folder / f"{fingerprint}.f32")
    return fingerprint
