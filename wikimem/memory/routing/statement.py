"""A statement as the router reads it: words, each with a kind, a class and a vector."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from wikimem.memory.routing.lexicon import Lexicon
from wikimem.memory.routing.roles import GRAMMAR, ROLES, classify, is_past
from wikimem.memory.routing.spelling import UNITS, respell
from wikimem.text.folding import fold
from wikimem.text.scripts import UNSPACED, is_unspaced
from wikimem.text.words import stem

Kind = Literal["word", "name", "number", "code", "verb", "noun"]
"""Only Chinese words are told apart as verbs and nouns. English ones show their endings."""

_ENDINGS = ("s", "ing", "过")
_ALL_KINDS = get_args(Kind)
_PIECES = 4
_TAGS = np.dtype(
    [("key", "i8"), ("text", "i8"), ("kind", "i1"), ("content", "?"), ("pieces", "i8", _PIECES)]
)
_KEPT = 1 << 14

_LETTERS = rf"[^\W{UNSPACED}]+"
_TOKEN = re.compile(
    rf"[{UNSPACED}]+|'s\b"
    rf"|(?:(?<![A-Za-z0-9])(?:~?/|\.|--?))?{_LETTERS}(?:[-./:@\\+]+{_LETTERS})*[+#]*"
    r"|(?<=\b[A-Z])-(?!\w)|!=|[^\w\s.!?'\"`)\[\]“”‘《》「」·–—-]"
)
_NUMBER = re.compile(r"-?\d[\d.:]*")
_HYPHENATED = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
# The segmenter glues these to their neighbours, and then 不吃 and 吃 would share no word.
_PARTICLES = re.compile(
    "((?<!差)不(?![错久过同少仅但锈动丹列])|没|我们|我|(?<![目的])的(?![士确]))"
)
_KINDS: dict[str, Kind] = {"nr": "name", "ns": "name", "nt": "name", "nz": "name", "v": "verb"}
_SHORTEST_CASED_CODE = 6
"""Q3 and q3 are one quarter, but in a key or a path the case counts."""


@dataclass(frozen=True, slots=True)
class Word:
    """One word, number or sign."""

    text: str
    """Folded, except in a long code."""
    key: str
    """Equal for forms of one word."""
    kind: Kind
    role: str

    @property
    def is_content(self) -> bool:
        """Whether it says something of the topic."""
        return self.role not in GRAMMAR

    @property
    def is_literal(self) -> bool:
        """Whether no other word can mean the same."""
        return self.kind in ("number", "code") or self.role in ("month", "weekday")


@dataclass(frozen=True, slots=True)
class Statement:
    """All that is worked out once for a text, whatever it is compared with."""

    vectors: NDArray[np.float32]
    """[words, width], from the lexicon."""
    traits: NDArray[np.float32]
    """[words, traits]: what the network is told of each word alone."""
    tags: NDArray[np.void]
    """[words]: numbers that are equal where words are alike. 0 is left for padding."""
    literals: frozenset[str]
    units: frozenset[str]
    is_chinese: bool
    is_denial: bool


def split(text: str) -> tuple[Word, ...]:
    """Split a text into words."""
    tokens = _TOKEN.findall(respell(text))
    if text.isupper() and text.isascii():
        tokens = [token.lower() if token.isalpha() else token for token in tokens]
    elif tokens[:1] == ["A"]:
        tokens[0] = "a"
    found = [word for token in tokens for word in _words(token)]
    return tuple(found[:-1] if found and found[-1].role == "comma" else found)


def read(words: tuple[Word, ...], lexicon: Lexicon) -> Statement:
    """Describe one or more words."""
    words = tuple(part for word in words for part in _parts(word, lexicon))
    vectors = np.array([lexicon.vector(word.key) for word in words])
    traits = np.column_stack([[_traits(word) for word in words], vectors.any(axis=1)])
    # Within a sentence a capital marks a name, and Little Rock is not Small Rock.
    senses = [
        word.key if at and word.kind == "name" and word.text.isascii() else lexicon.sense(word.key)
        for at, word in enumerate(words)
    ]
    return Statement(
        vectors,
        traits.astype(np.float32),
        np.array(list(map(_tags, words, senses)), _TAGS),
        literals=frozenset(word.key for word in words if word.is_literal),
        units=frozenset(b.text for a, b in pairwise(words) if a.kind == "number") & UNITS,
        is_chinese=any(is_unspaced(word.text) for word in words),
        is_denial=any(word.role in ("not", "end") for word in words),
    )


def _parts(word: Word, lexicon: Lexicon) -> list[Word]:
    """Undo the segmenter's compounds, or 坐地铁 and 乘地铁 would share no word."""
    pieces = lexicon.pieces(word.key)
    if word.role or len(pieces) in (1, len(word.key)):
        return [word]
    return [_word(piece, word.kind) for piece in pieces]


@lru_cache(_KEPT)
def _traits(word: Word) -> NDArray[np.bool_]:
    kinds = [word.kind == kind for kind in _ALL_KINDS]
    roles = [word.role == role for role in ROLES]
    endings = [word.text.endswith(ending) for ending in _ENDINGS]
    others = is_past(word.text), is_unspaced(word.text), word.is_content
    return np.array([*kinds, *roles, *endings, *others])


def _tags(word: Word, sense: str) -> tuple[object, ...]:
    """Related words share pieces: a character in Chinese, and elsewhere their start."""
    start = [word.text if word.is_literal else word.text[:_PIECES]]
    pieces = [hash(piece) for piece in (word.text if is_unspaced(word.text) else start)]
    padded = (pieces + [0] * _PIECES)[:_PIECES]
    return hash(sense), hash(word.text), 1 + _ALL_KINDS.index(word.kind), word.is_content, padded


def _words(token: str) -> Iterator[Word]:
    if is_unspaced(token):
        import rjieba  # Its dictionary takes a while to load, and English never needs it.

        for run in _PARTICLES.split(token):
            for text, tag in rjieba.tag(run):
                yield _word(text, _KINDS.get(tag[:2], "noun" if "n" in tag else "word"))
    elif _NUMBER.fullmatch(token):
        yield Word(token, token, "number", "")
    elif token.isupper() and token.isalpha() and token not in ("I", "AM", "PM"):
        # US is not "us", and the A of vitamin A is no article.
        key = stem(fold(token))
        yield Word(fold(token), key, "code" if len(token) == 1 else "name", "")
    elif _HYPHENATED.fullmatch(token):
        for part in token.split("-"):
            yield _word(fold(part), "word" if part.islower() else "name")
    elif token == "'s" or (len(token) == 1 and token != "-"):
        yield _word(token, "word")
    else:
        code = token if len(token) >= _SHORTEST_CASED_CODE else fold(token)
        yield Word(code, code, "code", "")


def _word(text: str, kind: Kind) -> Word:
    role, key = classify(text)
    return Word(text, key, "word" if role else kind, role)
