"""The one error that callers catch."""

from wikimem.text.sentences import one_line


class WikimemError(Exception):
    """A failure that the user can act on. Its message names the cause and the next step."""


class EncoderUnavailableError(WikimemError):
    """The encoder cannot be had just now. Keyword and graph search can go on without it."""


_LONGEST_REASON = 200


def brief_reason(reason: str) -> str:
    """Fit a server's or a model's words into a sentence of a message."""
    return one_line(reason)[:_LONGEST_REASON].rstrip(".")
