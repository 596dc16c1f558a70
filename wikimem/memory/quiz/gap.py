"""A part of a statement that can be asked for, and whether a reply supplies it."""

from dataclasses import dataclass

from wikimem.text.scripts import is_unspaced
from wikimem.text.words import STOP_WORDS, stem, words


@dataclass(frozen=True, slots=True)
class Gap:
    """The words taken out of a statement, and ways to ask for them."""

    answer: str
    questions: tuple[str, ...]
    """For training. The first is the plainest."""
    probes: tuple[str, ...] = ()
    """Built in ways that no question is, and never trained on."""
    leads: tuple[str, ...] = ()
    """Openings of a sentence that the answer goes on from."""
    rewordings: tuple["Gap", ...] = ()
    """The same gap, where the relation is said in other words."""


def supplies(reply: str, answer: str) -> bool:
    """Tell whether a reply holds every word of an answer that carries meaning."""
    said = words(reply)
    stems, run = set(map(stem, said)), "".join(said)
    needed = [word for word in words(answer) if word not in STOP_WORDS] or words(answer)
    return bool(needed) and all(
        word in run if is_unspaced(word) else stem(word) in stems for word in needed
    )
