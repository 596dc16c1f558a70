"""How asking a language model fails."""

from wikimem.errors import WikimemError


class LlmError(WikimemError):
    """The language model is not set up, or gave nothing that can be used."""


class UnusableReplyError(LlmError):
    """The server works, so another question may fare better."""


class BusyError(LlmError):
    """The server is down, slow or overloaded. `wait` is the seconds that it asked for."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait
