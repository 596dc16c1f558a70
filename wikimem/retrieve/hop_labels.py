"""Words for the steps of a route. The terminal needs them, so this imports no NumPy."""

from dataclasses import dataclass

from wikimem.results import Step
from wikimem.text.folding import fold_case

_RELATIONS = {"link": "links to", "embed": "embeds"}


@dataclass(frozen=True, slots=True)
class HopLabel:
    """The label of an arrow, which points from the page that holds the link or the name."""

    words: str
    name: str = ""
    """What both pages name. It follows the words, in quotes."""
    backwards: bool = False

    @classmethod
    def between(cls, before: Step, step: Step) -> "HopLabel":
        """Describe how a step follows from the one before."""
        if step.via in ("link", "backlink"):
            relation = step.relation or "link"
            return cls(_RELATIONS.get(relation, relation), backwards=step.via == "backlink")
        if step.via == "learned":
            return cls("learned")
        stated = f"{step.relation} · " if step.relation else ""  # By an extracted triple.
        name = fold_case(step.entity or "")
        if step.via == "mention" and name in (fold_case(step.title), fold_case(before.title)):
            return cls(f"{stated}names", backwards=name != fold_case(step.title))
        words = "both name" if step.via == "mention" else "synonym of"
        return cls(stated + words, step.entity or "")
