"""What a text is about: its nouns, and what its speaker says that they like."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from wikimem.graph.words import stem
from wikimem.memory.upkeep.language.statements import is_chinese, sentences
from wikimem.memory.upkeep.language.vocabulary import COMMON, HABITS

# With no tagger, a noun is known by the word before it.
_BEFORE_NOUN = re.compile(
    r"a|an|the|my|our|your|their|some|any|about|of|for|on|in|into|with|from|at|new|good|best|more"
    r"|playing|learning|studying|using|went|started|and|is|are|explain|recommend"
)
_NO_NOUN = re.compile(r"(?:...ly|..[^e]ed|ful|ous|able|ible)$")
_DULL = COMMON | HABITS
_WORD = re.compile(r"[^\W\d_][\w+#]*(?:[-.][^\W_]+)*|[^\s\w]")
_COMMON_CHINESE = re.compile(
    "时候|问题|东西|事情|感觉|时间|地方|方法|建议|办法|用户|助手|工作|有点|意思|情况|朋友|名字|兴趣"
    "|爱好|大家|方面|内容|小时|技巧|推荐|谢谢|你好|.*[我你他她]"
)
_SHORT_NOUNS = "猫狗鸟鱼茶酒书诗车"
_LIKES = re.compile(
    r"(?<!not )(?<!n't )(?<!never )(?<!longer )\b(?:loves?|likes?|enjoys?|adores?|fan of|keen on"
    r"|(?:am|is)(?: really)? into|interested in|passionate about|hobb(?:y is|ies are)) "
    r"(?!to be )(?P<en>[^.;:!?]+?)"
    r"(?= (?:because|when|since|with|at|on|in|so|but|a lot|very|more|every|these)\b|[.;:!?]|$)"
    r"|(?<!不)(?<!不太)(?<!不再)(?:喜欢|热爱|爱好是|迷上了)(?!的)(?P<zh>[^，。；！]+)"
    r"|对(?P<towards>[^，。不没]+?)(?:很|非常|特别)?(?:感|有)兴趣"
)
_LONGEST_LIKING = 4
"""In words. What is longer is a sentence and no topic."""


@lru_cache(maxsize=1 << 14)
def topics(text: str) -> tuple[str, ...]:
    """List the nouns of a text that could name a topic, each once."""
    nouns = (n for s in sentences(text) for n in (_chinese if is_chinese(s) else _english)(s))
    return tuple({topic_key(noun): noun for noun in nouns}.values())


def topic_key(topic: str) -> str:
    """Give what the forms of one word share."""
    return " ".join(map(stem, topic.casefold().split()))


def likings(fact: str) -> Iterator[str]:
    """Yield the things that a fact says are liked."""
    for found in _LIKES.finditer(fact):
        for thing in re.split(r",? and |, |[、和与及]", found[found.lastgroup or 0]):
            words = thing.split()
            if 0 < len(words) <= _LONGEST_LIKING and not COMMON.issuperset(words):
                yield thing.strip()


def _english(sentence: str) -> Iterator[str]:
    """Yield each run of capitalised words, and each telling word that stands where nouns do."""
    expects_noun = False
    words = enumerate(_WORD.findall(sentence))
    for is_name, run in groupby(words, lambda w: w[0] > 0 and w[1][0].isupper() and _tells(w[1])):
        if is_name:
            yield " ".join(word for _, word in run)
            expects_noun = False
        for _, word in () if is_name else run:
            is_noun = expects_noun and _tells(word) and not _NO_NOUN.search(word)
            if is_noun:
                yield word
            is_verb = word in HABITS or word.removesuffix("s") in HABITS
            # A noun may follow another, as in "a sourdough starter".
            expects_noun = is_noun or is_verb or bool(_BEFORE_NOUN.fullmatch(word.lower()))


def _tells(word: str) -> bool:
    bare = word.lower()
    return len(word) > 2 and _DULL.isdisjoint((bare, bare.removesuffix("s")))


def _chinese(sentence: str) -> Iterator[str]:
    import rjieba  # Its dictionary takes a while to load.

    for word, tag in rjieba.tag(sentence):
        is_noun = tag[0] == "n" or tag in ("vn", "eng")
        if (
            is_noun
            and (len(word) > 1 or word in _SHORT_NOUNS)
            and not _COMMON_CHINESE.match(word)
            and word not in COMMON
        ):
            yield word
