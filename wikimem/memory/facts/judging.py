"""Asks the router how a new fact stands to those that held at its date, and to the later ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wikimem.memory.facts.cards import Card
from wikimem.memory.facts.kinship import Kinship
from wikimem.memory.facts.nearest import Probe
from wikimem.memory.internal import AdaptedReader
from wikimem.memory.routing.router import Decider, Router, Routing


@dataclass(frozen=True, slots=True)
class Verdict:
    """The stored facts that a new one repeats, changes or may rival."""

    same: tuple[Card, ...]
    changed: tuple[Card, ...]
    doubtful: tuple[Card, ...]
    reason: str
    decided_by: Decider

    @property
    def cards(self) -> tuple[Card, ...]:
        """All that it names."""
        return self.same + self.changed + self.doubtful

    def sparing(self, cards: Sequence[Card]) -> "Verdict":
        """Keep some of the changed facts, as rivals."""
        if not cards:
            return self
        changed = tuple(card for card in self.changed if card not in cards)
        kept = "it clashes with a fact that may hold as well, so both are kept"
        reason = self.reason if self.same or changed else kept
        return replace(self, changed=changed, doubtful=(*cards, *self.doubtful), reason=reason)

    def forced(self) -> "Verdict":
        """Keep the fact whatever is stored, and hide nothing."""
        return Verdict((), (), self.changed + self.doubtful, "stored by force", "rule")


@dataclass(frozen=True, slots=True)
class Judge:
    """The router and, where the user's LLM has learned the facts, that model's memory."""

    router: Router
    reader: AdaptedReader | None = None

    def verdict(self, probe: Probe, holding: Sequence[Card], later: Sequence[Card]) -> Verdict:
        """Compare a new fact with stored ones. The `later` ones are in order of time."""
        copies = [card for card in holding if card.sentence == probe.sentence]
        parts = [self._compare(probe, copies or holding)]
        if later and not parts[0].same:
            parts.append(self._compare(probe, later))
            # Once it has found a repeat, the router need not say what else the text changes.
            if parts[1].same and (between := later[: min(map(later.index, parts[1].same))]):
                parts.append(self._compare(probe, between))
        same = tuple(card for part in parts for card in part.same)
        changed = tuple(card for part in parts for card in part.changed)
        doubtful = tuple(card for part in parts for card in part.doubtful)
        # A value that came just before or after a rival is a rival too.
        chained = tuple(a for a in doubtful if any(_are_chained(a, b) for b in changed))
        doubtful = tuple(card for card in doubtful if card not in chained)
        telling = next((part for part in parts if part.same or part.changed), parts[0])
        return replace(telling, same=same, changed=changed + chained, doubtful=doubtful)

    def _compare(self, probe: Probe, cards: Sequence[Card]) -> Verdict:
        text = probe.sentence
        routing = self.router.route(text, [card.sentence for card in cards])
        if self.reader and routing.doubtful and not (routing.same or routing.changed):
            seen = self.reader.recognise(text, [cards[at] for at in routing.doubtful])
            routing = _recognised(routing, seen.place, seen.agrees) if seen else routing
        same, changed, doubtful = (
            tuple(cards[at] for at in places)
            for places in (routing.same, routing.changed, routing.doubtful)
        )
        verdict = Verdict(same, changed, doubtful, routing.reason, routing.decided_by)
        unsure = [card for card in changed if probe.kinship(card) == Kinship.UNSURE]
        return verdict if routing.decided_by == "llm" else verdict.sparing(unsure)


def _recognised(routing: Routing, place: int, agrees: bool) -> Routing:
    """A model that recites another value cannot tell a change from one more value."""
    if agrees:
        same = routing.doubtful[place : place + 1]
        return Routing(same, (), (), "the adapted model already knows it", "llm")
    reason = "the adapted model has another value for it, so both are kept"
    return replace(routing, reason=reason, decided_by="llm")


def _are_chained(one: Card, other: Card) -> bool:
    return f"#^{one.id}" in other.by or f"#^{other.id}" in one.by
