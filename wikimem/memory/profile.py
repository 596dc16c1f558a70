"""The profile of the user: the lines that `consolidate` writes, and what `profile` shows."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import islice
from typing import Literal

from wikimem.memory.consolidate.derived_pages import DerivedLine, DerivedPageEditor, page_at
from wikimem.memory.consolidate.extract_facts import store_facts, unread_turns
from wikimem.memory.consolidate.memory_snapshot import (
    LocatedEntry,
    MemorySnapshot,
    find_user,
    is_user_role,
)
from wikimem.memory.consolidate.statements import statements, unretracted_turns
from wikimem.memory.consolidate.topics import liked_things, main_topics, top_facts, topic_key
from wikimem.memory.facts.remember import FactWriter
from wikimem.memory.ledger import Ledger
from wikimem.memory.pages import PageLocation, PageTransaction
from wikimem.memory.store import MemoryStore
from wikimem.reports import Observation, Profile, Window
from wikimem.text.folding import fold_case
from wikimem.text.scripts import is_chinese
from wikimem.vault.discovery import scan_paths
from wikimem.vault.entry_format import Entry
from wikimem.vault.memory_page import MemoryPage

_LEAST_TURNS_FOR_TRAITS = 3
"""Fewer turns than this show no habit."""
_SHORT = 60
"""A brief turn, in bytes, which weigh a Chinese character about as its share of an English word."""
_LONG = 400
"""A long turn, in bytes."""

_Section = Literal["facts", "interests", "traits"]

PROFILE_LOCATION = PageLocation("profile", "profile", "Profile of the user")
"""Where the profile's page is."""
HEADINGS: dict[tuple[_Section, Window], tuple[str, str]] = {
    ("facts", "all"): ("Facts", "基本情况"),
    ("interests", "all"): ("Interests", "兴趣"),
    ("interests", "recent"): ("Recent interests", "近期兴趣"),
    ("traits", "all"): ("Traits", "特点"),
    ("traits", "recent"): ("Recent traits", "近期特点"),
}
"""The heading of each section and window of time, in English and in Chinese."""

_MOST_FACTS = 20
"""The limit on facts in the profile."""
_MOST_LIKINGS = 10
"""The limit on lines of the form "Likes tea"."""
_MOST_TOPICS = 8
"""The limit on lines of the form "Talks about tea", in each window of time."""
_LEAST_TURNS = 2
"""A topic must come up in this many turns."""
_RECENT = timedelta(days=30)
"""Counted back from the user's last turn, so that the profile does not empty in their absence."""
_SOURCES = 3
"""A line that sums up many turns links to the last few."""
_OF_USER = re.compile(r"(?:I|my|(?:the )?user)\b|我|用户", re.IGNORECASE)

_SECTIONS = {heading: named for named, headings in HEADINGS.items() for heading in headings}
_PREVIEWED = 40
"""The most turns that `profile` reads ahead of `consolidate`. Each takes a pass of the model."""
_RECENT_QUESTIONS = 200
"""How many of the latest questions are searched for notes that the user looks up."""
_MOST_PAGES = 3
"""The limit on such notes."""
_LEAST_QUESTIONS = 2
"""A note must have been the first result of this many questions."""


@dataclass(frozen=True, slots=True)
class _Trait:
    """A habit that is claimed when this share of the turns shows it."""

    english: str
    chinese: str
    share: float
    shows: Callable[[Entry], object]


def _matching(pattern: str) -> Callable[[Entry], object]:
    return lambda turn: re.search(pattern, turn.text, re.IGNORECASE)


def _between(first_hour: int, hours: int) -> Callable[[Entry], object]:
    """Give a test for turns that were said in the `hours` from `first_hour` on."""

    def shows(turn: Entry) -> bool:
        # Midnight is what a date with no time reads as.
        at = turn.date.time() if turn.date else time.min
        return at != time.min and (at.hour - first_hour) % 24 < hours

    return shows


_TRAITS = (
    _Trait("Writes in Chinese.", "用中文交流。", 0.25, lambda turn: is_chinese(turn.text)),
    _Trait(
        "Writes in English.", "用英文交流。", 0.25, _matching(r"\b(?:the|I'm|I \w+|my|you|what)\b")
    ),
    _Trait("Writes briefly.", "发言简短。", 0.7, lambda turn: len(turn.text.encode()) < _SHORT),
    _Trait("Writes at length.", "发言详尽。", 0.4, lambda turn: len(turn.text.encode()) > _LONG),
    _Trait("Often asks questions.", "经常提问。", 0.5, _matching("[?？]")),
    _Trait("Often shares code.", "经常贴代码。", 0.2, _matching("`")),
    _Trait("Is polite.", "措辞礼貌。", 0.3, _matching(r"\b(?:please|thanks?)\b|谢谢|请|麻烦")),
    _Trait("Talks mostly in the morning.", "多在上午交流。", 0.6, _between(5, 7)),
    _Trait("Talks mostly in the afternoon.", "多在下午交流。", 0.6, _between(12, 6)),
    _Trait("Talks mostly in the evening or at night.", "多在晚间交流。", 0.6, _between(18, 11)),
    _Trait(
        "Often sounds cheerful.",
        "常表达愉快的心情。",
        0.25,
        _matching(
            r"(?<!not )\b(?:happy|excited|glad|thrilled|grateful)\b|(?<!不)(?:开心|高兴|兴奋)"
        ),
    ),
    _Trait(
        "Often speaks of stress or tiredness.",
        "常提到压力或疲惫。",
        0.25,
        _matching(
            r"(?<!not )\b(?:stressed|anxious|worried|tired|exhausted)\b|压力|焦虑|担心|[好很太]累"
        ),
    ),
)


@dataclass(frozen=True, slots=True)
class User:
    """The user, and what memory holds of them."""

    name: str | None
    turns: Sequence[LocatedEntry]
    facts: Sequence[LocatedEntry]

    @classmethod
    def of(cls, pages: PageTransaction, snapshot: MemorySnapshot) -> "User":
        """Find the user. The `user` property of the profile's page settles who that is."""
        page = page_at(pages, PROFILE_LOCATION)
        name = (page and page.get("user")) or find_user([turn.entry for turn in snapshot.turns])
        turns = [turn for turn in snapshot.turns if _is_user(turn.entry.speaker, name)]
        facts = [fact for fact in snapshot.facts if _is_about(fact, name)]
        return cls(name or ("user" if facts else None), turns, facts)

    @property
    def in_chinese(self) -> bool:
        """Whether most of their words are Chinese."""
        said = self.turns or self.facts
        return 2 * sum(is_chinese(located.entry.text) for located in said) > len(said)


def profile(store: MemoryStore, writer: FactWriter) -> Profile:
    """Say what is known of the user. Nothing is written, and no LLM is asked."""
    stamps = scan_paths(store.engine.root, [store.read().folder]).stamps
    if store.last_profile is None or store.last_profile[0] != stamps:
        with store.thread_lock:
            store.last_profile = stamps, _from_pages(store, writer)
    _, known = store.last_profile
    return replace(known, interests=(*known.interests, *_frequent_notes(store, known.language)))


def _from_pages(store: MemoryStore, writer: FactWriter) -> Profile:
    """Read the profile as `consolidate` would leave it now, by a dry run of that step."""
    pages, ledger = store.read(), Ledger.load(store.layout)
    unsaved = _preview_facts(pages, ledger, writer)
    snapshot = MemorySnapshot.of(pages)
    user = User.of(pages, snapshot)
    editor, lines = DerivedPageEditor(pages, snapshot, ledger), list(profile_lines(snapshot, user))
    editor.note_forgotten()
    list(editor.update(PROFILE_LOCATION, lines))
    order = {line.entry(pages, PROFILE_LOCATION).id: at for at, line in enumerate(lines)}
    parts: dict[str, list[Observation]] = {"facts": [], "interests": [], "traits": [], "notes": []}
    if page := page_at(pages, PROFILE_LOCATION):
        for entry in sorted(page.entries, key=lambda entry: order.get(entry.id, -1)):
            section, window = _SECTIONS.get(entry.heading) or ("notes", "all")
            located = LocatedEntry(page.path, entry)
            sources = tuple(unsaved.get(name, name) for name in located.sources)
            line = Observation(entry.plain, window, located.day or None, sources)
            parts[section].append(line)
        parts["notes"] += _prose(page)
    return Profile(user.name, "zh" if user.in_chinese else "en", *map(tuple, parts.values()))


def _preview_facts(pages: PageTransaction, ledger: Ledger, writer: FactWriter) -> dict[str, str]:
    """Draw facts from the user's last unread turns into pages that are never saved.

    Give the turn of each fact that is new, by their ids.
    """
    snapshot = MemorySnapshot.of(pages)
    own = {turn.entry.id for turn in User.of(pages, snapshot).turns}
    unread = unretracted_turns([turn.entry for turn in unread_turns(snapshot, ledger)])
    unread = [turn for turn in unread if turn.id in own][-_PREVIEWED:]
    if not unread or (model := writer.load_model()) is None:
        return {}
    said = [s for turn in unread for s in statements(model, turn, snapshot.said_before(turn.id))]
    list(store_facts(pages, writer, snapshot, said, datetime.now()))
    facts = MemorySnapshot.of(pages).facts
    return {
        f.entry.id: f.sources[0] for f in facts if f.sources and f.entry.id not in snapshot.by_id
    }


def _prose(page: MemoryPage) -> Iterator[Observation]:
    """Yield the paragraphs that a person wrote on the page."""
    paragraphs = "\n".join(page.prose()).split("\n\n")
    return (Observation(" ".join(text.split())) for text in paragraphs if text.strip())


def _frequent_notes(store: MemoryStore, language: str) -> Iterator[Observation]:
    """Name the notes that recent questions led to. The journal is private, so no page says this."""
    firsts: Counter[str] = Counter()
    for event in islice(store.engine.journal.latest("asks"), _RECENT_QUESTIONS):
        match event.get("routes"):
            case [[*_, str(path)], *_]:
                firsts[path] += 1
    folder = f"{store.read().shared_folder}/"
    notes = ((path, n) for path, n in firsts.most_common() if not path.startswith(folder))
    for path, count in islice(notes, _MOST_PAGES):
        if count >= _LEAST_QUESTIONS:
            name = path.rpartition("/")[2].rpartition(".")[0]
            english, chinese = (
                f"Looks up {name} ({count} questions).",
                f"常查阅{name}（{count} 次）。",
            )
            yield Observation(chinese if language == "zh" else english, "recent")


def profile_lines(snapshot: MemorySnapshot, user: User) -> Iterator[DerivedLine]:
    """Yield the lines of the profile. The recent ones say only what the others do not."""
    zh = user.in_chinese
    for fact in top_facts(user.facts, _MOST_FACTS):
        yield DerivedLine(fact.stamp, fact.sentence, [fact], HEADINGS["facts", "all"][zh])
    windows: dict[Window, Sequence[LocatedEntry]] = {
        "all": user.turns,
        "recent": [turn for turn in user.turns if user.turns[-1].time - turn.time < _RECENT],
    }
    lines = _liking_lines(user, HEADINGS["interests", "all"][zh])
    for window, turns in windows.items():
        for topic in main_topics(snapshot, turns, _MOST_TOPICS, _LEAST_TURNS):
            name, key = topic.name, topic_key(topic.name)
            text = f"常谈到{name}。" if zh else f"Talks about {name}."
            heading, sources = HEADINGS["interests", window][zh], topic.turns[-_SOURCES:]
            lines.setdefault(
                key, DerivedLine(f"{window} {key}", text, sources, heading, _topic_field(name))
            )
    for window, turns in windows.items():
        for trait, showing in _shown_traits(turns):
            text, heading = trait.chinese if zh else trait.english, HEADINGS["traits", window][zh]
            lines.setdefault(
                text, DerivedLine(f"{window} {trait.english}", text, showing[-_SOURCES:], heading)
            )
    yield from lines.values()


def _liking_lines(user: User, heading: str) -> dict[str, DerivedLine]:
    """Give a line for each thing that the user likes, under the key of its topic.

    The user must be the subject: what their sister likes is no interest of theirs.
    """
    subject = re.compile(rf"{_OF_USER.pattern}|{re.escape(user.name or 'user')}", re.IGNORECASE)
    lines: dict[str, DerivedLine] = {}
    for fact in sorted(user.facts, key=lambda fact: fact.time, reverse=True):
        opening = subject.match(sentence := fact.sentence)
        for thing in liked_things(sentence[opening.end() :]) if opening else ():
            key = topic_key(topic := thing.removeprefix("to "))
            text = f"喜欢{thing}。" if is_chinese(sentence) else f"Likes {thing}."
            lines.setdefault(
                key, DerivedLine(f"all {key}", text, [fact], heading, _topic_field(topic))
            )
    return dict(islice(lines.items(), _MOST_LIKINGS))


def _shown_traits(turns: Sequence[LocatedEntry]) -> Iterator[tuple[_Trait, list[LocatedEntry]]]:
    """Yield each trait that these turns show, with those that show it."""
    for trait in _TRAITS:
        showing = [turn for turn in turns if trait.shows(turn.entry)]
        if len(showing) >= max(_LEAST_TURNS_FOR_TRAITS, trait.share * len(turns)):
            yield trait, showing


def _topic_field(topic: str) -> tuple[tuple[str, str]]:
    return (("topic", topic),)


def _is_user(speaker: str, name: str | None) -> bool:
    return is_user_role(speaker) or fold_case(speaker) == fold_case(name or "")


def _is_about(fact: LocatedEntry, name: str | None) -> bool:
    text = fact.sentence
    if fact.about and _is_user(fact.about, name):
        return True
    is_named = name and re.match(rf"{re.escape(name)}(?![a-z])", text, re.IGNORECASE)
    return bool(is_named or _OF_USER.match(text))
