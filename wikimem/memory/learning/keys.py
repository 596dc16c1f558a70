"""Names questions and their terms by number, so that the digest holds no text."""

import re

from xxhash import xxh3_64_intdigest

from wikimem.retrieve.lexical import MAX_TERMS
from wikimem.text.folding import fold, fold_width
from wikimem.text.scripts import is_unspaced
from wikimem.text.words import topic_terms, word_spans

_IDLE_WORDS = frozenset({"the", "please"})
_IDLE_ENDS = re.compile(r"^请问|[吗呢呀啊]$")
_SIGNS = re.compile(r"[<>=+%$€£¥≠≤≥]|(?<!\w)-(?=\d)")
"""The punctuation that can make another question of the same words."""


def question_key(question: str) -> int:
    """Give one number to all spellings of a question: any case, spacing or punctuation."""
    text = fold(question)
    spans = sorted([*word_spans(text), *(sign.span() for sign in _SIGNS.finditer(text))])
    words = [text[start:end] for start, end in spans]
    telling = [word for word in words if word not in _IDLE_WORDS] or words
    joined = "".join(word if is_unspaced(word) else f" {word} " for word in telling)
    return hashed(_IDLE_ENDS.sub("", joined) or text)


def term_keys(question: str) -> list[int]:
    """Number the terms by which a question is like others."""
    return list(map(hashed, topic_terms(fold_width(question))[:MAX_TERMS]))


def hashed(text: str) -> int:
    """Hash a text to six bytes, and never to 0."""
    return (xxh3_64_intdigest(text.encode(errors="replace")) >> 17) + 1
