"""The vault's own settings. Vaults get cloned from strangers, so none names a server or code."""

import json
import tomllib
from dataclasses import dataclass

from wikimem.errors import WikimemError
from wikimem.store.layout import Layout, write_atomically

VERSION = 1


@dataclass(frozen=True, slots=True)
class Settings:
    """What `.wikimem/config.toml` holds."""

    encoder: str | None = None
    """The encoder that the user chose. Without one, wikimem picks by the language of the notes."""


def read_settings(layout: Layout) -> Settings:
    """Read the settings, or give the defaults if there are none."""
    try:
        values = tomllib.loads(layout.settings.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return Settings()
    except ValueError as error:
        raise WikimemError(f"{layout.settings} is not valid TOML: {error}. Correct it.") from error
    if values.get("version", VERSION) != VERSION:
        raise WikimemError(f"{layout.settings} has a newer format than this one. Upgrade wikimem.")
    if not isinstance(encoder := values.get("encoder"), str | None):
        raise WikimemError(f"In {layout.settings}, `encoder` must be a name in quotes.")
    return Settings(encoder)


def write_settings(layout: Layout, settings: Settings) -> None:
    """Save the settings."""
    lines = [f"version = {VERSION}"]
    if settings.encoder is not None:
        lines.append(f"encoder = {json.dumps(settings.encoder, ensure_ascii=False)}")
    write_atomically(layout.settings, "".join(f"{line}\n" for line in lines).encode())
