"""Literals: the parts of a question that are meant letter for letter, and how they are compared."""

import re
from collections.abc import Iterator
from typing import Literal as OneOf
from typing import NamedTuple

from wikimem.text.folding import fold, fold_width
from wikimem.text.words import terms, topic_terms

Kind = OneOf["quoted", "identifier", "question", "title"]

_QUOTED = (
    r'"([^"\n]+)"|“([^”\n]+)”|`+([^`\n]+)`|「([^」\n]+)」|『([^』\n]+)』'
    r"|(?<!\w)['‘]([^'’\n]+)['’](?!\w)"
)
_TOKEN = r"[!-~]+"
_IDENTIFIER = (
    r"\w_|_\w|\w::\w|[\w.]@\w|://|\w\(\)|^--?[a-z]{2}|[a-z][A-Z][a-z]"  # Code and addresses.
    r"|\w\w\.[A-Za-z]\w|^v\d+\.\d|/.*/|\\\w|\w=\w"  # Files, versions, paths, settings.
    r"|\d{6}|\d[-.]\d+[-.]\d|\d{4}\.\d{4}"  # Long numbers: orders, ISBNs, dates, arXiv.
    r"|^(?=.{5})(?=.*[A-Za-z][-#]?\d\d)|[A-Za-z]\d+[A-Za-z]+\d"  # Error codes, tickets, hashes.
)
_ISBN = r"(?<![\w-])(?:97[89]-?)?\d(?:-?\d){8}-?[\dxX](?![\w-])"
_NAMES_ONE_THING = r"@|://|\d{3}"
_VERSION_PREFIX = r"(?<!\w)v(?=\d+\.\d)"
_STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")
_OPENING = "([{<\"'`*“‘"
_CLOSING = ".,;:!?)]}>\"'`*”’。"
_WORD_CHARACTERS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789_")


class Literal(NamedTuple):
    """A stretch of a question, flattened."""

    text: str
    kind: Kind

    @property
    def is_date(self) -> bool:
        """Whether it is a day in figures, and not quoted."""
        return self.kind != "quoted" and bool(re.fullmatch(r"\d{4}[-/]\d\d?[-/]\d\d?", self.text))


def find_literals(question: str) -> list[Literal]:
    """List a question's quoted phrases and identifiers, and then the question as a whole."""
    question = fold_width(question)
    found = [Literal(flatten("".join(parts)), "quoted") for parts in re.findall(_QUOTED, question)]
    for token in re.findall(_TOKEN, question):
        if re.search(_IDENTIFIER, token := token.lstrip(_OPENING)):
            name = token.rstrip(_CLOSING).removesuffix("(").removesuffix("'s")
            found.append(Literal(flatten(name), "identifier"))
    found.append(Literal(bare(question), "question"))
    return [*{literal.text: literal for literal in reversed(found) if literal.text}.values()][::-1]


def is_about_an_identifier(question: str) -> bool:
    """Tell whether most of a question is an address or a number, such as a ticket's or an ISBN."""
    return any(
        kind == "identifier"
        and re.search(_NAMES_ONE_THING, text)
        and 2 * len(topic_terms(text)) >= len(topic_terms(flatten(question)))
        for text, kind in find_literals(question)
    )


def flatten(text: str) -> str:
    """Drop what does not count in a literal: case, spacing, an ISBN's hyphens, a version's v."""
    flat = " ".join(fold(text).split())
    if not flat.isascii():
        flat = flat.translate(_STRAIGHT_QUOTES)
    if re.search(r"\d[-.]\d", flat):
        flat = re.sub(_ISBN, lambda isbn: isbn[0].replace("-", ""), flat)
        flat = re.sub(_VERSION_PREFIX, "", flat)
    return flat


def bare(text: str) -> str:
    """Flatten a text, and drop the quotes and punctuation round it."""
    flat = flatten(text)
    return flat.lstrip(_OPENING).rstrip(_CLOSING) or flat


def holds(flat: str, literal: str, *, alone: bool = False) -> bool:
    """Tell whether a flattened text holds a literal, and not just as part of a longer word.

    With `alone`, it must not be the start or end of a longer address or dotted name either.
    """
    for start in _places(flat, literal):
        before, after = flat[max(start - 2, 0) : start][::-1], flat[start + len(literal) :][:2]
        if not (_runs_on(literal[0], before, alone) or _runs_on(literal[-1], after, alone)):
            return True
    return False


def unseen_terms(source: str, plain: str) -> set[str]:
    """Give the terms by which a literal finds Markdown, but which its plain text may lack."""
    markup = set(source.split()).difference(plain.split())
    return set(terms(flatten(" ".join([*markup, *re.findall(_ISBN, source)]))))


def _places(text: str, part: str) -> Iterator[int]:
    start = text.find(part)
    while start >= 0:
        yield start
        start = text.find(part, start + 1)


def _runs_on(end: str, beyond: str, alone: bool) -> bool:
    """Tell whether a word goes on past a literal's first or last character."""
    if alone and beyond[:1] in ("-", ".", "/") and beyond[1:] in _WORD_CHARACTERS:
        return True
    return end in _WORD_CHARACTERS and beyond[:1] in _WORD_CHARACTERS
