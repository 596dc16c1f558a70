"""Which facts and topics matter most, for the pages that have room for only a few."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from wikimem.graph.words import is_unspaced
from wikimem.memory.upkeep.language.topics import topic_key, topics
from wikimem.memory.upkeep.stock import Held, Stock

_ESSENTIAL = re.compile(
    r"\b(?:name is|lives|moved to|works|is an?|is from|born|allergic|vegan|vegetarian|prefers"
    r"|speaks|can't|wife|husband|partner|daughter|son)\b"
    r"|叫|住|搬|工作|是一|来自|过敏|不吃|素食|妻子|丈夫"
)


@dataclass(frozen=True, slots=True)
class Topic:
    """A noun as it was first spelt, and the turns that hold it."""

    name: str
    turns: list[Held]


def foremost(facts: Iterable[Held], most: int) -> list[Held]:
    """Pick pinned facts, then those that say who someone is, the long-term, and the newest."""

    def weight(fact: Held) -> tuple[object, ...]:
        entry = fact.entry
        marks = entry.get("pinned") == "true", bool(_ESSENTIAL.search(entry.plain))
        return *marks, entry.get("term") != "short", fact.time, entry.id

    return sorted(facts, key=weight, reverse=True)[:most]


def main_topics(stock: Stock, turns: Iterable[Held], most: int, least_turns: int) -> list[Topic]:
    """List the topics that the most turns hold. Who is spoken to is no topic."""
    found: dict[str, Topic] = {}
    speakers = set()
    for turn in turns:
        speakers.add(turn.entry.speaker.casefold())
        for name in topics(turn.entry.plain):
            found.setdefault(topic_key(name), Topic(name, [])).turns.append(turn)
    picked: list[Topic] = []
    for topic in sorted(found.values(), key=lambda topic: -len(topic.turns)):
        if len(picked) == most or len(topic.turns) < least_turns:
            break
        is_speaker = topic.name[0].isupper() and _is_called(topic.name, speakers)
        if is_speaker or stock.is_withdrawn(topic.name):
            continue
        if picked and (compound := _compound(picked[-1], topic)):
            picked[-1] = compound
        else:
            picked.append(topic)
    return picked


def _compound(first: Topic, second: Topic) -> Topic | None:
    """Join two nouns that only ever stand together."""
    name = f"{first.name}{' ' * (not is_unspaced(second.name))}{second.name}"
    is_one = first.turns == second.turns and all(name in turn.entry.text for turn in first.turns)
    return Topic(name, first.turns) if is_one else None


def _is_called(name: str, speakers: Iterable[str]) -> bool:
    return any(speaker.startswith(name.casefold()) for speaker in speakers)
