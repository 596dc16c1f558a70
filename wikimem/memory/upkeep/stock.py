"""The turns and facts of a vault as they stand, and which were drawn from which."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from wikimem.memory.change import Change
from wikimem.memory.facts.cards import subject_of, why_archived
from wikimem.memory.facts.subjects import with_subject
from wikimem.memory.ids import linked_ids
from wikimem.memory.places import link
from wikimem.store.derived import UNTRUE, seal
from wikimem.text.folding import fold_case
from wikimem.text.words import terms
from wikimem.vault.entries import Entry
from wikimem.vault.memory_page import MemoryPage

_NAMED = re.compile(r"(?:The user's name is |用户叫)(\w+)")


@dataclass(frozen=True, slots=True)
class Held:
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


class Stock:
    """One reading of the pages. It does not follow later changes to them."""

    def __init__(self, turns: Sequence[Held], facts: Sequence[Held]) -> None:
        self.every_turn, self.every_fact = turns, facts
        self.by_id = {held.entry.id: held for held in (*turns, *facts)}
        # Of one day's pages, "… 2.md" follows "….md".
        kept = (turn for turn in turns if not turn.archived)
        self.turns = sorted(kept, key=lambda turn: (turn.time, len(turn.path), turn.path))
        self.facts = [fact for fact in facts if not (fact.archived or fact.entry.get("evidence"))]
        """The current ones, without conclusions."""

    @classmethod
    def of(cls, change: Change) -> "Stock":
        """Read the pages, the archive's too."""
        pages = change.pages("conversation", "facts", archived=None)
        turns = [held for page in pages if page.kind != "facts" for held in _held(page)]
        return cls(turns, [held for page in pages if page.kind == "facts" for held in _held(page)])

    @cached_property
    def drawn_from(self) -> dict[str, list[Held]]:
        """Map a turn's id to the facts that name it as a source, archived ones too."""
        drawn: dict[str, list[Held]] = {}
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


def _terms(facts: Iterable[Held]) -> set[str]:
    return {term for fact in facts for term in terms(fact.entry.plain)}


def _held(page: MemoryPage) -> Iterator[Held]:
    day, about = None, subject_of(page) if page.kind == "facts" else ""
    with suppress(ValueError):  # A turn that a person typed may have only its page's date.
        day = datetime.fromisoformat(page.get("date")[:10])
    for entry in page.entries:
        dated = replace(entry, date=day) if page.kind != "facts" and not entry.date else entry
        yield Held(page.path, dated, about, why_archived(page, entry))
