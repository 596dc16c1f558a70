"""Parses a query in Obsidian's search syntax, and tests a page against it."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Literal, Protocol

from wikimem.errors import WikimemError
from wikimem.store.page_queries import PageSource
from wikimem.text.folding import compose, fold_case
from wikimem.text.scripts import UNSPACED, is_unspaced
from wikimem.vault.tasks import Checkbox, find_tasks

if TYPE_CHECKING:
    from lark import Lark, Token, Tree

_MAX_DEPTH = 50

_GRAMMAR = r"""
?any: all (_OR all)*
?all: term+
?term: atom | _NOT term -> negated | OPERATOR term -> operator
     | _OPEN KEY _CLOSE -> property | _OPEN KEY _COLON any _CLOSE -> property
?atom: WORD | PHRASE | "(" any ")"

_OR.3: /OR(?![^\s()"])/
OPERATOR.2: /(?i:file|path|content|tag|(match|ignore)-case|line|block|section|task(-todo|-done)?):/
_NOT.2: /-(?=[^\s)\]-])/
_OPEN: /\[(?!\[)/
_CLOSE: "]"
_COLON: ":"
KEY: /"[^"]+"|[^\s:"\[\]][^:"\[\]]*/
PHRASE: /"(\\.|[^"\\])*"/ | /“[^”]*”/
WORD: /(\[\[[^\[\]]*\]\]|[^\s()"“\[\]])+(\(\))?/
%ignore /\s+/
"""
_MENDS = {
    '"': 'Close the quotation mark, or write \\" inside a phrase',
    "“": "Close the quotation mark",
    ")": "Give this bracket a term before it and an opening bracket, or put it in quotes",
    "]": "Write a property as [key:value], or put the bracket in quotes",
    "[": "Write a property as [key:value], or put the bracket in quotes",
    "O": "Put a term on each side of OR",
    "": "Close any open bracket, and put a term after OR or a colon",
}
_LETTER = rf"[^\W_{UNSPACED}]"
_ITEM = re.compile(r"[ \t>]*(?:[-*+]|\d+[.)])\s")
_HEADING = re.compile(r"(?:[ \t]*- )?#{1,6} ")

Lines = Sequence[tuple[int, str]]


class Subject:
    """A page, or the part of it that an operator is looking at."""

    def __init__(self, page: PageSource, part: Lines | None = None) -> None:
        self.page, self._part = page, part

    @property
    def name(self) -> str:
        """The file's name, where that is searched too."""
        stem = self.page.path.rpartition("/")[2].rpartition(".")[0]
        return compose(stem) if self._part is None else ""

    @cached_property
    def lines(self) -> Lines:
        """Its lines, with their numbers."""
        return self.page.lines() if self._part is None else self._part

    @cached_property
    def text(self) -> str:
        """All that a bare word is sought in."""
        if self._part is None:
            return f"{self.page.text()}\n\0{self.name}"
        return "\n".join([*(line for _, line in self._part), "\0"])


class Condition(Protocol):
    """A parsed query, or a part of one."""

    def holds(self, subject: Subject) -> bool:
        """Test a page."""

    def reads_text(self) -> bool:
        """Tell whether that test needs the page's text."""

    def clues(self) -> list[list[str]] | None:
        """List alternatives. A page that passes holds all texts of one. None if any page may."""

    def sought(self) -> Iterator[re.Pattern[str]]:
        """Yield the patterns that a page is found for, to show in it."""


@dataclass(frozen=True, slots=True)
class _Text:
    text: str
    pattern: re.Pattern[str]
    source: str = ""
    """What it is sought in, if that is not the page's text: `file`, `path` or `tag`."""

    def holds(self, subject: Subject) -> bool:
        page = subject.page
        if self.source == "tag":
            return any(map(self.pattern.match, json.loads(page.tags)))
        path = page.path.rpartition("/")[2] if self.source == "file" else page.path
        return bool(self.pattern.search(compose(path) if self.source else subject.text))

    def reads_text(self) -> bool:
        return not self.source

    def clues(self) -> list[list[str]] | None:
        # SQLite folds only ASCII, and a run of Chinese may be cut between passages.
        runs = re.findall("[A-Za-z0-9]{2,}", self.text) or list(filter(is_unspaced, self.text))
        return [runs[:4]] if runs and not self.source else None

    def sought(self) -> Iterator[re.Pattern[str]]:
        yield from () if self.source else (self.pattern,)


@dataclass(frozen=True, slots=True)
class _Group:
    kind: Literal["any", "all"]
    parts: Sequence[Condition]

    def holds(self, subject: Subject) -> bool:
        return (any if self.kind == "any" else all)(part.holds(subject) for part in self.parts)

    def reads_text(self) -> bool:
        return any(part.reads_text() for part in self.parts)

    def clues(self) -> list[list[str]] | None:
        known = [clues for part in self.parts if (clues := part.clues()) is not None]
        if self.kind == "any":
            return (
                [one for clues in known for one in clues] if len(known) == len(self.parts) else None
            )
        needed = [text for clues in known if len(clues) == 1 for text in clues[0]]
        return [needed] if needed else next(iter(known), None)

    def sought(self) -> Iterator[re.Pattern[str]]:
        return (pattern for part in self.parts for pattern in part.sought())


@dataclass(frozen=True, slots=True)
class _Not:
    part: Condition

    def holds(self, subject: Subject) -> bool:
        return not self.part.holds(subject)

    def reads_text(self) -> bool:
        return self.part.reads_text()

    def clues(self) -> None:
        return None

    def sought(self) -> Iterator[re.Pattern[str]]:
        return iter(())


@dataclass(frozen=True, slots=True)
class _Within:
    """Holds if one line, block, section, task or property of a page meets a condition."""

    unit: str
    part: Condition
    key: str = ""

    def holds(self, subject: Subject) -> bool:
        if self.unit == "property":
            properties = json.loads(subject.page.properties)
            values = (own for key, own in properties.items() if fold_case(key) == self.key)
            units: Iterator[Lines] = ([(0, value) for value in own] for own in values)
        else:
            units = _units(self.unit, subject.lines)
        return any(self.part.holds(Subject(subject.page, lines)) for lines in units)

    def reads_text(self) -> bool:
        return self.unit != "property"

    def clues(self) -> list[list[str]] | None:
        return None if self.unit == "property" else self.part.clues()

    def sought(self) -> Iterator[re.Pattern[str]]:
        return self.part.sought()


def parse_query(query: str) -> Condition:
    """Parse a query, or name the place where it is malformed. A blank one passes every page."""
    query = compose(query.encode(errors="replace").decode())
    if re.fullmatch(r"[\w\s]*", query) and "OR" not in query:  # The parser is slow to load.
        return _Group("all", [_Text(word, phrase_pattern(word)) for word in query.split()])
    from lark import UnexpectedInput

    try:
        return _condition(_parser().parse(query), "", re.IGNORECASE, 0)
    except UnexpectedInput as error:
        is_end = getattr(getattr(error, "token", None), "type", "") == "$END"
        at = len(query) if is_end else error.pos_in_stream or 0
        place = "at its end" if is_end else f"at character {at + 1}, “{query[at : at + 20]}”"
        mend = _MENDS.get(query[at : at + 1], "Put that text in quotes")
        raise WikimemError(f"The query is malformed {place}.\n{mend}.") from None


def phrase_pattern(
    text: str, flags: int = re.IGNORECASE, *, is_prefix: bool = False
) -> re.Pattern[str]:
    """Match a text as whole words, with any white space between them."""
    first, *rest = map(re.escape, text.split() or [""])
    # A look-behind after the first word lets `re` skip ahead to that word.
    before = f"(?<!{_LETTER}{first})" * bool(re.match(_LETTER, text.lstrip()))
    after = f"(?!{_LETTER})" * bool(re.match(_LETTER, text.rstrip()[-1:]) and not is_prefix)
    return re.compile(r"\s+".join([first + before, *rest]) + after, flags)


@cache
def _parser() -> "Lark":
    from lark import Lark

    return Lark(_GRAMMAR, start="any", parser="lalr")


def _condition(node: "Tree[Any] | Token", source: str, flags: int, depth: int) -> Condition:
    if isinstance(node, str):
        return _text(node, source, flags)
    if depth > _MAX_DEPTH:
        raise WikimemError(f"The query is nested over {_MAX_DEPTH} deep. Simplify it.")
    first, last = node.children[0], node.children[-1]
    if node.data == "property":
        part = _Group("all", ()) if first is last else _condition(last, "", flags, depth + 1)
        return _Within("property", part, fold_case(str(first).strip(' "')))
    if node.data == "operator":
        name = str(first)[:-1].lower()
        flags = {"match-case": 0, "ignore-case": re.IGNORECASE}.get(name, flags)
        is_source = name in ("file", "path", "tag")
        part = _condition(last, name if is_source else source, flags, depth + 1)
        return part if is_source or name.endswith("case") else _Within(name, part)
    parts = [_condition(child, source, flags, depth + 1) for child in node.children]
    if node.data == "negated":
        return _Not(parts[0])
    return _Group("any" if node.data == "any" else "all", parts)


def _text(token: "Token", source: str, flags: int) -> _Text:
    is_prefix = token.type == "WORD" and len(token) > 1 and token.endswith("*")
    quoted = re.sub(r'\\(["\\])', r"\1", token[1:-1])
    text = quoted if token.type == "PHRASE" else token[:-1] if is_prefix else str(token)
    if source == "tag":  # A tag takes in those nested under it.
        name = re.escape(text.removeprefix("#").rstrip("/"))
        return _Text(text, re.compile(name if is_prefix else f"{name}(?:/|$)", flags), source)
    if source:
        return _Text(text, re.compile(re.escape(text), flags), source)
    return _Text(text, phrase_pattern(text, flags, is_prefix=is_prefix))


def tasks_of(lines: Lines, state: str) -> list[Checkbox]:
    """List the tasks that are `open` or `done`, or with any other state all."""
    return [t for t in find_tasks(lines) if state != ("open" if t.is_done else "done")]


def _units(unit: str, lines: Lines) -> Iterator[Lines]:
    if unit.startswith("task"):
        state = {"task-todo": "open", "task-done": "done"}.get(unit, "")
        yield from ([(task.number, task.text)] for task in tasks_of(lines, state))
        return
    part: list[tuple[int, str]] = []
    for number, line in lines:
        is_heading = bool(_HEADING.match(line))
        is_block = (
            is_heading
            or _ITEM.match(line)
            or (part and (number > part[-1][0] + 1 or not line.strip()))
        )
        if part and {"line": True, "section": is_heading, "block": is_block}.get(unit):
            yield part
            part = []
        part.append((number, line))
    yield part
