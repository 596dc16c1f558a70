"""A user's text: its language, and how it is made to fit a field or a budget."""

import re

_HAN = re.compile("[\u3400-\u9fff]")


def is_chinese(text: str) -> bool:
    """Tell Chinese, which may hold English terms, from English that holds a Chinese name."""
    return len(_HAN.findall(text)) > len(re.findall("[A-Za-z]+", text))


def one_line(text: str) -> str:
    """Make a text fit for a title, a speaker or a field."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def cut(text: str, length: int) -> str:
    """Shorten a text to a length, between words if it has them, and mark the cut."""
    if len(text) <= length:
        return text
    head = text[:length].rpartition(" ")[0]
    return f"{head if len(head) > 0.7 * length else text[: length - 1]}…"
