"""`consolidate`: the steps in their order, each of which leaves nothing for a second run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from wikimem.memory.change import Change
from wikimem.memory.facts.remembering import Rememberer
from wikimem.memory.learning.pruning import prune
from wikimem.memory.shelf import Shelf
from wikimem.memory.upkeep import ageing, drawing
from wikimem.memory.upkeep.actions import Action
from wikimem.memory.upkeep.ledger import Ledger
from wikimem.memory.upkeep.lines import Editor
from wikimem.memory.upkeep.merging import merge
from wikimem.memory.upkeep.portrait import PLACE, Sitter, portray
from wikimem.memory.upkeep.stock import Held, Stock
from wikimem.memory.upkeep.summaries import add_written, summarise
from wikimem.memory.upkeep.writing import Reading
from wikimem.text.dates import When, moment, spell


@dataclass(frozen=True, slots=True)
class Consolidation:
    """What a run did, or would do. The fields are those of the JSON output."""

    now: str
    dry_run: bool
    actions: tuple[Action, ...]


def consolidate(
    shelf: Shelf, rememberer: Rememberer, dry_run: bool, now: When | None
) -> Consolidation:
    """Draw facts from new turns, with the lock free while an LLM reads them. Then tidy up."""
    run = _Run(shelf, rememberer, dry_run, moment(now))
    with shelf.batch():
        for readings in drawing.steps(run.unread(), shelf.engine.progress):
            run.draw(readings)
        run.tidy()
    for one, other in prune(shelf, run.now, dry_run):
        reason = "the learned edge is weak, and has cooled"
        run.actions.append(Action("prune", None, one, f"{one} - {other}", reason))
    return Consolidation(spell(run.now), dry_run, tuple(run.actions))


class _Run:
    """A dry run takes the same steps, on one copy of the pages that is never saved."""

    def __init__(self, shelf: Shelf, rememberer: Rememberer, dry_run: bool, now: datetime) -> None:
        self._shelf, self._rememberer, self._dry_run = shelf, rememberer, dry_run
        self._trial = shelf.look(), Ledger.load(shelf.layout)
        self.now = now
        self.actions: list[Action] = []

    def unread(self) -> Sequence[Held]:
        change, ledger = self._trial
        return drawing.unread_turns(Stock.of(change), ledger)

    def draw(self, readings: Sequence[Reading]) -> None:
        with self._step() as (change, ledger):
            stock = Stock.of(change)
            # While the LLM read, another run may have drawn a turn, or a purge erased it.
            unread = {turn.entry for turn in drawing.unread_turns(stock, ledger)}
            readings = [each for each in readings if unread.issuperset(each.turns)]
            facts = [fact for reading in readings for fact in reading.facts]
            self.actions += drawing.draw(change, self._rememberer, stock, facts, self.now)
            ledger.read.update(turn.id for reading in readings for turn in reading.turns)
            if any(reading.summary for reading in readings):
                self.actions += add_written(Editor(change, Stock.of(change), ledger), readings)

    def tidy(self) -> None:
        engine, now = self._shelf.engine, self.now
        with self._step() as (change, ledger):
            self.actions += drawing.withdraw(change, Stock.of(change), now)
            self.actions += merge(change, self._rememberer, Stock.of(change), ledger, now)
            repeated = {each.id for each in self.actions if each.id and each.action == "repeat"}
            self.actions += ageing.age(engine, change, repeated, now)
            editor = Editor(change, stock := Stock.of(change), ledger)
            editor.note_forgotten()
            self.actions += summarise(editor)
            self.actions += editor.update(PLACE, list(portray(stock, Sitter.of(change, stock))))
            self.actions += ageing.flag(engine, change)
            ledger.read = (ledger.read | stock.drawn_from.keys()) & stock.by_id.keys()
            ledger.compared &= {fact.stamp for fact in stock.facts}

    @contextmanager
    def _step(self) -> Iterator[tuple[Change, Ledger]]:
        if self._dry_run:
            yield self._trial
            return
        with self._shelf.locked():
            ledger = Ledger.load(self._shelf.layout)
            with self._shelf.change() as change:
                yield change, ledger
            ledger.save(self._shelf.layout)
