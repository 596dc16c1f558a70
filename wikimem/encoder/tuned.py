"""The memory model: one pretrained transformer, with a delta of ours for each of two jobs.

The base comes from Hugging Face, and the deltas from the wheel. They are merged once, into an int8
ONNX graph in the cache. `ask` never loads it.
"""

import hashlib
import os
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_hexdigest

from wikimem.config import cache_folder
from wikimem.encoder.deberta import DELTAS, Job, pair_ids
from wikimem.encoder.local import Tokeniser, open_session, prepare_tokenizer
from wikimem.encoder.model_cache import Prepared
from wikimem.encoder.model_folder import SAFETENSORS
from wikimem.errors import WikimemError
from wikimem.progress import Progress, log, silent

BASE = "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli"
_REVISION = "8adb042d524ecd5c26d3e3ba0e3fbcf7e2d0864c"
_SHA256 = "65af59b1ff4450b09ecbf13ca35c840dbf038b26ff8e10e5ea89ca724828ed1e"
"""The deltas fit only these very weights."""
_FORMAT = 1
"""Raise it when the conversion changes."""
VARIABLE = "WIKIMEM_MEMORY_MODEL"
"""Names a folder that holds the base, or is "none" to do without."""

_CACHED_PASSES = 2048


class TunedModel:
    """Runs the prepared graph. Threads may share it."""

    def __init__(self, prepared: Prepared) -> None:
        self._tokeniser, self._session = Tokeniser(prepared), open_session(prepared.graph)
        self._run = lru_cache(_CACHED_PASSES)(self._pass)

    def split(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Give the ids and spans of a text's tokens."""
        return self._tokeniser.split(text.encode(errors="replace").decode())

    def run(self, job: Job, first: Sequence[int], second: Sequence[int]) -> NDArray[np.float32]:
        """Give a job's logits for two texts, which together fit in `ROOM`."""
        return self._run(job, tuple(pair_ids(first, second)))

    def _pass(self, job: Job, ids: tuple[int, ...]) -> NDArray[np.float32]:
        inputs = {"input_ids": np.array([ids], np.int64), "is_router": np.array(job == "router")}
        return np.asarray(self._session.run(None, inputs)[0], np.float32)


def load_tuned(progress: Progress = silent) -> TunedModel:
    """Load the model, which the first time is downloaded and converted."""
    if (folder := os.environ.get(VARIABLE)) == "none":
        raise WikimemError(f"The memory model is turned off by {VARIABLE}.")
    prepared = Prepared(cache_folder() / "memory-model" / f"{_FORMAT}-{_digest_of_deltas()}")
    if not prepared.is_whole():
        from wikimem.encoder.convert import fill

        try:
            fill(
                prepared,
                lambda draft: _build(Path(folder) if folder else download_base(progress), draft),
            )
        except OSError as error:
            raise WikimemError(f"Cannot set up the memory model: {error}.") from error
    return _loaded(prepared)


_loaded = lru_cache(maxsize=1)(TunedModel)
"""All vaults and scopes of a process share one copy."""


@cache
def _digest_of_deltas() -> str:
    return xxh3_64_hexdigest(b"".join(file.read_bytes() for file in DELTAS.values()))


def _build(source: Path, draft: Prepared) -> None:
    from wikimem.encoder.deberta_export import convert

    with (source / SAFETENSORS).open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != _SHA256:
            raise WikimemError(f"{file.name} is not that of {BASE} at commit {_REVISION[:7]}.")
    (source / "tokenizer.json").stat()  # `tokenizers` would not say which file is missing.
    log.info("Preparing the memory model. This happens once.")
    prepare_tokenizer(source, draft, lower_case=False)
    convert(source, draft)


def download_base(progress: Progress = silent) -> Path:
    """Fetch the base's tokenizer and weights, unless they are there, and give their folder."""
    from huggingface_hub import HfApi, hf_hub_download, try_to_load_from_cache
    from tqdm import tqdm  # type: ignore[import-untyped]

    from wikimem.encoder.convert import HUB_TIMEOUT_SECONDS, cause_of, keep_to_mirror

    class Reporter(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(
                total=options.get("total"), initial=options.get("initial", 0), disable=True
            )

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            progress(
                "Downloading the memory model, in MB",
                int(self.n / 1e6),
                int((self.total or 0) / 1e6),
            )

    if isinstance(path := try_to_load_from_cache(BASE, SAFETENSORS, revision=_REVISION), str):
        return Path(path).parent
    try:
        # Downloads retry for a long while, so one request first finds out if the hub is there.
        HfApi().model_info(BASE, revision=_REVISION, timeout=HUB_TIMEOUT_SECONDS)
        log.info("Downloading the memory model %s (570 MB). This happens once.", BASE)
        keep_to_mirror()
        for name in ("tokenizer.json", SAFETENSORS):
            path = hf_hub_download(BASE, name, revision=_REVISION, tqdm_class=Reporter)
    except Exception as error:  # Its HTTP library, and so these types, differ between versions.
        raise WikimemError(
            f"Cannot download the memory model {BASE} ({cause_of(error)}). Set HF_ENDPOINT to a "
            f"mirror of Hugging Face, or {VARIABLE} to a copy of the model's folder."
        ) from error
    return Path(str(path)).parent
