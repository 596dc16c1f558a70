"""Finds the topics of turns, and ranks topics and facts for the summaries and the profile."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, islice, takewhile

from wikimem.memory.consolidate.memory_snapshot import LocatedEntry, MemorySnapshot, is_assistant
from wikimem.memory.consolidate.statements import sentences
from wikimem.memory.consolidate.topic_words import COMMON, HABITS
from wikimem.memory.retention import LASTING
from wikimem.text.folding import fold_case
from wikimem.text.scripts import is_chinese
from wikimem.text.secrets import holds_secret
from wikimem.text.words import stem

# With no tagger, a noun is known by the word before it.
_DETERMINERS = frozenset({"a", "an", "the", "my", "our", "your", "their", "some", "any", "this"})
_BEFORE_NOUN = _DETERMINERS.union(
    HABITS - {"get", "go", "make"},
    (f"{verb}s" for verb in ("love", "like", "play", "use")),
    ("about", "of", "for", "on", "in", "into", "with", "from", "at", "new", "good", "best"),
    ("playing", "learning", "studying", "using", "went", "started", "explain", "recommend"),
)
_NO_NOUN = re.compile(r"(?:[a-z]{4}ly|..[^e]ed|ful|ous|able|ible|less)$")
_NO_TOPIC = COMMON | HABITS
_WORD = re.compile(r"[^\W\d_][\w+#]*(?:[-.][^\W_]+)*|[^\s\w]")
_COMMON_CHINESE = re.compile(
    "时候|问题|东西|事情|感觉|时间|地方|方法|建议|办法|用户|助手|工作|有点|意思|情况|朋友|名字|兴趣"
    "|爱好|大家|方面|内容|小时|技巧|推荐|谢谢|你好|[不试]|.*[我你他她]"
)
_SHORT_NOUNS = "猫狗鸟鱼茶酒书诗车"
_LIKES = re.compile(
    r"(?:'s hobb(?:y is|ies are)|(?: (?:really|also|still|absolutely|just))* (?:loves?|likes?"
    r"|enjoys?|adores?|(?:am|is)(?: \w+){0,2}? (?:fan of|keen on|into|interested in"
    r"|passionate about))) (?!to be |all |both )(?P<en>[^.;:!?]+?)"
    r"(?= (?:because|when|since|with|at|on|in|so|but|a lot|very|more|every|these)\b|[.;:!?]|$)"
    r"|(?:[也还很最都]|非常|特别|平时|周末|最近|一直)*(?:喜欢|热爱|的爱好是|迷上了)(?!的)"
    r"(?P<zh>[^，。；！]+)|对(?P<towards>[^，。不没]+?)(?:很|非常|特别)?(?:感|有)兴趣"
)
_LONGEST_LIKING = 4
"""In words. What is longer is a sentence and no topic."""

_EPISODE = re.compile(r"\b(?:last|ago|went|had|took|\d{4})\b|\d年|上周")
"""Marks a past event, which ranks below a lasting state."""


@dataclass(frozen=True, slots=True)
class Topic:
    """A noun, and the turns that hold it."""

    name: str
    turns: list[LocatedEntry]


def main_topics(
    snapshot: MemorySnapshot, turns: Iterable[LocatedEntry], most: int, least_turns: int
) -> list[Topic]:
    """List the topics that the most turns hold, of those that a person brought up."""
    found: dict[str, list[tuple[str, LocatedEntry]]] = {}
    for turn in (each for each in turns if not snapshot.is_secret(each)):
        for name in topics(turn.entry.plain):
            if topic_key(name) in found or not is_assistant(turn.entry.speaker):
                found.setdefault(topic_key(name), []).append((name, turn))
    ranked = sorted(found.values(), key=len, reverse=True)
    named = (_named_topic(mentions) for mentions in ranked if len(mentions) >= least_turns)
    fit = (t for t in named if not (_is_speaker(t.name, snapshot) or snapshot.is_withdrawn(t.name)))
    return list(islice(fit, most))


def _named_topic(mentions: Sequence[tuple[str, LocatedEntry]]) -> Topic:
    """Name a topic as most mentions do. "Oil painting" and "new painting" give "painting"."""
    [(name, count)] = Counter(name for name, _ in mentions).most_common(1)
    is_agreed = 2 * count > len(mentions) or not name.islower()
    return Topic(name if is_agreed else name.split()[-1], [turn for _, turn in mentions])


def _is_speaker(name: str, snapshot: MemorySnapshot) -> bool:
    """Tell whether a topic is a speaker's name, or a short form of one."""
    return not name.islower() and any(each.startswith(fold_case(name)) for each in snapshot.names)


@lru_cache(maxsize=1 << 14)
def topics(text: str) -> tuple[str, ...]:
    """List the nouns of a text that could name a topic, each once."""
    nouns = (
        n for s in sentences(text) for n in (_chinese_nouns if is_chinese(s) else _english_nouns)(s)
    )
    return tuple({topic_key(noun): noun for noun in nouns}.values())


def topic_key(topic: str) -> str:
    """Give a key that is equal for "painting" and "oil paintings". A name is kept whole."""
    words = topic.split()
    return " ".join(stem(fold_case(word)) for word in (words[-1:] if topic.islower() else words))


def _english_nouns(sentence: str) -> Iterator[str]:
    """Yield each run of capitalised words, and the end of each run that stands where nouns do."""
    words, at, was_noun = _WORD.findall(sentence), 0, False

    def kind(place: int) -> str:
        # The first word has a capital anyway, so it is a name only if the second is one.
        deciding = words[place : max(place, 1) + 1]
        is_name = words[1:] and all(
            word[0].isupper() and _is_content_word(word) for word in deciding
        )
        return "name" if is_name else "word" if _is_content_word(words[place]) else ""

    for what, places in groupby(range(len(words)), kind):
        run = [words[place] for place in places]
        before = words[at - 1].lower() if at else ""
        if what == "name":
            yield " ".join(run)
        elif what and (before in _BEFORE_NOUN or (was_noun and before == "and")):
            # In "My knee hurts", the last is the verb.
            is_subject = at == 1 and before in _DETERMINERS and len(run) > 1
            nouns = run[:-1] if is_subject and run[-1].endswith("s") else run
            if nouns := list(takewhile(lambda word: not _NO_NOUN.search(word), nouns)):
                yield " ".join(nouns[-2:])
            was_noun = bool(nouns)
        elif run != ["and"]:
            was_noun = False
        at += len(run)


def _is_content_word(word: str) -> bool:
    bare = word.lower()
    return (len(word) > 2 or word.isupper()) and _NO_TOPIC.isdisjoint(
        (bare, bare.removesuffix("s"))
    )


def _chinese_nouns(sentence: str) -> Iterator[str]:
    import rjieba  # Its dictionary takes a while to load.

    for word, tag in rjieba.tag(sentence):
        is_noun = (tag[0] == "n" or tag in ("vn", "eng")) and word.lower() not in COMMON
        if is_noun and (len(word) > 1 or word in _SHORT_NOUNS) and not _COMMON_CHINESE.match(word):
            yield word


def top_facts(facts: Iterable[LocatedEntry], most: int) -> list[LocatedEntry]:
    """Pick pinned facts, then lasting ones, the long-term, and the newest. None is a secret."""

    def weight(fact: LocatedEntry) -> tuple[object, ...]:
        entry = fact.entry
        lasts = (
            *(entry.get("category") == each for each in reversed(LASTING)),
            entry.get("term") != "short",
        )
        is_state = not _EPISODE.search(entry.plain)
        return entry.get("pinned") == "true", *lasts, is_state, fact.time, entry.id

    told = (
        f for f in facts if f.entry.get("category") != "secret" and not holds_secret(f.entry.text)
    )
    return sorted(told, key=weight, reverse=True)[:most]


def liked_things(predicate: str) -> Iterator[str]:
    """Yield the things that are liked, given the part of a fact after its subject."""
    if found := _LIKES.match(predicate):
        for thing in re.split(r",? and |, |[、和与及]", found[found.lastgroup or 0]):
            words = thing.split()
            is_short = 0 < len(words) <= _LONGEST_LIKING and _DETERMINERS.isdisjoint(words)
            if is_short and not COMMON.issuperset(words):
                yield thing.strip()
