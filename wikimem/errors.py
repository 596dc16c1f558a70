"""The one error that callers catch."""


class WikimemError(Exception):
    """A failure that the user can act on. Its message names the cause and the next step."""
