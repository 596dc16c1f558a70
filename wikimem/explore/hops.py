"""What each hop of a route is called, in the terminal and in the picture alike."""

from dataclasses import dataclass

from wikimem.retrieve.answer import Step

_RELATIONS = {"link": "links to", "embed": "embeds"}


@dataclass(frozen=True, slots=True)
class Hop:
    """The label of an arrow, which points from the page that holds the link or the name."""

    words: str
    name: str = ""
    """What both pages name. It follows the words, in quotes."""
    backwards: bool = False

    @classmethod
    def between(cls, before: Step, step: Step) -> "Hop":
        """Describe how a step follows from the one before."""
        if step.via in ("link", "backlink"):
            relation = step.relation or "link"
            return cls(_RELATIONS.get(relation, relation), backwards=step.via == "backlink")
        if step.via == "learned":
            return cls("learned")
        stated = f"{step.relation} · " if step.relation else ""  # By an extracted triple.
        name = (step.entity or "").casefold()
        if step.via == "mention" and name in (step.title.casefold(), before.title.casefold()):
            return cls(f"{stated}names", backwards=name != step.title.casefold())
        words = "both name" if step.via == "mention" else "synonym of"
        return cls(stated + words, step.entity or "")
