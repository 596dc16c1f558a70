"""How much one note may hold. Each limit bounds time or memory, well above what people write."""

MAX_FILE_BYTES = 32_000_000
"""Room for a note with a dozen photographs pasted in as base64."""

MAX_CHARACTERS = 5_000_000
"""Counted once drawings and base64 are cut. War and Peace has 3.2 million."""

MAX_MARKS = 300_000
"""Line breaks, markup characters and commas (which separate tags). These decide parsing time."""

_MARKS = (*"\n[]<>*_`~|$%&#\\{^,", "((", "==", "::", "://", "- ", "+ ", "1.", "1)")

MAX_NESTING = 40
"""Lists and quotes within each other. What lies deeper is read as paragraphs."""

MAX_FRONT_MATTER = 200_000
"""In characters. Anything longer is read as the body."""

MAX_YAML_DEPTH = 20
"""Deeper front matter is read line by line, with a warning."""

MAX_NAME = 300
"""Characters in a title, a heading or a link's target. File systems stop names at 255 bytes."""

MAX_TAGS = 500
"""Distinct tags in one paragraph. Any more are still searched as words."""


def oversize(size: int) -> str | None:
    """Return the reason for skipping a file of this many bytes, or None if it is small enough."""
    if size <= MAX_FILE_BYTES:
        return None
    return f"{size / 1e6:.0f} MB is over the limit of {MAX_FILE_BYTES / 1e6:.0f} MB for a note"


def overlong(text: str) -> str | None:
    """Return the reason for not parsing this text, or None if it is within the limits."""
    if len(text) > MAX_CHARACTERS:
        return f"its text is over the limit of {MAX_CHARACTERS:,} characters; split the note"
    if len(text) > MAX_MARKS // 2 and sum(map(text.count, _MARKS)) > MAX_MARKS:
        return f"it is over the limit of {MAX_MARKS:,} lines and markup signs; split the note"
    return None
