"""One call of the loop: the model reads the evidence, then answers or names what is missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from wikimem.answer.citations import cite
from wikimem.answer.evidence import Shown, quotation
from wikimem.answer.written import Evidence
from wikimem.llm.chat import Chat
from wikimem.llm.replies import Reply
from wikimem.retrieve.answer import Answer

_TASK = """Answer the question from the evidence, which is passages of the user's notes.
Where dated passages disagree, the latest holds. Reply with these fields:"""
_TEXT_OR_NULL: dict[str, object] = {"type": ["string", "null"]}
# Each field's meaning and schema. Citations come first, so the model has read before it writes.
_FIELDS: dict[str, tuple[str, dict[str, object]]] = {
    "citations": (
        "the ids of the passages that hold the answer, or a part of it.",
        {"type": "array", "items": {"type": "string"}},
    ),
    "answer": (
        "a short, direct answer in the language of the question, with the id of the supporting "
        "passage in square brackets after each claim. Say only what the evidence says. "
        "If it does not answer the question, give null.",
        _TEXT_OR_NULL,
    ),
    "final": ("true if the answer is complete, false if a fact is missing.", {"type": "boolean"}),
    "search": (
        "if a fact is missing, a short query that would find it in the notes, using the names "
        'that the evidence has revealed, and unlike those in "searched". Otherwise null.',
        _TEXT_OR_NULL,
    ),
    "own_knowledge": (
        "what you know yourself that answers the question or completes the answer, in the "
        "language of the question and with no ids. Otherwise null.",
        _TEXT_OR_NULL,
    ),
}

# The names that we ask for come first. Models drift to the others.
_ANSWER_FIELDS = ("answer", "final_answer")
_CITATION_FIELDS = ("citations", "citation", "sources", "evidence")
_SEARCH_FIELDS = ("search", "query", "next_query", "follow_up", "missing")
_NOTHING = frozenset({"", "null", "none", "n/a", "unknown", "无", "未知"})
_LONGEST_QUERY = 300


@dataclass(frozen=True, slots=True)
class Reflection:
    """The model's reply, checked. There is an `answer` only if some passage is `cited`."""

    answer: str | None
    cited: tuple[Evidence, ...]
    own_knowledge: str | None
    search: str | None
    """The next query, unless the model is done."""


@dataclass(frozen=True, slots=True)
class Reflector:
    """Puts one question to a model, with more evidence each time."""

    chat: Chat
    asked: Answer
    is_open: bool

    def reflect(self, shown: Shown, searched: Sequence[str], may_search: bool) -> Reflection:
        """Ask once. A reply that cannot be used is asked for again."""
        names = ["citations", "answer", *["final", "search"] * may_search]
        names += ["own_knowledge"] * self.is_open
        instruction = "\n".join([_TASK, *(f'"{name}": {_FIELDS[name][0]}' for name in names)])
        shape = {name: _FIELDS[name][1] for name in names}
        evidence = [quotation(name, each) for name, each in shown.items()]
        data = {"evidence": evidence, "searched": searched, "question": self.asked.question}
        if self.asked.rewritten is not None:
            data["question_with_context_and_spelling_repaired"] = self.asked.rewritten
        check = partial(self._read, shown=shown, may_search=may_search)
        return self.chat.ask(instruction, data, check, shape)

    def _read(self, reply: Reply, shown: Shown, may_search: bool) -> Reflection:
        reply = {name.lower(): value for name, value in reply.items()}
        if not reply.keys() & {*_ANSWER_FIELDS, *_SEARCH_FIELDS, "own_knowledge"}:
            raise ValueError('it has no "answer"')
        listed = [reply.get(name) for name in _CITATION_FIELDS]
        answer, cited = cite(_text(reply, _ANSWER_FIELDS), listed, shown)
        search = " ".join(_text(reply, _SEARCH_FIELDS).split())[:_LONGEST_QUERY] * may_search
        known, _ = cite(_text(reply, ["own_knowledge"]) * self.is_open, None, {})
        if answer and not cited:
            if not (search or self.is_open):
                raise ValueError('its "answer" cites none of the evidence, and is not null')
            answer, known = "", (known or answer) * self.is_open
        if answer and str(reply.get("final")).lower() != "false":
            search = ""
        return Reflection(answer or None, cited, known or None, search or None)


def _text(reply: Reply, names: Sequence[str]) -> str:
    return next(filter(None, (_spelt(reply.get(name)) for name in names)), "")


def _spelt(value: object) -> str:
    """Give a field as text: it may come as a number, a list, or a word for nothing."""
    if isinstance(value, dict):
        return _text(value, ("text", *_ANSWER_FIELDS, *_SEARCH_FIELDS))
    if isinstance(value, list):
        return ", ".join(filter(None, map(_spelt, value)))
    text = str(value).strip()
    return "" if text.lower().rstrip(".。") in _NOTHING else text
