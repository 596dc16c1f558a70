"""Asks the LLM about the pairs on which the router's classifier is unsure."""

from collections.abc import Sequence

from wikimem.llm.client import Chat
from wikimem.llm.replies import Reply
from wikimem.memory.router.classifier import Relation

_WORDS = {
    "same": Relation.SAME,
    "changed": Relation.CHANGED,
    "unsure": Relation.RIVAL,
    "both": Relation.APART,
}
_INSTRUCTION = """Compare `statement` with each of `facts`, and give one verdict for each fact:
"same": the fact already says everything that the statement says.
"changed": they cannot both be true at one time, as with two homes or two prices, or a denial.
"both": both can be true, as with two countries visited, or the statement adds something.
"unsure": you cannot tell, or they clash only in part.
Reply as {"verdicts": ["both", "changed"]}, in the order of the facts."""


def classify_with_llm(chat: Chat, text: str, facts: Sequence[str]) -> list[Relation]:
    """Ask once how a text stands to each fact. Raises LlmError."""

    def check(reply: Reply) -> list[Relation]:
        words = reply.get("verdicts")
        if not isinstance(words, list) or len(words) != len(facts):
            raise ValueError(f"`verdicts` must be a list of {len(facts)}")
        try:
            return [_WORDS[str(word).strip().lower()] for word in words]
        except KeyError:
            raise ValueError(f"each verdict must be one of {', '.join(_WORDS)}") from None

    count = {"minItems": len(facts), "maxItems": len(facts)}
    shape = {
        "verdicts": {"type": "array", "items": {"type": "string", "enum": list(_WORDS)}, **count}
    }
    return chat.ask(_INSTRUCTION, {"statement": text, "facts": list(facts)}, check, shape)
