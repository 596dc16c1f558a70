"""The layout on disk of a model that is ready to run."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, Self

from xxhash import xxh3_64_hexdigest

from wikimem.config import cache_folder

# Raise this when the layout or the conversion changes: models are then prepared again.
_FORMAT = 1

Pooling = Literal["mean", "cls", "max"]


@dataclass(frozen=True, slots=True)
class Usage:
    """How a model's authors say that it is to be used.

    Do not rename this class, or rename or reorder its fields: its repr is hashed into the encoder's
    identity, which users' checkpoints name.
    """

    length: int
    """The most tokens in one pass, special ones included."""
    pooling: Pooling
    pools_prefix: bool
    lower_case: bool
    question_prefix: str
    passage_prefix: str


@dataclass(frozen=True, slots=True)
class Manifest:
    """What was computed while preparing a model, so that loading need compute nothing."""

    identity: str
    width: int
    usage: Usage
    opening: list[int]
    """The special tokens before a text."""
    closing: list[int]
    """The special tokens after it."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read what `write` wrote."""
        fields = json.loads(path.read_bytes())
        return cls(**fields | {"usage": Usage(**fields["usage"])})

    def write(self, path: Path) -> None:
        """Write as JSON."""
        path.write_text(json.dumps(asdict(self)), encoding="utf-8")


@dataclass(frozen=True, slots=True)
class Prepared:
    """The folder of one prepared model."""

    folder: Path

    @property
    def manifest(self) -> Path:
        """A `Manifest`."""
        return self.folder / "manifest.json"

    @property
    def graph(self) -> Path:
        """The ONNX graph, already optimised."""
        return self.folder / "model.onnx"

    @property
    def weights(self) -> Path:
        """The graph's weights. Kept apart from it, they are mapped and not read."""
        return self.folder / "weights.bin"

    @property
    def tokenizer(self) -> Path:
        """The tokenizer, less its vocabulary where that is in `pieces`."""
        return self.folder / "tokenizer.json"

    @property
    def pieces(self) -> Path:
        """A Unigram tokenizer's vocabulary. Other tokenizers have no such file."""
        return self.folder / "pieces.npy"

    @property
    def _seal(self) -> Path:
        return self.folder / "sizes.txt"

    def seal(self) -> None:
        """Record the size of each file, for `is_whole` to check."""
        self._seal.write_bytes(self._sizes())

    def is_whole(self) -> bool:
        """Tell whether no file is lost or cut short, as by a power cut or a cache cleaner."""
        return self._seal.is_file() and self._seal.read_bytes() == self._sizes()

    def _sizes(self) -> bytes:
        files = (self.manifest, self.graph, self.weights, self.tokenizer, self.pieces)
        return repr([file.stat().st_size if file.is_file() else None for file in files]).encode()


def locate(name: str) -> Prepared:
    """Say where the model of this canonical name is kept, whether or not it is there yet."""
    source = Path(name)
    revision = _digest(_stamps(source)) if source.is_absolute() else "hub"
    home = cache_folder() / "encoders" / f"{source.name[:50]}-{_digest(name)}"
    return Prepared(home / f"{_FORMAT}-{revision}")


def _stamps(source: Path) -> str:
    """Describe a user's folder so that a model saved over the old one is noticed."""
    files = sorted(
        file
        for pattern in ("*", "onnx/*", "*Pooling/*")
        for file in source.glob(pattern)
        if file.suffix in {".json", ".onnx", ".safetensors"} and file.is_file()
    )
    return repr([(file.name, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files])


def _digest(text: str) -> str:
    return xxh3_64_hexdigest(os.fsencode(text))
