"""What `ask --answer` returns."""

from dataclasses import dataclass

from wikimem.retrieve.answer import Answer, Excerpt


@dataclass(frozen=True, slots=True)
class Evidence:
    """A passage that the LLM was shown, and its page."""

    path: str
    title: str
    passage: Excerpt


@dataclass(frozen=True, slots=True, kw_only=True)
class WrittenAnswer(Answer):
    """Ranked pages, with every cited one among them, and what an LLM made of them."""

    answer: str | None = None
    """From the notes, or None if they hold none. In it, ``[1]`` is the first of `citations`."""
    citations: tuple[str, ...] = ()
    """Paths."""
    evidence: tuple[Evidence, ...] = ()
    """The cited passages."""
    own_knowledge: str | None = None
    """What the model added by itself, if it was allowed to. No note vouches for it."""
    rounds: tuple[str, ...] = ()
    """The queries used, the question first."""
    remembered: str | None = None
    """The id of the conclusion that was kept, if that was asked for."""
    error: str | None = None
    """Why there is no answer, if the LLM is not set or failed."""
