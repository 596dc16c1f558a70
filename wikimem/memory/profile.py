"""The profile of the user: the lines that `consolidate` writes, and what `profile` shows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import time, timedelta
from itertools import islice
from typing import Literal
from weakref import WeakKeyDictionary

from wikimem.memory.consolidate.derived_pages import DerivedLine, DerivedPageEditor, Ledger, page_at
from wikimem.memory.consolidate.extract_facts import ForgottenFacts, unread_turns
from wikimem.memory.consolidate.memory_snapshot import (
    LocatedEntry,
    MemorySnapshot,
    is_user_role,
    the_user,
)
from wikimem.memory.consolidate.statements import in_earnest, statements
from wikimem.memory.consolidate.topics import foremost, likings, main_topics, topic_key
from wikimem.memory.pages import PageLocation, PageTransaction
from wikimem.memory.router.decide import Router
from wikimem.memory.store import MemoryStore
from wikimem.reports import Observation, Profile, Window
from wikimem.text.folding import fold_case
from wikimem.text.scripts import is_chinese
from wikimem.vault.discovery import scan_paths
from wikimem.vault.entry_format import Entry
from wikimem.vault.memory_page import MemoryPage

_LEAST_TURNS_FOR_TRAITS = 3
"""Fewer turns than this show no habit."""
_SHORT, _LONG = 60, 400
"""In bytes, which weigh a Chinese character about as they do its share of an English word."""


@dataclass(frozen=True, slots=True)
class Trait:
    """A habit that is claimed when this share of the turns shows it."""

    english: str
    chinese: str
    share: float
    shows: Callable[[Entry], object]


def _holding(pattern: str) -> Callable[[Entry], object]:
    return lambda turn: re.search(pattern, turn.text, re.IGNORECASE)


def _between(first_hour: int, hours: int) -> Callable[[Entry], object]:
    def shows(turn: Entry) -> bool:
        # Midnight is what a date with no time reads as.
        at = turn.date.time() if turn.date else time.min
        return at != time.min and (at.hour - first_hour) % 24 < hours

    return shows


_TRAITS = (
    Trait("Writes in Chinese.", "用中文交流。", 0.25, lambda turn: is_chinese(turn.text)),
    Trait(
        "Writes in English.", "用英文交流。", 0.25, _holding(r"\b(?:the|I'm|I \w+|my|you|what)\b")
    ),
    Trait("Writes briefly.", "发言简短。", 0.7, lambda turn: len(turn.text.encode()) < _SHORT),
    Trait("Writes at length.", "发言详尽。", 0.4, lambda turn: len(turn.text.encode()) > _LONG),
    Trait("Often asks questions.", "经常提问。", 0.5, _holding("[?？]")),
    Trait("Often shares code.", "经常贴代码。", 0.2, _holding("`")),
    Trait("Is polite.", "措辞礼貌。", 0.3, _holding(r"\b(?:please|thanks?)\b|谢谢|请|麻烦")),
    Trait("Talks mostly in the morning.", "多在上午交流。", 0.6, _between(5, 7)),
    Trait("Talks mostly in the afternoon.", "多在下午交流。", 0.6, _between(12, 6)),
    Trait("Talks mostly in the evening or at night.", "多在晚间交流。", 0.6, _between(18, 11)),
    Trait(
        "Often sounds cheerful.",
        "常表达愉快的心情。",
        0.25,
        _holding(
            r"(?<!not )\b(?:happy|excited|glad|thrilled|grateful)\b|(?<!不)(?:开心|高兴|兴奋)"
        ),
    ),
    Trait(
        "Often speaks of stress or tiredness.",
        "常提到压力或疲惫。",
        0.25,
        _holding(
            r"(?<!not )\b(?:stressed|anxious|worried|tired|exhausted)\b|压力|焦虑|担心|[好很太]累"
        ),
    ),
)


def traits(turns: Sequence[LocatedEntry]) -> Iterator[tuple[Trait, list[LocatedEntry]]]:
    """Yield each trait that these turns show, with those that show it."""
    for trait in _TRAITS:
        showing = [turn for turn in turns if trait.shows(turn.entry)]
        if len(showing) >= max(_LEAST_TURNS_FOR_TRAITS, trait.share * len(turns)):
            yield trait, showing


Section = Literal["facts", "interests", "traits"]

PLACE = PageLocation("profile", "profile", "Profile of the user")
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
class User:
    """The user, and what memory holds of them."""

    name: str | None
    turns: Sequence[LocatedEntry]
    facts: Sequence[LocatedEntry]

    @classmethod
    def of(cls, change: PageTransaction, stock: MemorySnapshot) -> "User":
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


def profile_lines(stock: MemorySnapshot, user: User) -> Iterator[DerivedLine]:
    """Yield the lines of the profile. The recent ones say only what the others do not."""
    zh = user.in_chinese
    for fact in foremost(user.facts, MOST_FACTS):
        yield DerivedLine(fact.stamp, fact.sentence, [fact], HEADINGS["facts", "all"][zh])
    windows: dict[Window, Sequence[LocatedEntry]] = {
        "all": user.turns,
        "recent": [turn for turn in user.turns if user.turns[-1].time - turn.time < _RECENT],
    }
    lines = _liked(user, HEADINGS["interests", "all"][zh])
    for window, turns in windows.items():
        for topic in main_topics(stock, turns, _MOST_TOPICS, _LEAST_TURNS):
            name, key = topic.name, topic_key(topic.name)
            text = f"常谈到{name}。" if zh else f"Talks about {name}."
            heading, sources = HEADINGS["interests", window][zh], topic.turns[-_SOURCES:]
            lines.setdefault(key, DerivedLine(f"{window} {key}", text, sources, heading, _on(name)))
    for window, turns in windows.items():
        for trait, showing in traits(turns):
            text, heading = trait.chinese if zh else trait.english, HEADINGS["traits", window][zh]
            lines.setdefault(
                text, DerivedLine(f"{window} {trait.english}", text, showing[-_SOURCES:], heading)
            )
    yield from lines.values()


def _liked(user: User, heading: str) -> dict[str, DerivedLine]:
    """Only where the user is the subject: what their sister likes is no interest of theirs."""
    subject = re.compile(rf"{_OF_USER.pattern}|{re.escape(user.name or 'user')}", re.IGNORECASE)
    lines: dict[str, DerivedLine] = {}
    for fact in sorted(user.facts, key=lambda fact: fact.time, reverse=True):
        opening = subject.match(sentence := fact.sentence)
        for thing in likings(sentence[opening.end() :]) if opening else ():
            key = topic_key(topic := thing.removeprefix("to "))
            text = f"喜欢{thing}。" if is_chinese(sentence) else f"Likes {thing}."
            lines.setdefault(key, DerivedLine(f"all {key}", text, [fact], heading, _on(topic)))
    return dict(islice(lines.items(), _MOST_LIKINGS))


def _on(topic: str) -> tuple[tuple[str, str]]:
    return (("topic", topic),)


def _is_user(speaker: str, name: str | None) -> bool:
    return is_user_role(speaker) or fold_case(speaker) == fold_case(name or "")


def _is_about(fact: LocatedEntry, name: str | None) -> bool:
    text = fact.entry.plain
    if fact.about and _is_user(fact.about, name):
        return True
    is_named = name and re.match(rf"{re.escape(name)}(?![a-z])", text, re.IGNORECASE)
    return bool(is_named or _OF_USER.match(text))


_SECTIONS = {heading: named for named, headings in HEADINGS.items() for heading in headings}
_PREVIEWED = 2 * MOST_FACTS
_RECENT_QUESTIONS, _MOST_PAGES, _LEAST_QUESTIONS = 200, 3, 2


_known: WeakKeyDictionary[MemoryStore, tuple[object, Profile]] = WeakKeyDictionary()


def profile(shelf: MemoryStore) -> Profile:
    """Say what is known of the user. Nothing is written, and no LLM is asked."""
    stamps = scan_paths(shelf.engine.root, [shelf.look().folder]).stamps
    if shelf not in _known or _known[shelf][0] != stamps:
        _known[shelf] = stamps, _from_pages(shelf)
    known = _known[shelf][1]
    return replace(known, interests=(*known.interests, *_looked_up(shelf, known.language)))


def _from_pages(shelf: MemoryStore) -> Profile:
    change, ledger = shelf.look(), Ledger.load(shelf.layout)
    stock = MemorySnapshot.of(change)
    user = User.of(change, stock)
    user = replace(user, facts=_with_undrawn(stock, ledger, user))
    editor, lines = DerivedPageEditor(change, stock, ledger), list(profile_lines(stock, user))
    editor.note_forgotten()
    list(editor.update(PLACE, lines))
    order = {line.entry(PLACE).id: at for at, line in enumerate(lines)}
    parts: dict[str, list[Observation]] = {"facts": [], "interests": [], "traits": [], "notes": []}
    if page := page_at(change, PLACE):
        for entry in sorted(page.entries, key=lambda entry: order.get(entry.id, -1)):
            section, window = _SECTIONS.get(entry.heading) or ("notes", "all")
            held = LocatedEntry(page.path, entry)
            line = Observation(entry.plain, window, held.day or None, tuple(held.sources))
            parts[section].append(line)
        parts["notes"] += _prose(page)
    return Profile(user.name, "zh" if user.in_chinese else "en", *map(tuple, parts.values()))


def _with_undrawn(stock: MemorySnapshot, ledger: Ledger, user: User) -> list[LocatedEntry]:
    """Add what the user's newest turns state, unless a later statement repeats or changes it."""
    unread = {turn.id for turn in in_earnest([t.entry for t in unread_turns(stock, ledger)])}
    forgotten = ForgottenFacts(stock)
    said = (
        replace(turn, entry=replace(turn.entry, text=each.text, speaker=""))
        for turn in reversed(user.turns)
        if turn.entry.id in unread
        for each in statements(turn.entry)
        if each.about and not forgotten.covers(each)
    )
    if not (undrawn := list(islice(said, _PREVIEWED))):
        return list(user.facts)
    router, kept = Router(None, None), list[LocatedEntry]()
    for fact in sorted(
        [*foremost(user.facts, _PREVIEWED), *undrawn], key=lambda f: f.time, reverse=True
    ):
        later = [held.sentence for held in kept if fact in undrawn or held in undrawn]
        routing = router.route(fact.sentence, later)
        if not (routing.same or routing.changed):
            kept.append(fact)
    return kept


def _prose(page: MemoryPage) -> Iterator[Observation]:
    paragraphs = "\n".join(page.prose()).split("\n\n")
    return (Observation(" ".join(text.split())) for text in paragraphs if text.strip())


def _looked_up(shelf: MemoryStore, language: str) -> Iterator[Observation]:
    """Name the notes that recent questions led to. The journal is private, so no page says this."""
    firsts: Counter[str] = Counter()
    for event in islice(shelf.engine.journal.latest("asks"), _RECENT_QUESTIONS):
        match event.get("routes"):
            case [[*_, str(path)], *_]:
                firsts[path] += 1
    folder = f"{shelf.look().folder}/"
    notes = ((path, n) for path, n in firsts.most_common() if not path.startswith(folder))
    for path, count in islice(notes, _MOST_PAGES):
        if count >= _LEAST_QUESTIONS:
            name = path.rpartition("/")[2].rpartition(".")[0]
            english, chinese = (
                f"Looks up {name} ({count} questions).",
                f"常查阅{name}（{count} 次）。",
            )
            yield Observation(chinese if language == "zh" else english, "recent")
