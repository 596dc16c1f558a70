"""The errors that callers catch."""


class WikimemError(Exception):
    """A failure that the user can act on. Its message names the cause and the next step."""


class EncoderUnavailableError(WikimemError):
    """The encoder is unavailable for now. Keyword and graph search can go on without it."""
