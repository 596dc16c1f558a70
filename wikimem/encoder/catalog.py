"""Resolves an encoder's name and loads it. Heavy libraries are imported only on loading."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from wikimem.encoder.built_in import ENDPOINT, ENGLISH, MULTILINGUAL
from wikimem.errors import EncoderUnavailableError, WikimemError

if TYPE_CHECKING:
    from wikimem.encoder.encoding import Encoder


_PUBLISHER = "sentence-transformers/"
# The same model, already int8: a quarter of the download, and within 5% of our conversion's speed.
_ENGLISH_ONNX = "Xenova/all-MiniLM-L6-v2"
_BUILT_IN = {
    spelling.lower(): name
    for name in (ENGLISH, MULTILINGUAL)
    for spelling in (name, _PUBLISHER + name)
} | {_ENGLISH_ONNX.lower(): ENGLISH}
_PINNED = {
    ENGLISH: (_ENGLISH_ONNX, "751bff37182d3f1213fa05d7196b954e230abad9"),
    MULTILINGUAL: (_PUBLISHER + MULTILINGUAL, "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"),
}
"""Repositories and commits. A trained model fits only the very weights that it was trained on."""
_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)

# ONNX Runtime's official builds report to Microsoft unless this is set before they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def canonical(name: str) -> str:
    """Normalise a name to the form that the index stores, which is the same from any directory."""
    if name.startswith(ENDPOINT):
        return name
    if name.lower() in _BUILT_IN:
        return _BUILT_IN[name.lower()]
    if not name.strip():
        raise WikimemError("The encoder's name is empty. Give a model's name or its folder.")
    folder = Path(os.path.expanduser(name))  # noqa: PTH111 - Path's raises on an unknown ~user.
    if not _HUB_ID.fullmatch(name) or os.path.isdir(folder):  # noqa: PTH112 - and on a long name.
        return str(folder.resolve())
    return name if "/" in name else _PUBLISHER + name


def load_encoder(name: str, *, fetch: bool) -> "Encoder":
    """Load an encoder. Only with `fetch` is one downloaded or converted, and then only once."""
    name = canonical(name)
    if name.startswith(ENDPOINT):
        from wikimem.encoder.endpoint import EndpointEncoder

        return EndpointEncoder(name.removeprefix(ENDPOINT))

    from wikimem.encoder.model_cache import locate

    is_folder = Path(name).is_absolute()
    if is_folder and not os.path.isdir(name):  # noqa: PTH112
        # While asking, the folder may only be on a disk that is not mounted.
        error = WikimemError if fetch else EncoderUnavailableError
        raise error(f"The encoder {name} is not a folder. Give --encoder a model's folder or name.")
    prepared = locate(name)
    if not prepared.is_whole():
        if not fetch:
            raise EncoderUnavailableError(
                f"The encoder {name} is not set up on this machine. Run `wikimem index` to get "
                "it: from Hugging Face, a mirror in HF_ENDPOINT, or a folder given to --encoder."
            )
        from wikimem.encoder.convert import prepare

        prepare(prepared, name, lambda: Path(name) if is_folder else _download(name))

    from wikimem.encoder.local import LocalEncoder

    return LocalEncoder(prepared)


def _download(name: str) -> Path:
    from wikimem.encoder.convert import download

    return download(*_PINNED.get(name, (name, None)))
