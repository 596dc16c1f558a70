"""Makes a text fit a field, a message or a budget."""


def one_line(text: str) -> str:
    """Put a text on one line, with single spaces and nothing unprintable."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def cut(text: str, length: int) -> str:
    """Shorten a text to a length, between words if it has them, and mark the cut."""
    if len(text) <= length:
        return text
    head = text[:length].rpartition(" ")[0]
    return f"{head if len(head) > 0.7 * length else text[: length - 1]}…"
