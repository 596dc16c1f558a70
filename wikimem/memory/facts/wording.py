"""Whether another text carries the one that is being purged.

Erasing is for good, so sharing a topic is not enough: it takes the whole wording, or a code.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from wikimem.graph.mentions import Mentions
from wikimem.graph.names import name_key
from wikimem.text.scripts import UNSPACED, is_unspaced
from wikimem.text.words import STOP_WORDS, terms, topic_terms

_FEWEST_OF_A_FACT, _FEWEST_OF_TALK = 3, 5
"""Words in a phrase, or terms in a rewording. Fewer, as in "See you tomorrow", recur by chance."""
_LONG_TERM = 8
"""So long a term counts twice, if no other fact or note has it."""
_UNIT = re.compile(f"[{UNSPACED}]{{1,2}}|[^ {UNSPACED}]+")
_NUMBER = re.compile(r"(?!(?:19|20)\d\d$)(?=.*\d).{4,}")
"""Such as a PIN, and not a year."""
_CODE = re.compile(r"(?=.*\d)(?!\d{1,3}0{3,}$).{6,}")
"""A password, a key or a telephone number, which tells all by itself."""


@dataclass(frozen=True, slots=True)
class Wording:
    """A text, as words and as the terms that tell its topic."""

    key: str
    phrase: Mentions | None
    telling: frozenset[str]
    own: frozenset[str]
    """Those of the telling terms that no other fact and no note has."""
    fewest: int

    @classmethod
    def of(cls, text: str, *, is_fact: bool) -> "Wording":
        """Read a text."""
        key, fewest = name_key(text), _FEWEST_OF_A_FACT if is_fact else _FEWEST_OF_TALK
        whole = (term for term in topic_terms(text) if len(term) > 1 or not is_unspaced(term))
        telling = frozenset(whole) - STOP_WORDS - {"user", "用户"}
        is_phrase = telling and len(_UNIT.findall(key)) >= fewest
        return cls(key or text, Mentions([key]) if is_phrase else None, telling, telling, fewest)

    def among(self, others: Iterable[str]) -> "Wording":
        """Note the terms that are known from elsewhere."""
        return replace(self, own=self.own.difference(others))

    def equals(self, text: str) -> bool:
        """Tell whether a text is this one, but for case and punctuation."""
        return self.key == (name_key(text) or text)

    def is_quoted_in(self, text: str) -> bool:
        """Tell whether a text holds this one word for word, or holds a code that only it has."""
        if self.phrase is not None and self.phrase.find(name_key(text)):
            return True
        return any(map(_CODE.fullmatch, self.own.intersection(terms(text))))

    def is_told_in(self, text: str) -> bool:
        """Tell whether a text quotes this one, or has all of its terms in another order."""
        weight = len(self.telling) + any(len(term) >= _LONG_TERM for term in self.own)
        is_specific = weight >= self.fewest or any(map(_NUMBER.fullmatch, self.own))
        return (is_specific and self.telling <= set(terms(text))) or self.is_quoted_in(text)

    def share_in(self, text: str) -> float:
        """Give the share of its own terms that a text has."""
        return len(self.own.intersection(terms(text))) / max(len(self.own), 1)
