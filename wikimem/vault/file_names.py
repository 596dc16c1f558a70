"""Makes file names that every system and every link can spell."""

import re

from wikimem.text.folding import compose

# What Windows forbids in a file's name, and what would end or split a [[link]] to it.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\ud800-\udfff/\\:*?"<>|#^\[\]%`\u202a-\u202e]+')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
_NAME_BYTES = 150
"""File systems stop at 255, and a name may yet gain a number and the mark of the archive."""


def file_name(name: str) -> str:
    """Turn any text into a safe file name, which is not hidden and cannot leave its folder."""
    safe = " ".join(_UNSAFE.sub(" ", compose(name)).split()).lstrip(". ")
    safe = safe.encode()[:_NAME_BYTES].decode(errors="ignore").rstrip(". ")
    return f"_{safe}" if _DEVICE.match(safe) else safe or "Untitled"
