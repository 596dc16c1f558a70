"""Makes and reads the ids of entries. `ask` needs this, so it imports no parser of pages."""

import os
import re

from xxhash import xxh3_64_intdigest, xxh32_hexdigest

_ID_LETTERS = "0123456789abcdefghjkmnpqrstvwxyz"
"""Crockford's base 32, which leaves out the letters that are easily misread."""
_ID_LENGTH = 9
"""45 bits: among 100,000 entries, two share an id once in 7,000 vaults."""


def new_id(seed: str | None = None) -> str:
    """Make an entry's id: at random, or the same for the same seed."""
    bits = xxh3_64_intdigest(os.urandom(8) if seed is None else seed.encode(errors="replace"))
    return "".join(_ID_LETTERS[bits >> 5 * place & 31] for place in range(_ID_LENGTH))


def seal(markdown: str) -> str:
    """Give the checksum that ends a derived line's id. It stops matching if the line is edited."""
    return f"-{xxh32_hexdigest(markdown.encode(errors='replace'))[:4]}"


def is_identifier(subject: str) -> bool:
    """Tell an id or an address, in which case and punctuation count, from a name."""
    return bool(re.fullmatch(r"(?=.*(?:[\d@_]|\w[.:/|+]\w))\S+", subject))


def linked_ids(value: str) -> list[str]:
    """Give the ids of the entries that a field links to. An id outlives a move; a path may not."""
    return re.findall(r"#\^([A-Za-z0-9-]+)", value)
