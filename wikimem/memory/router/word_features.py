"""Splits a statement into words for the router, each with a kind, a class and a vector.

The vectors come from a lexicon that ships with the router, so that synonyms and translations are
seen whatever the vault's encoder.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from wikimem.memory.router.normalize import UNITS, normalize
from wikimem.text.folding import fold_accents
from wikimem.text.scripts import UNSPACED, is_unspaced
from wikimem.text.time_phrases import MONTHS, WEEKDAYS
from wikimem.text.words import stem

LONGEST_PIECE = 4
"""In Chinese characters."""
_CACHED_WORDS = 1 << 14

# Words of one of these classes count as the same word.
_ALIKE = {
    "self": "i me my mine myself user 我 用户 本人",
    "we": "we us our ours 我们 咱们",
    "the": "the",
    "a": "a an",
    "'s": "'s 的",
    "of": "of",
    "is": "is are am be 是 为 : =",
    "was": "was were been",
    "has": "has have had having 有",
    "do": "do does did",
    "not": "not no never neither nor 不 没 未 从未 从不 无法 并非 无",
    "and": "and & 和 与 及 以及 并且 而且",
    "comma": ", ; 、 。 (",
    "in": "in at on 在 于",
    "by": "by 由 被",
    "from": "from 从",
    "to": "to into 到 至 成",
    "can": "can able 会 能 可以",
    "named": "named called 叫 名叫 叫做",
    "also": "also too another additionally 也 还 又 另外 同时",
    "now": "now currently nowadays presently anymore 现在 目前 如今 现已 当前 现 已 已经 再",
    "formerly": "formerly previously former once originally 曾 曾经 以前 之前 原来 过去 原先",
    "each": "each every per 每",
}
# Words of these keep their own meaning.
_AKIN = {
    "done": "了",
    "ever": "过",
    "pronoun": "he she it they his her its their him them this that which who 他 她 它 他们 这 那",
    "preposition": "for with as about under over near during than 给 对 跟 用 比 把 向",
    "order": "before after above below until since 前 后 以后 之后 以上 以下",
    "but": "but however instead rather 但 但是 而是 而",
    "will": "will would plans wants hopes might maybe if 将 打算 计划 想 希望 可能 如果",
    "only": """only favourite favorite main primary current default best latest
        最 只有 只是 唯一 主要 默认""",
    "change": """moved switched changed renamed replaced became become relocated upgraded migrated
        raised lowered increased decreased reduced rescheduled postponed promoted transferred new
        updated 改 换 搬 变 升 降 涨 调 迁 转 推迟 提前 跳槽 新 更名 更新""",
    "end": """stopped quit quitted left sold cancelled canceled dropped resigned retired ended
        removed divorced ceased discontinued without 戒 停止 离开 辞 卖掉 卖了 取消 退出 放弃 离职
        离婚 停 搬离 分手 弃用 卸任 终止 停用 退订 下线""",
    "when": """yesterday today tomorrow tonight last next ago recently 昨天 今天 明天 昨晚 上周 这周
        本周 下周 上个月 下个月 去年 今年 明年 最近""",
    "month": " ".join(MONTHS),
    "weekday": " ".join(f"{day} {day}s" for day in WEEKDAYS),
}
# A Chinese verb takes its result as a suffix: 搬到, 改为, 换成, 戒掉.
_OPEN_ENDED = {"change": "到 为 成 用 至 去 了 级 职 整 移 任 名 回", "end": "掉 了 职 去 烟 酒 用"}

_ROLES = (*_ALIKE, *_AKIN)
_TELLING = {"self", "we", "will", "only", "change", "end", "when", "month", "weekday", "order"}
_GRAMMAR = frozenset(_ROLES) - _TELLING
"""The classes whose words say nothing of the topic."""

_ROLE_OF = {word: role for role, words in (_ALIKE | _AKIN).items() for word in words.split()}
_ROLE_OF |= {
    verb + suffix: role
    for role, suffixes in _OPEN_ENDED.items()
    for verb in _AKIN[role].split()
    for suffix in suffixes.split()
    if len(verb) == 1
}

IRREGULAR_PAST = frozenset(
    """was were had did ate became began bought broke brought built came caught chose drank drew
    drove fell felt flew forgot found gave got grew heard held kept knew left lost made met paid ran
    rang rode rose said sang sat saw sent slept sold spent spoke stood swam taught thought threw
    told took went woke won wore wrote""".split()  # noqa: SIM905
)

Kind = Literal["word", "name", "number", "code", "verb", "noun"]
"""Only Chinese words are told apart as verbs and nouns. English ones show their endings."""

_ENDINGS = ("s", "ing", "过")
_ALL_KINDS = get_args(Kind)
_PIECES = 4
_TAGS = np.dtype(
    [("key", "i8"), ("text", "i8"), ("kind", "i1"), ("content", "?"), ("pieces", "i8", _PIECES)]
)
_CACHED_TRAITS = 1 << 14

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
        return self.role not in _GRAMMAR

    @property
    def is_literal(self) -> bool:
        """Whether no other word can mean the same."""
        return self.kind in ("number", "code") or self.role in ("month", "weekday")


@dataclass(frozen=True, slots=True)
class ParsedStatement:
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


class Lexicon:
    """Vectors for English stems and Chinese words, the commonest first.

    Synonyms share a row, whose key lists them with spaces between.
    """

    def __init__(self, keys: Sequence[str], vectors: NDArray[np.int8]) -> None:
        self.keys, self.vectors = keys, vectors
        self.vector = lru_cache(_CACHED_WORDS)(self._vector)
        self._rows = {word: row for row, key in enumerate(keys) for word in key.split()}

    def sense(self, key: str) -> str:
        """Give a key that is equal for a word and its synonyms."""
        return self.keys[self._rows[key]] if key in self._rows else key

    def pieces(self, key: str) -> list[str]:
        """Spell a Chinese word with the longest words that have rows. Others stay whole."""
        if key in self._rows or not is_unspaced(key):
            return [key]
        pieces = []
        while key:
            size = next((n for n in range(LONGEST_PIECE, 1, -1) if key[:n] in self._rows), 1)
            pieces.append(key[:size])
            key = key[size:]
        return pieces

    def _vector(self, key: str) -> NDArray[np.float32]:
        """Give a vector of length 1, or zeros for a word that is not known."""
        rows = [self._rows[piece] for piece in self.pieces(key) if piece in self._rows]
        total = self.vectors[rows].sum(axis=0, dtype=np.float32)
        return np.asarray(total / max(float(np.linalg.norm(total)), 1.0), np.float32)


def split_words(text: str) -> tuple[Word, ...]:
    """Split a text into words."""
    tokens = _TOKEN.findall(normalize(text))
    if text.isupper() and text.isascii():
        tokens = [token.lower() if token.isalpha() else token for token in tokens]
    elif tokens[:1] == ["A"]:
        tokens[0] = "a"
    found = [word for token in tokens for word in _words(token)]
    return tuple(found[:-1] if found and found[-1].role == "comma" else found)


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
        key = stem(fold_accents(token))
        yield Word(fold_accents(token), key, "code" if len(token) == 1 else "name", "")
    elif _HYPHENATED.fullmatch(token):
        for part in token.split("-"):
            yield _word(fold_accents(part), "word" if part.islower() else "name")
    elif token == "'s" or (len(token) == 1 and token != "-"):
        yield _word(token, "word")
    else:
        code = token if len(token) >= _SHORTEST_CASED_CODE else fold_accents(token)
        yield Word(code, code, "code", "")


def _word(text: str, kind: Kind) -> Word:
    role, key = _classify(text)
    return Word(text, key, "word" if role else kind, role)


def _classify(word: str) -> tuple[str, str]:
    """Give a folded word's class, or "", and the key under which it equals other words."""
    role = _ROLE_OF.get(word, "")
    return role, role if role in _ALIKE else stem(word)


def parse_statement(words: tuple[Word, ...], lexicon: Lexicon) -> ParsedStatement:
    """Compute the features of a statement of one or more words."""
    words = tuple(part for word in words for part in _parts(word, lexicon))
    vectors = np.array([lexicon.vector(word.key) for word in words])
    traits = np.column_stack([[_traits(word) for word in words], vectors.any(axis=1)])
    # Within a sentence a capital marks a name, and Little Rock is not Small Rock.
    senses = [
        word.key if at and word.kind == "name" and word.text.isascii() else lexicon.sense(word.key)
        for at, word in enumerate(words)
    ]
    return ParsedStatement(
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


@lru_cache(_CACHED_TRAITS)
def _traits(word: Word) -> NDArray[np.bool_]:
    kinds = [word.kind == kind for kind in _ALL_KINDS]
    roles = [word.role == role for role in _ROLES]
    endings = [word.text.endswith(ending) for ending in _ENDINGS]
    others = is_past(word.text), is_unspaced(word.text), word.is_content
    return np.array([*kinds, *roles, *endings, *others])


def is_past(word: str) -> bool:
    """Tell whether an English word looks like a past tense, which marks an event."""
    return word in IRREGULAR_PAST or (word.endswith("ed") and not word.endswith("eed"))


def _tags(word: Word, sense: str) -> tuple[object, ...]:
    """Related words share pieces: a character in Chinese, and elsewhere their start."""
    start = [word.text if word.is_literal else word.text[:_PIECES]]
    pieces = [hash(piece) for piece in (word.text if is_unspaced(word.text) else start)]
    padded = (pieces + [0] * _PIECES)[:_PIECES]
    return hash(sense), hash(word.text), 1 + _ALL_KINDS.index(word.kind), word.is_content, padded
