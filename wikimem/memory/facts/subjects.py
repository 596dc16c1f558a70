"""Finds what a fact is about, which names its page, and links the pages that it mentions."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

from wikimem.graph.builder import find_names
from wikimem.graph.names import MAX_NAME_WORDS, is_name, name_key, stable_key
from wikimem.memory.clauses import AUXILIARIES, PREPOSITIONS, Clause
from wikimem.memory.ids import is_identifier
from wikimem.memory.pages import link
from wikimem.store.entries import NamedPage
from wikimem.text.scripts import has_unspaced, is_unspaced
from wikimem.text.words import STOP_WORDS, terms, topic_terms, word_spans
from wikimem.vault.entry_format import Entry

USER = "User"
"""The subject of "I" and "the user"."""
_GENERAL = "General"
"""The subject of a fact in which none can be found."""

MAX_SUBJECT = 100
"""The limit on a subject, in characters."""
_LONGEST_PHRASE = 5
"""The limit in words on a subject that is no known name."""

_USER_KEYS = frozenset({"user", "i", "me", "myself", "我", "用户"})
_USER = re.compile(
    r"(?:(?:I|my|(?:the )?user(?!s| (?:[a-z]+ (?:is|are|has)\b|\d)))\b(?![/.-])"
    r"|我(?![们国司])|用户(?!表|名|数|界面))",
    re.IGNORECASE,
)
# Agents often note what they learn of the user with no subject at all.
_OF_THE_USER = re.compile(
    r"(?:(?:likes|dislikes|loves|hates|prefers|enjoys|lives|works|studies|speaks|owns|uses|wants|"
    r"needs|plays|drives|eats|drinks|has|is|was|does|doesn't|moved|born|allergic)\b"
    r"|不?(?:喜欢|讨厌|偏好|住在))",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"(?:(?:as of|since|from|in|on|at|after|before|last|next|this|every|when|if)\b[^,]{1,40},|"
    r"(?:today|yesterday|tomorrow|now|currently|actually|also|update|note|correction|fyi)\b[,:]?|"
    r"(?:remember|note) that\b|(?:从|自)[^，]{1,12}(?:起|开始|以来)，?|"
    r"\d+年(?:\d+月)?(?:\d+日)?，?|"
    r"(?:[今昨明去][天年]|[上下本][周月]|现在|目前|最近|其实)，?|[\W_])\s*",
    re.IGNORECASE,
)
_ARTICLE = re.compile(r"(?:the|an?|our|this|that|all|every|each) |我们的?|这个|那个", re.IGNORECASE)
_NO_NOUN = re.compile(
    r"(?:he|she|it|they|we|you|his|her|its|their|there|always|never|do|don't|use|run|avoid|prefer"
    r"|please|keep|make)\b|[他她它你请别]|不要|记得",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"(?:he|she|it|(his|her|its))\b|[他她它](?!们)", re.IGNORECASE)
_SPEAKER = re.compile(r"(?:I|my)\b|我(?!们)", re.IGNORECASE)
_ENDS_IN_S = re.compile(r"[A-Za-z][a-z]+[^\Wisuy]s ")
"""A verb that lacks its subject, or a plural that a name can stand before."""
_FIRST_PERSON = re.compile(r"\b(?:I|im|my|me|we|our)\b|我", re.IGNORECASE)
_LABEL = re.compile(": | = |：")
"""Stands for the verb in "Deadline: Friday"."""
_RELATIVE = frozenset({"that", "which", "who", "where"})
_POSSESSIVE = re.compile(r"['’]s\b|(?<=s)['’] |的|[,:;=(，：；（]")
_ENDS_A_NOUN = re.compile(r"v$|[pdcmtf]|u.")
"""jieba's tags for verbs, prepositions, adverbs, conjunctions, numbers, times and particles."""
_SWALLOWED = re.compile("(?<=..)[住是在有爱对和养会用去].*")
"""The segmenter takes the verb after a name that it does not know for a part of that name."""

# Code, links, addresses, paths, tags and identifiers: a link put inside one would break it.
_LITERAL = re.compile(
    r"`[^`]*`|!?\[[^\]]*\]+(?:\([^)]*\))?|[!-~]*[/\\@_#][!-~]*|\w+(?:[.-]\w+)+", re.ASCII
)
_UNLINKABLE = re.compile(r"[#^\[\]|%`]")


@dataclass(frozen=True, slots=True)
class SubjectMention:
    """A stretch of a text that names a subject, and perhaps one page of the user's."""

    start: int
    end: int
    subject: str
    path: str = ""


def find_subject(text: str, mentions: Sequence[SubjectMention]) -> str:
    """Find who or what a sentence opens with, or failing that a known subject in it."""
    start, sentence = _main_clause(text)
    if _USER.match(sentence):
        return USER
    mentions = [mention for mention in mentions if mention.subject != USER]
    opens_with_name = any(mention.start == start for mention in mentions)
    if _OF_THE_USER.match(sentence) and not opens_with_name:
        return USER
    opening = _opening(sentence) if opens_with_name else cut_at_verb(sentence)[0]
    within = [m for m in mentions if start <= m.start < start + len(opening)]
    # In "the port of Atlas" the name counts for more than a subject that is called "Port".
    known = [m.subject for m in within if not re.fullmatch("[a-z]+", text[m.start : m.end])]
    named = *known, *_proper_names(opening), *(m.subject for m in within)
    others = *(m.subject for m in mentions), _GENERAL
    found = next(filter(None, (*named, _head_phrase(opening), *others)))
    return found[:MAX_SUBJECT].strip()


def cut_at_verb(text: str) -> tuple[str, str]:
    """Give the noun phrase that a sentence opens with, if any, and the rest."""
    _, sentence = _main_clause(text)
    opening = "" if _NO_NOUN.match(sentence) else _opening(sentence)
    return opening, sentence[len(opening) :]


def _main_clause(text: str) -> tuple[int, str]:
    """Pass over such as "Since May,". Give where the rest starts, and its first line."""
    start = 0
    while lead_in := _LEAD_IN.match(text, start):
        start = lead_in.end()
    return start, text[start:].partition("\n")[0]


def _opening(sentence: str) -> str:
    """Give the words before the verb."""
    opening = _chinese_opening(sentence) if has_unspaced(sentence) else _spaced_opening(sentence)
    return _LABEL.split(opening)[0]


def _spaced_opening(sentence: str) -> str:
    words = sentence.rstrip(".!").split()
    clause = Clause.of((*words, "")) if words else None  # The verb may be the last word.
    verb = len(clause.subject) if clause else _LONGEST_PHRASE
    if clause and _RELATIVE.intersection(clause.subject):
        verb = next((at for at in range(verb + 1, len(words)) if words[at] in AUXILIARIES), verb)
    elif (
        clause
        and verb > 1
        and clause.verb not in AUXILIARIES
        and _is_verb(*words[verb - 2 : verb + 1])
    ):
        verb -= 1
    return " ".join(sentence.split()[:verb])


def _is_verb(before: str, word: str, after: str) -> bool:
    """In "Ana keeps bees" and "Ana likes fried rice", the word in -s is no plural."""
    follows_name = before[0].isupper() and before.lower() not in STOP_WORDS
    agrees = after.endswith("s") and after != "has" and before.lower() not in STOP_WORDS
    return bool(re.fullmatch("[a-z]+[^siu'’]s", word)) and (follows_name or agrees)


def _chinese_opening(sentence: str) -> str:
    import rjieba  # Its dictionary takes a while to load, and English never needs it.

    opening = found[0] if (found := _ARTICLE.match(sentence)) else ""
    for place, (word, tag) in enumerate(rjieba.tag(sentence[len(opening) :])):
        if tag.startswith("nr") and not place:
            return opening + _SWALLOWED.sub("", word)
        if place and (word[0] == "每" or _ENDS_A_NOUN.match(tag)) and has_unspaced(word):
            break
        opening += word
    return opening if has_unspaced(opening[: MAX_SUBJECT // 5]) else _spaced_opening(opening)


def _proper_names(text: str) -> list[str]:
    """List the names in the opening of a sentence."""
    if has_unspaced(text):
        return []  # In 北京办公室 the subject is the office.
    # An opening word is passed over as only capitalised, unless it stands alone or owns something.
    owner = _POSSESSIVE.split(text)[0].strip()
    alone = [owner] if owner.istitle() and " " not in owner else []
    whole = (name for name, is_part in find_names(text) if not is_part)
    found = (name for name in (*alone, *whole) if name_key(name) not in STOP_WORDS)
    return [re.sub(r" [A-Z]\.$", "", name) for name in found]  # What is left of "F.C.".


def _head_phrase(opening: str) -> str:
    """Make "the staging database's port" and "the port of the staging database" one subject."""
    phrase = opening.rpartition(" of ")[2]
    if article := _ARTICLE.match(phrase):
        phrase = phrase[article.end() :]
    words = _POSSESSIVE.split(phrase)[0].split()[:_LONGEST_PHRASE]
    end = next(
        (at for at, word in enumerate(words) if word in PREPOSITIONS | _RELATIVE), len(words)
    )
    phrase = " ".join(words[:end]).strip(" .!?。！？\"'“”")
    if name_key(phrase) in STOP_WORDS | {""}:
        return ""
    return phrase[0].upper() + phrase[1:] if words[0].isalpha() and words[0].islower() else phrase


@lru_cache(maxsize=1 << 16)
def subject_key(name: str) -> str:
    """Spell a name so that case, accents, punctuation and a leading "the" do not count."""
    if is_identifier(name):
        return name
    key = stable_key(name).removeprefix("the ") or name
    return "user" if key in _USER_KEYS else key


@lru_cache(maxsize=1 << 12)
def names_subject(text: str, subject: str) -> bool:
    """Tell whether a text says by itself that it is about this subject."""
    if subject == _GENERAL:
        return True
    if subject == USER:
        return bool(re.search(r"(?i)\buser\b|用户", text) or _USER.match(text))
    return set(topic_terms(subject) or [subject]) <= set(terms(text))


@lru_cache(maxsize=1 << 12)
def with_subject(text: str, subject: str) -> str:
    """Make "Lives in Lisbon" into "Mira lives in Lisbon", and "I live" into "Mira: I live"."""
    is_named = names_subject(text, subject) or set(topic_terms(subject)) & set(terms(text))
    if is_named and (subject in (USER, _GENERAL) or not _SPEAKER.match(text)):
        return text
    name = {USER: "用户" if has_unspaced(text) else "The user"}.get(subject, subject)
    if not _FIRST_PERSON.search(text):
        if pronoun := _PRONOUN.match(text):
            return name + "'s" * bool(pronoun[1]) + text[pronoun.end() :]
        if _OF_THE_USER.match(text) or _ENDS_IN_S.match(text):
            return f"{name}{' ' * (not has_unspaced(text[0]))}{text[0].lower()}{text[1:]}"
    return f"{name}: {text}"


def find_mentions(
    text: str, pages: Sequence[NamedPage], spelling: Callable[[str], str | None]
) -> list[SubjectMention]:
    """List the longest known names, from the left. `spelling` looks a subject up."""
    by_key: dict[str, list[NamedPage]] = {}
    for named in pages:
        by_key.setdefault(named.key, []).append(named)
    spans = list(_word_spans(text))
    found: list[SubjectMention] = []
    for first, (start, _) in enumerate(spans):
        if found and start < found[-1].end:
            continue
        for _, end in reversed(spans[first : first + MAX_NAME_WORDS]):
            name = text[start:end]
            owners = by_key.get(key := name_key(name), [])
            page = owners[0] if len(owners) == 1 and _means_page(name, owners[0], start) else None
            subject = page.title if page else spelling(name)
            if subject and is_name(key) and not _is_part_of_name(text, start, end):
                path = page.path if page else ""
                found.append(SubjectMention(start, end, spelling(subject) or subject, path))
                break
    return found


def _word_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield where each word starts and ends, with Chinese cut into words."""
    for start, end in word_spans(text):
        if is_unspaced(text[start]):
            import rjieba  # Its dictionary takes a while to load, and English never needs it.

            yield from pairwise(accumulate(map(len, rjieba.cut(text[start:end])), initial=start))
        else:
            yield start, end


def _means_page(name: str, page: NamedPage, start: int) -> bool:
    """Tell whether a name means a page. The words "port" and "will" do not mean pages so titled."""
    return " " in page.key or not name.islower() or name == page.title or not start


def _is_part_of_name(text: str, start: int, end: int) -> bool:
    """Tell "Mira" in "Mira Jones", who is someone else, from "Mira" by itself."""
    before = re.search(r"\b([A-Z][a-z]+) $", text[max(start - 30, 0) : start])
    joins_before = (
        before is not None and start > len(before[0]) and before[1].lower() not in STOP_WORDS
    )
    joins_after = re.match(r" [A-Z][a-z]|[ -]\d+ ", text[end : end + 12]) is not None
    return text[start].isupper() and (joins_before or joins_after)


def with_links(text: str, mentions: Sequence[SubjectMention]) -> str:
    """Link the first mention of each page, so that the text still reads as it was given."""
    literals = [found.span() for found in _LITERAL.finditer(text)]
    firsts: dict[str, SubjectMention] = {}
    for mention in mentions:
        cut = any(
            a < mention.end and mention.start < b and not mention.start <= a < b <= mention.end
            for a, b in literals
        )
        if mention.path and not cut and not _UNLINKABLE.search(mention.path):
            firsts.setdefault(mention.path, mention)
    result = text
    for mention in reversed(firsts.values()):
        label = text[mention.start : mention.end]
        is_file_name = mention.path.rpartition("/")[2] == f"{label}.md"
        spelt = f"[[{label}]]" if is_file_name else link(mention.path, label=label)
        result = result[: mention.start] + spelt + result[mention.end :]
    return result if Entry("", result).plain == Entry("", text).plain else text
