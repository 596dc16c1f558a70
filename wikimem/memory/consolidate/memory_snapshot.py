"""The turns and facts of a vault as they stand, who said them, and which were drawn from which."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from wikimem.memory.facts.records import subject_of, why_archived
from wikimem.memory.facts.subjects import with_subject
from wikimem.memory.ids import linked_ids, seal
from wikimem.memory.pages import PageTransaction, link
from wikimem.memory.visibility import UNTRUE
from wikimem.text.folding import fold_case
from wikimem.text.words import terms
from wikimem.vault.entry_format import Entry
from wikimem.vault.memory_page import MemoryPage

_USER = re.compile(r"(?:the )?user|human|me|i|you|我|用户|本人|", re.IGNORECASE)
_ASSISTANT = re.compile(
    r"(?:.*[ _-])?(?:assistant|ai|bot|chatbot|agent|system|tool|function|model|llm)(?:[ _-]?\d+)?"
    r"|claude|chatgpt|gpt.*|copilot|gemini|.*(?:助手|助理|机器人)|系统|客服",
    re.IGNORECASE,
)


def is_assistant(speaker: str) -> bool:
    """Tell a program by its name. What it says is advice, and no fact about anyone."""
    return bool(_ASSISTANT.fullmatch(speaker))


def is_user_role(speaker: str) -> bool:
    """Tell a word such as "user" from a name. A turn with no speaker is the user's too."""
    return bool(_USER.fullmatch(speaker))


def name_of(speaker: str, in_chinese: bool) -> str:
    """Give what a sentence calls a speaker."""
    if is_user_role(speaker):
        return "用户" if in_chinese else "the user"
    return speaker


def the_user(turns: Sequence[Entry]) -> str | None:
    """Pick the speaker called "user", else the person who spoke most, else who spoke first."""
    people = Counter(turn.speaker for turn in turns if not is_assistant(turn.speaker))
    if any(speaker and is_user_role(speaker) for speaker in people):
        return "user"
    return (people.most_common(1)[0][0] or "user") if people else None


_NAMED = re.compile(r"(?:The user's name is |用户叫)(\w+)")


@dataclass(frozen=True, slots=True)
class LocatedEntry:
    """An entry, and where it is."""

    path: str
    entry: Entry
    about: str = ""
    archived: str = ""
    """Why it is in the archive, if it is."""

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
        """To sort by."""
        return self.entry.date or datetime.min

    @property
    def stamp(self) -> str:
        """Changes when its words do."""
        return self.entry.id + seal(self.entry.text)

    @property
    def sentence(self) -> str:
        """A fact's text, with its subject put in if it names none."""
        return with_subject(self.entry.plain, self.about) if self.about else self.entry.plain

    @property
    def sources(self) -> list[str]:
        """The ids of what it was drawn from."""
        return linked_ids(self.entry.get("from"))


class MemorySnapshot:
    """One reading of the pages. It does not follow later changes to them."""

    def __init__(self, turns: Sequence[LocatedEntry], facts: Sequence[LocatedEntry]) -> None:
        self.every_turn, self.every_fact = turns, facts
        self.by_id = {held.entry.id: held for held in (*turns, *facts)}
        # Of one day's pages, "… 2.md" follows "….md".
        kept = (turn for turn in turns if not turn.archived)
        self.turns = sorted(kept, key=lambda turn: (turn.time, len(turn.path), turn.path))
        self.facts = [fact for fact in facts if not (fact.archived or fact.entry.get("evidence"))]
        """The current ones, without conclusions."""

    @classmethod
    def of(cls, change: PageTransaction) -> "MemorySnapshot":
        """Read the pages, the archive's too."""
        pages = change.pages("conversation", "facts", archived=None)
        turns = [held for page in pages if page.kind != "facts" for held in _held(page)]
        return cls(turns, [held for page in pages if page.kind == "facts" for held in _held(page)])

    @cached_property
    def drawn_from(self) -> dict[str, list[LocatedEntry]]:
        """Map a turn's id to the facts that name it as a source, archived ones too."""
        drawn: dict[str, list[LocatedEntry]] = {}
        for fact in self.every_fact:
            for source in () if fact.entry.get("evidence") else fact.sources:
                drawn.setdefault(source, []).append(fact)
        return drawn

    @cached_property
    def names(self) -> set[str]:
        """What the speakers are called, in the log or by their own word, in lower case."""
        given = (found[1] for fact in self.facts if (found := _NAMED.match(fact.entry.plain)))
        return {fold_case(name) for name in (*given, *(t.entry.speaker for t in self.turns))}

    def holds(self, entry_id: str) -> bool:
        """Tell whether a turn or fact is there, and neither replaced nor forgotten."""
        return entry_id in self.by_id and self.by_id[entry_id].archived not in UNTRUE

    def is_withdrawn(self, topic: str) -> bool:
        """Tell a topic that replaced or forgotten facts name, and no current one does."""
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


def _terms(facts: Iterable[LocatedEntry]) -> set[str]:
    return {term for fact in facts for term in terms(fact.entry.plain)}


def _held(page: MemoryPage) -> Iterator[LocatedEntry]:
    day, about = None, subject_of(page) if page.kind == "facts" else ""
    with suppress(ValueError):  # A turn that a person typed may have only its page's date.
        day = datetime.fromisoformat(page.get("date")[:10])
    for entry in page.entries:
        dated = replace(entry, date=day) if page.kind != "facts" and not entry.date else entry
        yield LocatedEntry(page.path, dated, about, why_archived(page, entry))
