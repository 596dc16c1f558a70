"""Whether two facts can be about one thing.

The router reads two sentences word by word, and a long shared predicate can outweigh the one name
in which they differ. Who a sentence is about is better told by its grammar.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from wikimem.memory.facts.subjects import cut_at_verb
from wikimem.text.words import STOP_WORDS, terms, topic_terms

_NAME = re.compile(r"(?<=\s)[A-ZÀ-Þ\d]\S*|^[A-ZÀ-Þ]\S*(?= [A-ZÀ-Þ]|$)|\b[a-z]+[A-Z]\w*")
"""Capitalised words and numbers. A first word counts only alone, or as the start of a name."""
_TITLE = re.compile(
    r"[A-Z][\w'’]*(?:(?: (?:a|and|for|in|of|on|the|to))* [A-Z][\w'’!]*)+(?= (?:is|was) )"
)
"""The name of a work, such as "Let It Be", is no noun phrase. Each of its words counts."""
_FULL_NAME = 2
"""Words. "Mira" may be short for "Mira Holt", but "Holt Road" is not "North Holt Road"."""
_ROLE = re.compile(
    r"\s*(?:(?:has|is) (?=now |taken |become ))?(?:now )?(?:"
    r"(?:is|was|became|become|will be|serves as|(?:took|takes|taken) over(?: as)?)(?: now)? "
    r"(?:(?:the|our|my|\S+['’]s)(?: new| current)?|in charge of|responsible for|on call|"
    r"(?=[A-Z][\w ]+ of )|(?=[A-Z]{3}\b))|owns|leads|heads|chairs|manages|maintains|runs the"
    r")|(?:现在|目前|已经?)?(?:是|担任|出任|接任|成为|负责|接手|领导|管理|掌管)了?"
)
"""What follows the holder of a post that one holds at a time, as in "Ana leads the team"."""


class SubjectMatch(Enum):
    """How well two facts' subjects match, which limits what one may do to the other."""

    CLOSE = auto()
    """It may repeat, rival or replace it, as the router finds."""
    UNSURE = auto()
    """It may repeat or rival it, but never replace it."""
    NONE = auto()
    """They are about different things, and are not compared."""


@dataclass(frozen=True, slots=True)
class _Sentence:
    """The terms of a sentence, and of its parts."""

    whole: frozenset[str]
    subject: frozenset[str]
    names: frozenset[str]
    """Those of the subject that name one thing, and have no synonyms."""
    role: frozenset[str]
    """Those of the post that the subject holds, if any."""
    predicate: str
    """What follows the subject, as it is written."""


def match_subjects(text: str, other_text: str) -> SubjectMatch:
    """Compare who two whole sentences are about."""
    one, other = _parse(text), _parse(other_text)
    shorter, longer = sorted((one, other), key=lambda sentence: len(sentence.subject))
    # To say the same of another subject changes nothing, unless that is a post.
    is_same_predicate = one.predicate == other.predicate and one.subject != other.subject
    if is_same_predicate and not one.role:
        return _match_by_names(one, other)
    if shorter.subject <= longer.subject:
        is_longer_name = len(longer.names) > _FULL_NAME and longer.names - shorter.whole
        return SubjectMatch.UNSURE if shorter.subject and is_longer_name else SubjectMatch.CLOSE
    if one.subject <= other.whole and other.subject <= one.whole:
        return SubjectMatch.CLOSE
    if any(a.role and a.role <= b.whole for a, b in ((one, other), (other, one))):
        return SubjectMatch.CLOSE
    return _match_by_names(one, other)


def _match_by_names(one: _Sentence, other: _Sentence) -> SubjectMatch:
    """Rule a match out only if each subject has a name that the other sentence lacks."""
    is_other = one.names - other.whole and other.names - one.whole
    return SubjectMatch.NONE if is_other else SubjectMatch.UNSURE


@lru_cache(maxsize=1 << 12)
def _parse(text: str) -> _Sentence:
    opening, rest = cut_at_verb(text)
    subject = frozenset(topic_terms(opening)) - STOP_WORDS
    names = subject.intersection(terms(" ".join(_NAME.findall(opening))))
    if (title := _TITLE.match(text)) and title[0] != opening:
        subject = names = frozenset(terms(title[0]))
        rest = text[title.end() :]
    role = topic_terms(rest[found.end() :]) if (found := _ROLE.match(rest)) else ()
    return _Sentence(frozenset(terms(text)), subject, names, frozenset(role), rest)
