"""A snapshot of a vault's turns and facts: where each is, its sources, and who the speakers are."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import pairwise

from wikimem.memory.facts.records import subject_of, why_archived
from wikimem.memory.facts.subjects import with_subject
from wikimem.memory.ids import linked_ids, seal
from wikimem.memory.pages import PageTransaction, link
from wikimem.memory.visibility import UNTRUE
from wikimem.text.folding import fold_case
from wikimem.text.secrets import holds_secret
from wikimem.text.words import terms
from wikimem.vault.entry_format import Entry
from wikimem.vault.memory_page import MemoryPage

_USER = re.compile(r"(?:the )?user|human|me|i|you|我|用户|本人|", re.IGNORECASE)
_ASSISTANT = re.compile(
    r"(?:.*[ _-])?(?:assistant|ai|bot|chatbot|agent|system|tool|function|model|llm)(?:[ _-]?\d+)?"
    r"|claude|chatgpt|gpt.*|copilot|gemini|.*(?:助手|助理|机器人)|系统|客服",
    re.IGNORECASE,
)

_OWN_NAME = re.compile(r"(?<= )[A-Z][a-z]+|(?<=叫)\w+")


@dataclass(frozen=True, slots=True)
class LocatedEntry:
    """A turn or a fact, with the path of its page."""

    path: str
    entry: Entry
    about: str = ""
    archived: str = ""
    """Why it is in the archive, if it is."""
    conversation: str = ""
    """The key of the one that a turn was imported from."""

    @property
    def link(self) -> str:
        """A link to it. The label holds none of its words, which a purge would have to find."""
        return link(self.path, self.entry.id, "fact" if self.about else "turn")

    @property
    def day(self) -> str:
        """Its date without the time, if it has one."""
        return self.entry.date.date().isoformat() if self.entry.date else ""

    @property
    def time(self) -> datetime:
        """Its date as a sort key. An entry with none comes first."""
        return self.entry.date or datetime.min

    @property
    def stamp(self) -> str:
        """Its id and a checksum of its text, so it changes with any edit."""
        return self.entry.id + seal(self.entry.text)

    @property
    def sentence(self) -> str:
        """A fact's text, with its subject put in if it names none."""
        return with_subject(self.entry.plain, self.about) if self.about else self.entry.plain

    @property
    def sources(self) -> list[str]:
        """The ids of the entries that it was derived from."""
        return linked_ids(self.entry.get("from"))


class MemorySnapshot:
    """The turns and facts at one moment. It does not follow later changes to the pages."""

    def __init__(self, turns: Sequence[LocatedEntry], facts: Sequence[LocatedEntry]) -> None:
        self.every_turn, self.every_fact = turns, facts
        self.by_id = {located.entry.id: located for located in (*turns, *facts)}
        # The length of the path puts a day's second page, "… 2.md", after its first.
        kept = (turn for turn in turns if not turn.archived)
        self.turns = sorted(kept, key=lambda turn: (turn.time, len(turn.path), turn.path))
        self.facts = [fact for fact in facts if not (fact.archived or fact.entry.get("evidence"))]
        """The current ones, without conclusions."""

    @classmethod
    def of(cls, transaction: PageTransaction) -> "MemorySnapshot":
        """Read the pages, the archive's too."""
        pages = transaction.pages("conversation", "facts", archived=None)
        turns = [
            located for page in pages if page.kind != "facts" for located in _located_entries(page)
        ]
        return cls(
            turns,
            [
                located
                for page in pages
                if page.kind == "facts"
                for located in _located_entries(page)
            ],
        )

    @cached_property
    def facts_by_turn(self) -> dict[str, list[LocatedEntry]]:
        """Map a turn's id to the facts that name it as a source, archived ones too."""
        facts: dict[str, list[LocatedEntry]] = {}
        for fact in self.every_fact:
            for source in () if fact.entry.get("evidence") else fact.sources:
                facts.setdefault(source, []).append(fact)
        return facts

    def said_before(self, turn_id: str) -> str:
        """Give the text of the turn before this one on its day, if there is any."""
        return self._before.get(turn_id, "")

    @cached_property
    def _before(self) -> dict[str, str]:
        pairs = pairwise(sorted(self.turns, key=lambda turn: turn.conversation))
        together = ((a, b) for a, b in pairs if (a.day, a.conversation) == (b.day, b.conversation))
        return {b.entry.id: a.entry.plain for a, b in together}

    def is_secret(self, located: LocatedEntry) -> bool:
        """Tell whether a fact or a turn gives away a key or a password."""
        own = located, *self.facts_by_turn.get(located.entry.id, ())
        return any(each.entry.get("category") == "secret" for each in own) or holds_secret(
            located.entry.text
        )

    @cached_property
    def names(self) -> set[str]:
        """The speakers' names in lower case: those in the log, and those that the user gave."""
        identities = (
            f.entry.plain
            for f in self.facts
            if f.entry.get("category") == "identity" or "我叫" in f.entry.text
        )
        given = (name for text in identities for name in _OWN_NAME.findall(text))
        return {fold_case(name) for name in (*given, *(t.entry.speaker for t in self.turns))}

    def is_valid(self, entry_id: str) -> bool:
        """Tell whether a turn or fact is there, and neither replaced nor forgotten."""
        return entry_id in self.by_id and self.by_id[entry_id].archived not in UNTRUE

    def is_withdrawn(self, topic: str) -> bool:
        """Tell whether replaced or forgotten facts name a topic, and no current one does."""
        wanted = terms(topic) if self._untrue_terms else None
        if not wanted or not self._untrue_terms.issuperset(wanted):
            return False
        return not self._current_terms.issuperset(wanted)

    @cached_property
    def _untrue_terms(self) -> set[str]:
        return _terms(fact for fact in self.every_fact if fact.archived in UNTRUE)

    @cached_property
    def _current_terms(self) -> set[str]:
        return _terms(self.facts)


def _located_entries(page: MemoryPage) -> Iterator[LocatedEntry]:
    day, about = None, subject_of(page) if page.kind == "facts" else ""
    conversation = page.get("conversation")
    with suppress(ValueError):  # A turn that a person typed may have only its page's date.
        day = datetime.fromisoformat(page.get("date")[:10])
    for entry in page.entries:
        dated = replace(entry, date=day) if page.kind != "facts" and not entry.date else entry
        yield LocatedEntry(page.path, dated, about, why_archived(page, entry), conversation)


def _terms(facts: Iterable[LocatedEntry]) -> set[str]:
    return {term for fact in facts for term in terms(fact.entry.plain)}


def find_user(turns: Sequence[Entry]) -> str | None:
    """Pick the speaker called "user", else the person who spoke most, else who spoke first."""
    people = Counter(turn.speaker for turn in turns if not is_assistant(turn.speaker))
    if any(speaker and is_user_role(speaker) for speaker in people):
        return "user"
    return (people.most_common(1)[0][0] or "user") if people else None


def is_assistant(speaker: str) -> bool:
    """Tell from its name whether a speaker is a program, whose turns give advice and no facts."""
    return bool(_ASSISTANT.fullmatch(speaker))


def is_user_role(speaker: str) -> bool:
    """Tell whether a speaker is a word such as "user", or is blank, and not a name."""
    return bool(_USER.fullmatch(speaker))


def name_of(speaker: str, in_chinese: bool) -> str:
    """Give what a sentence calls a speaker."""
    if is_user_role(speaker):
        return "用户" if in_chinese else "the user"
    return speaker
