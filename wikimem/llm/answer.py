"""`ask --answer`: retrieve, let the LLM answer with citations or name what is missing, repeat."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from heapq import merge
from itertools import chain, zip_longest

from wikimem.errors import WikimemError
from wikimem.graph.names import name_key
from wikimem.llm.client import Chat, required_chat
from wikimem.llm.replies import Reply, to_json
from wikimem.results import Answer, Evidence, Result, WrittenAnswer

_CONTEXT = 4096
"""The tokens of Ollama's context, past which it cuts a prompt in silence."""
_EVIDENCE_SHARE = 0.65
"""The rest is for the instructions, the thinking and the reply."""
_ASCII_TOKENS = 0.26
"""Tokens for each byte of English in JSON."""
_OTHER_TOKENS = 0.6
"""And for each other byte. That is what Chinese costs with SmolLM2, a small vocabulary."""

_LONGEST_PASSAGE = 1_500
"""Characters. Only addresses, comments and pasted data make a passage's Markdown longer."""

_Shown = Mapping[str, Evidence]
"""The passages of one call, by the ids that the model cites."""

_ID = re.compile(r"E?(\d{1,4})", re.IGNORECASE)
_SEPARATOR = r"\s*[,;，；、]\s*"
_NAMES = rf"E\d+(?:{_SEPARATOR}E?\d+)*|\d\d?|[^][【】\n]{{1,300}}\.(?:md|markdown)"
_CODE = r"```.*?```|`[^`\n]*`|[A-Za-z_](?:\[\d+\])+|\[\[[^]\n]*\]\]"
# Code, `items[0]` and wikilinks are matched first, so that they are left alone.
_MARKER = re.compile(rf"{_CODE}|(?P<gap> ?)[\[【]\^?(?P<names>{_NAMES})[\]】](?!\()", re.DOTALL)
_REPEATED = re.compile(r"(\[\d+\])(?: ?\1)+")
_NAMING_FIELDS = ("id", "path", "source", "page", "title")

_TASK = """Answer the question from the evidence, which is passages of the user's notes.
Where dated passages disagree, the latest holds. Reply with these fields:"""
_TEXT_OR_NULL: dict[str, object] = {"anyOf": [{"type": "string"}, {"type": "null"}]}
"""LM Studio refuses a list of types."""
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

# The names that we ask for come first. Models often use the others instead.
_ANSWER_FIELDS = ("answer", "final_answer")
_CITATION_FIELDS = ("citations", "citation", "sources", "evidence")
_SEARCH_FIELDS = ("search", "query", "next_query", "follow_up", "missing")
_NULL_WORDS = frozenset({"", "null", "none", "n/a", "unknown", "无", "未知"})
_LONGEST_QUERY = 300


@dataclass(frozen=True, slots=True)
class _Reflection:
    """The model's reply, checked. There is an `answer` only if some passage is `cited`."""

    answer: str | None
    cited: tuple[Evidence, ...]
    own_knowledge: str | None
    search: str | None
    """The next query, unless the model is done."""


def answer(
    first: Answer,
    search: Callable[[str], Answer],
    *,
    rounds: int,
    open: bool,  # noqa: A002 - named as the option is.
    on_round: Callable[[int, str], None],
) -> WrittenAnswer:
    """Answer the question that `first` ranks pages for, with at most `rounds` queries.

    If the LLM is not set or fails, the pages still come back, with the reason in `error`.
    """
    written = WrittenAnswer(**{field.name: getattr(first, field.name) for field in fields(first)})
    if not first.question.strip():
        return written
    queries, pool = [first.rewritten or first.question], _EvidencePool()
    pool.add(first.results)

    def follow_up(query: str) -> None:
        queries.append(query)
        on_round(len(queries), query)
        pool.add(search(query).results)

    try:
        reflector = _Reflector(required_chat(), first, open)
        on_round(1, queries[0])
        last = _reflect_until_done(reflector, pool, queries, follow_up, rounds)
    except WikimemError as error:
        return replace(written, rounds=tuple(queries), error=str(error))
    cited = last.cited if last.answer else ()
    return replace(
        written,
        results=pool.ranked(first.results, cited),
        answer=last.answer,
        citations=tuple(dict.fromkeys(each.path for each in cited)),
        evidence=cited,
        own_knowledge=last.own_knowledge,
        rounds=tuple(queries),
    )


def _context_tokens() -> int:
    given = os.environ.get("WIKIMEM_LLM_CONTEXT") or str(_CONTEXT)
    if not given.isdecimal() or int(given) < _CONTEXT // 2:
        raise WikimemError("WIKIMEM_LLM_CONTEXT is not a number of tokens. Set it like 8192.")
    return int(given)


def _tokens(text: str) -> float:
    plain = len(text.encode("ascii", "ignore"))
    return _ASCII_TOKENS * plain + _OTHER_TOKENS * (len(text.encode()) - plain)


def _reflect_until_done(
    reflector: "_Reflector",
    pool: "_EvidencePool",
    queries: list[str],
    follow_up: Callable[[str], None],
    rounds: int,
) -> _Reflection:
    """Ask and search in turn, until the model is done or the rounds run out."""
    useful: tuple[Evidence, ...] = ()
    while len(queries) < rounds:
        reflection = reflector.reflect(pool.shown(useful), queries, may_search=True)
        if reflection.search is None:
            return reflection
        useful = (*reflection.cited, *useful)
        if name_key(reflection.search) in map(name_key, queries):
            break  # It would find the same pages, so the model must answer from those.
        follow_up(reflection.search)
    return reflector.reflect(pool.shown(useful), queries, may_search=False)


class _EvidencePool:
    """The passages that the rounds have retrieved. A passage keeps its id from round to round."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, str], str] = {}
        self._passages: dict[str, Evidence] = {}
        self._rounds: list[list[str]] = []
        self._pages: dict[str, Result] = {}

    def add(self, results: Sequence[Result]) -> None:
        """Take in one round's pages: the best passage of each, then the rest by score."""
        for page in results:
            self._pages.setdefault(page.path, page)
        # A conclusion whose evidence has changed would only repeat what may no longer hold.
        found = [[Evidence(r.path, r.title, p) for p in r.passages if not p.stale] for r in results]
        best = [each for page in found for each in page[:1]]
        rest = sorted((e for page in found for e in page[1:]), key=lambda e: -e.passage.score)
        self._rounds.append([self._id(each) for each in best + rest])

    def shown(self, useful: Iterable[Evidence]) -> _Shown:
        """Fill one call's budget with the `useful` passages, then from each round in turn."""
        in_turn = filter(None, chain.from_iterable(zip_longest(*reversed(self._rounds))))
        chosen, room = set(), _EVIDENCE_SHARE * _context_tokens()
        for name in dict.fromkeys(chain(map(self._id, useful), in_turn)):
            size = _tokens(to_json([_passage_json(name, self._passages[name])]))
            if size <= room:
                chosen.add(name)
                room -= size
        return {name: each for name, each in self._passages.items() if name in chosen}

    def ranked(self, first: Sequence[Result], cited: Sequence[Evidence]) -> tuple[Result, ...]:
        """Give the first round's pages, whose weakest make way for cited pages found later."""
        paths = list(dict.fromkeys(each.path for each in cited))
        in_first = {page.path for page in first}
        later = [self._pages[path] for path in paths if path not in in_first]
        later.sort(key=lambda page: -page.score)
        uncited = [page.path for page in first if page.path not in paths]
        kept = {*paths, *uncited[: max(len(uncited) - len(later), 0)]}
        pages = merge(first, later, key=lambda page: -page.score)
        return tuple(_with_passages(page, cited) for page in pages if page.path in kept)

    def _id(self, evidence: Evidence) -> str:
        name = self._ids.setdefault(
            (evidence.path, evidence.passage.text), f"E{len(self._ids) + 1}"
        )
        self._passages.setdefault(name, evidence)
        return name


def _passage_json(name: str, evidence: Evidence) -> dict[str, str]:
    """Give the JSON object by which the model sees one passage."""
    passage = evidence.passage
    text = passage.text if len(passage.text) <= _LONGEST_PASSAGE else passage.plain
    found = {
        "id": name,
        "path": evidence.path,
        "title": evidence.title,
        "heading": passage.heading,
        "date": passage.date,
        "archived": passage.archived,
        "text": text[:_LONGEST_PASSAGE],
    }
    return {field: str(value) for field, value in found.items() if value}


def _with_passages(page: Result, cited: Sequence[Evidence]) -> Result:
    """Add to a result its cited passages that only a later round retrieved."""
    present = {passage.text for passage in page.passages}
    more = [e.passage for e in cited if e.path == page.path and e.passage.text not in present]
    return replace(page, passages=(*page.passages, *more))


@dataclass(frozen=True, slots=True)
class _Reflector:
    """Puts one question to a model, with more evidence each time."""

    chat: Chat
    asked: Answer
    allow_own_knowledge: bool

    def reflect(self, shown: _Shown, searched: Sequence[str], may_search: bool) -> _Reflection:
        """Ask once. A reply that cannot be used is asked for again."""
        names = ["citations", "answer", *["final", "search"] * may_search]
        names += ["own_knowledge"] * self.allow_own_knowledge
        instruction = "\n".join([_TASK, *(f'"{name}": {_FIELDS[name][0]}' for name in names)])
        shape = {name: _FIELDS[name][1] for name in names}
        evidence = [_passage_json(name, each) for name, each in shown.items()]
        data = {"evidence": evidence, "searched": searched, "question": self.asked.question}
        if self.asked.rewritten is not None:
            data["question_with_context_and_spelling_repaired"] = self.asked.rewritten
        check = partial(self._parse, shown=shown, may_search=may_search)
        return self.chat.ask(instruction, data, check, shape)

    def _parse(self, reply: Reply, shown: _Shown, may_search: bool) -> _Reflection:
        """Read a reply. Raise ValueError if it has no answer field, or cites nothing for one."""
        reply = {name.lower(): value for name, value in reply.items()}
        if not reply.keys() & {*_ANSWER_FIELDS, *_SEARCH_FIELDS, "own_knowledge"}:
            raise ValueError('it has no "answer"')
        listed = [reply.get(name) for name in _CITATION_FIELDS]
        answer, cited = _renumber_citations(_first_text(reply, _ANSWER_FIELDS), listed, shown)
        search = " ".join(_first_text(reply, _SEARCH_FIELDS).split())[:_LONGEST_QUERY] * may_search
        known, _ = _renumber_citations(
            _first_text(reply, ["own_knowledge"]) * self.allow_own_knowledge, None, {}
        )
        if answer and not cited:
            if not (search or self.allow_own_knowledge):
                raise ValueError('its "answer" cites none of the evidence, and is not null')
            answer, known = "", (known or answer) * self.allow_own_knowledge
        if answer and str(reply.get("final")).lower() != "false":
            search = ""
        return _Reflection(answer or None, cited, known or None, search or None)


def _first_text(reply: Reply, names: Sequence[str]) -> str:
    """Give the first of these fields that is not empty, as text."""
    return next(filter(None, (_as_text(reply.get(name)) for name in names)), "")


def _as_text(value: object) -> str:
    """Give a field as text. It may come as a number, a list, an object, or a word for null."""
    if isinstance(value, dict):
        return _first_text(value, ("text", *_ANSWER_FIELDS, *_SEARCH_FIELDS))
    if isinstance(value, list):
        return ", ".join(filter(None, map(_as_text, value)))
    text = str(value).strip()
    return "" if text.lower().rstrip(".。") in _NULL_WORDS else text


def _renumber_citations(
    text: str, listed: object, shown: _Shown
) -> tuple[str, tuple[Evidence, ...]]:
    """Number a text's citation markers by page. Also give the passages cited there or `listed`."""
    cited: dict[Evidence, None] = {}

    def number(evidence: Evidence) -> str:
        cited[evidence] = None
        paths = list(dict.fromkeys(each.path for each in cited))
        return f"[{paths.index(evidence.path) + 1}]"

    def renumbered(marker: re.Match[str]) -> str:
        if not (names := marker["names"]):
            return marker[0]
        numbers = "".join(dict.fromkeys(map(number, _resolve_citation(names, shown))))
        return numbers and marker["gap"] + numbers

    text = _REPEATED.sub(r"\1", _MARKER.sub(renumbered, text))
    cited.update(dict.fromkeys(_resolve_citation(listed, shown)))
    return text.strip(), tuple(cited)


def _resolve_citation(citation: object, shown: _Shown) -> Iterator[Evidence]:
    """Yield the passages that an id, a path or a title stands for, however it is wrapped."""
    if isinstance(citation, list):
        for each in citation:
            yield from _resolve_citation(each, shown)
    elif isinstance(citation, dict):
        names = (citation[field] for field in _NAMING_FIELDS if field in citation)
        yield from _resolve_citation(next(names, None), shown)
    elif type(citation) in (str, int):
        name = str(citation).strip("[]【】 ")
        ids = [_ID.fullmatch(piece) for piece in re.split(_SEPARATOR, name)]
        if all(ids):
            yield from filter(None, (shown.get(f"E{int(each[1])}") for each in ids if each))
        else:
            yield from (each for each in shown.values() if name in (each.path, each.title))
