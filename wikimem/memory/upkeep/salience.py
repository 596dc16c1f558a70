"""Which facts and topics matter most, for the pages that have room for only a few."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from wikimem.memory.upkeep.language.topics import topic_key, topics
from wikimem.memory.upkeep.speakers import is_assistant
from wikimem.memory.upkeep.stock import Held, Stock
from wikimem.text.folding import fold_case

_ESSENTIAL = (
    re.compile(r"\b(?:name is|be called)\b|^\w{1,4}叫"),
    re.compile(r"\b(?:allergic|vegan|vegetarian|can't|diagnosed|asks:)|过敏|不吃|素食|要求："),
    re.compile(r"\b(?:lives|moved to|works|is an?|is from|born|speaks)\b|住|搬|工作|是一|来自"),
    re.compile(r"\b(?:prefers|wife|husband|partner|daughter|son)\b|妻子|丈夫|女儿|儿子|[男女]朋友"),
)
"""What an assistant most needs to know of someone, in that order."""
_EPISODE = re.compile(r"\b(?:last|ago|went|had|took|\d{4})\b|\d年|上周")


@dataclass(frozen=True, slots=True)
class Topic:
    """A noun, and the turns that hold it."""

    name: str
    turns: list[Held]


def foremost(facts: Iterable[Held], most: int) -> list[Held]:
    """Pick pinned facts, then those that say who someone is, the long-term, and the newest."""

    def weight(fact: Held) -> tuple[object, ...]:
        entry, text = fact.entry, fact.entry.plain
        rank = next(
            (at for at, kind in enumerate(_ESSENTIAL) if kind.search(text)), len(_ESSENTIAL)
        )
        lasts = entry.get("term") != "short", not _EPISODE.search(text)
        return entry.get("pinned") == "true", -rank, *lasts, fact.time, entry.id

    return sorted(facts, key=weight, reverse=True)[:most]


def main_topics(stock: Stock, turns: Iterable[Held], most: int, least_turns: int) -> list[Topic]:
    """List the topics that the most turns hold, of those that a person brought up."""
    found: dict[str, list[tuple[str, Held]]] = {}
    for turn in turns:
        for name in topics(turn.entry.plain):
            if topic_key(name) in found or not is_assistant(turn.entry.speaker):
                found.setdefault(topic_key(name), []).append((name, turn))
    ranked = sorted(found.values(), key=len, reverse=True)
    named = (_topic(mentions) for mentions in ranked if len(mentions) >= least_turns)
    fit = (t for t in named if not (_is_speaker(t.name, stock) or stock.is_withdrawn(t.name)))
    return list(islice(fit, most))


def _topic(mentions: Sequence[tuple[str, Held]]) -> Topic:
    """Name it as most mentions do. "Oil painting" and "new painting" come to "painting"."""
    [(name, count)] = Counter(name for name, _ in mentions).most_common(1)
    is_agreed = 2 * count > len(mentions) or not name.islower()
    return Topic(name if is_agreed else name.split()[-1], [turn for _, turn in mentions])


def _is_speaker(name: str, stock: Stock) -> bool:
    """Who speaks is no topic, even by a short form of their name."""
    return not name.islower() and any(each.startswith(fold_case(name)) for each in stock.names)
