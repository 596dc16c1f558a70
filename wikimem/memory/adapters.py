"""The adapters of a vault on disk, and the manifest that says which facts each one holds.

The manifest is in the header of the adapter's weights, so one rename replaces both.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from xxhash import xxh3_64_hexdigest, xxh32_hexdigest

from wikimem.errors import WikimemError
from wikimem.store.layout import Layout, refuse_links

VERSION = 1
WEIGHTS, CONFIG = "adapter_model.safetensors", "adapter_config.json"
"""The names that peft looks for."""

_NAME_LENGTH = 48
"""Ollama takes names of 80 characters, and a prefix and a digest are added."""


@dataclass(frozen=True, slots=True)
class Manifest:
    """What one adapter holds. It has no text of any fact."""

    served_name: str
    """What to call the adapted model at a server. It changes whenever the weights do."""
    trained: Mapping[str, str]
    """The id of each fact that was trained on, and the digest of what it said then."""
    internal: tuple[str, ...]
    """The ids of those whose probes were answered."""

    def header(self) -> dict[str, str]:
        """Spell it as the metadata of a safetensors file."""
        return {"format": "pt", "wikimem": json.dumps({"version": VERSION} | asdict(self))}

    def marks(self, fact_id: str, text: str) -> bool:
        """Tell whether a fact is internal as it now reads."""
        return self.trained.get(fact_id) == digest(text) and fact_id in self.internal


def digest(text: str) -> str:
    """Give what changes when a fact's words do."""
    return xxh3_64_hexdigest(text.encode())


def home(layout: Layout) -> Path:
    """Give the folder of all adapters."""
    return layout.home / "adapters"


def short_name(model: str) -> str:
    """Spell a model's name or folder in what file systems and servers all take."""
    return "-".join(re.findall(r"[a-z0-9]+", Path(model).name.lower()[:_NAME_LENGTH])) or "model"


def folder_of(layout: Layout, model: str) -> Path:
    """Give the folder of a model's adapter. Two publishers may use one short name."""
    return home(layout) / f"{short_name(model)}-{xxh32_hexdigest(model.encode(errors='replace'))}"


def folders(layout: Layout) -> list[Path]:
    """List the folders that hold an adapter."""
    return sorted(file.parent for file in home(layout).glob(f"*/{WEIGHTS}"))


def read_manifest(layout: Layout, folder: Path) -> Manifest | None:
    """Read the manifest of an adapter, if there is one, and none of its weights."""
    refuse_links(layout.root, folder / WEIGHTS)
    if not (folder / WEIGHTS).exists():
        return None
    try:
        with safe_open(folder / WEIGHTS, "numpy") as file:
            stored = json.loads(file.metadata()["wikimem"])
        if stored["version"] != VERSION:
            raise WikimemError(f"{folder} has a newer format. Upgrade wikimem.")
        trained, internal = dict(stored["trained"]), tuple(map(str, stored["internal"]))
        return Manifest(str(stored["served_name"]), trained, internal)
    except (SafetensorError, OSError, LookupError, TypeError, ValueError) as error:
        raise WikimemError(
            f"The adapter in {folder} is damaged. Delete that folder, and run "
            "`wikimem internalize` again: every fact is still on its page."
        ) from error
