"""Saves the one setting that wikimem changes itself."""

import json
import re

from wikimem.store.layout import Layout, write_atomically
from wikimem.vault.settings import VERSION, read_settings

_ENCODER_LINE = re.compile(r"^[ \t]*encoder[ \t]*=.*\n?", re.MULTILINE)


def save_encoder(layout: Layout, name: str) -> None:
    """Name the vault's encoder, and keep the user's other settings and comments."""
    read_settings(layout.root)
    file = layout.settings
    text = file.read_text(encoding="utf-8-sig") if file.exists() else f"version = {VERSION}\n"
    line = f"encoder = {json.dumps(name, ensure_ascii=False)}\n"
    write_atomically(file, (line + _ENCODER_LINE.sub("", text)).encode())
