"""The portrait of the user: their facts, their interests by topic, and their traits."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Literal

from wikimem.memory.change import Change
from wikimem.memory.places import Place
from wikimem.memory.upkeep.language.topics import likings, topic_key
from wikimem.memory.upkeep.lines import Line, page_at
from wikimem.memory.upkeep.salience import foremost, main_topics
from wikimem.memory.upkeep.speakers import is_user_role, the_user
from wikimem.memory.upkeep.stock import Held, Stock
from wikimem.memory.upkeep.traits import traits
from wikimem.text.folding import fold_case
from wikimem.text.scripts import is_chinese

Section = Literal["facts", "interests", "traits"]
Window = Literal["recent", "all"]

PLACE = Place("profile", "profile", "Profile of the user")
HEADINGS: dict[tuple[Section, Window], tuple[str, str]] = {
    ("facts", "all"): ("Facts", "基本情况"),
    ("interests", "all"): ("Interests", "兴趣"),
    ("interests", "recent"): ("Recent interests", "近期兴趣"),
    ("traits", "all"): ("Traits", "特点"),
    ("traits", "recent"): ("Recent traits", "近期特点"),
}
"""In English and in Chinese."""

MOST_FACTS = 20
_MOST_LIKINGS, _MOST_TOPICS, _LEAST_TURNS = 10, 8, 2
_RECENT = timedelta(days=30)
"""Before the user's last turn, so that a portrait does not empty while they are away."""
_SOURCES = 3
"""A line that sums up many turns links to the last few."""
_OF_USER = re.compile(r"(?:I|my|(?:the )?user)\b|我|用户", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Sitter:
    """The user, and what memory holds of them."""

    name: str | None
    turns: Sequence[Held]
    facts: Sequence[Held]

    @classmethod
    def of(cls, change: Change, stock: Stock) -> "Sitter":
        """Find the user. The `user` property of the profile's page settles who that is."""
        page = page_at(change, PLACE)
        name = (page and page.get("user")) or the_user([turn.entry for turn in stock.turns])
        turns = [turn for turn in stock.turns if _is_user(turn.entry.speaker, name)]
        facts = [fact for fact in stock.facts if _is_about(fact, name)]
        return cls(name or ("user" if facts else None), turns, facts)

    @property
    def in_chinese(self) -> bool:
        """Whether most of their words are Chinese."""
        said = self.turns or self.facts
        return 2 * sum(is_chinese(held.entry.text) for held in said) > len(said)


def portray(stock: Stock, user: Sitter) -> Iterator[Line]:
    """Yield the lines of the profile. The recent ones say only what the others do not."""
    zh = user.in_chinese
    for fact in foremost(user.facts, MOST_FACTS):
        yield Line(fact.stamp, fact.sentence, [fact], HEADINGS["facts", "all"][zh])
    windows: dict[Window, Sequence[Held]] = {
        "all": user.turns,
        "recent": [turn for turn in user.turns if user.turns[-1].time - turn.time < _RECENT],
    }
    lines = _liked(user, HEADINGS["interests", "all"][zh])
    for window, turns in windows.items():
        for topic in main_topics(stock, turns, _MOST_TOPICS, _LEAST_TURNS):
            name, key = topic.name, topic_key(topic.name)
            text = f"常谈到{name}。" if zh else f"Talks about {name}."
            heading, sources = HEADINGS["interests", window][zh], topic.turns[-_SOURCES:]
            lines.setdefault(key, Line(f"{window} {key}", text, sources, heading, _on(name)))
    for window, turns in windows.items():
        for trait, showing in traits(turns):
            text, heading = trait.chinese if zh else trait.english, HEADINGS["traits", window][zh]
            lines.setdefault(
                text, Line(f"{window} {trait.english}", text, showing[-_SOURCES:], heading)
            )
    yield from lines.values()


def _liked(user: Sitter, heading: str) -> dict[str, Line]:
    """Only where the user is the subject: what their sister likes is no interest of theirs."""
    subject = re.compile(rf"{_OF_USER.pattern}|{re.escape(user.name or 'user')}", re.IGNORECASE)
    lines: dict[str, Line] = {}
    for fact in sorted(user.facts, key=lambda fact: fact.time, reverse=True):
        opening = subject.match(sentence := fact.sentence)
        for thing in likings(sentence[opening.end() :]) if opening else ():
            key = topic_key(topic := thing.removeprefix("to "))
            text = f"喜欢{thing}。" if is_chinese(sentence) else f"Likes {thing}."
            lines.setdefault(key, Line(f"all {key}", text, [fact], heading, _on(topic)))
    return dict(islice(lines.items(), _MOST_LIKINGS))


def _on(topic: str) -> tuple[tuple[str, str]]:
    return (("topic", topic),)


def _is_user(speaker: str, name: str | None) -> bool:
    return is_user_role(speaker) or fold_case(speaker) == fold_case(name or "")


def _is_about(fact: Held, name: str | None) -> bool:
    text = fact.entry.plain
    if fact.about and _is_user(fact.about, name):
        return True
    is_named = name and re.match(rf"{re.escape(name)}(?![a-z])", text, re.IGNORECASE)
    return bool(is_named or _OF_USER.match(text))
