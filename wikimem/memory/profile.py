"""`profile`: the portrait as `consolidate` would leave its page, with a person's edits."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from weakref import WeakKeyDictionary

from wikimem.memory.routing.router import Router
from wikimem.memory.shelf import Shelf
from wikimem.memory.upkeep.drawing import Forgotten, unread_turns
from wikimem.memory.upkeep.language.statements import in_earnest, statements
from wikimem.memory.upkeep.ledger import Ledger
from wikimem.memory.upkeep.lines import Editor, page_at
from wikimem.memory.upkeep.portrait import HEADINGS, MOST_FACTS, PLACE, Sitter, Window, portray
from wikimem.memory.upkeep.salience import foremost
from wikimem.memory.upkeep.stock import Held, Stock
from wikimem.vault.discovery import scan_paths
from wikimem.vault.memory_page import MemoryPage

_SECTIONS = {heading: named for named, headings in HEADINGS.items() for heading in headings}
_PREVIEWED = 2 * MOST_FACTS
_RECENT_QUESTIONS, _MOST_PAGES, _LEAST_QUESTIONS = 200, 3, 2


@dataclass(frozen=True, slots=True)
class Observation:
    """One line of the profile."""

    text: str
    window: Window = "all"
    date: str | None = None
    sources: tuple[str, ...] = ()
    """The ids of the facts and turns that it was drawn from."""


@dataclass(frozen=True, slots=True)
class Profile:
    """What is known of the user, the most telling first. The fields are those of the JSON."""

    user: str | None
    language: str
    """`en` or `zh`."""
    facts: tuple[Observation, ...]
    interests: tuple[Observation, ...]
    traits: tuple[Observation, ...]
    notes: tuple[Observation, ...]
    """Whatever else a person wrote on the page."""


_known: WeakKeyDictionary[Shelf, tuple[object, Profile]] = WeakKeyDictionary()


def profile(shelf: Shelf) -> Profile:
    """Say what is known of the user. Nothing is written, and no LLM is asked."""
    stamps = scan_paths(shelf.engine.root, [shelf.look().folder]).stamps
    if shelf not in _known or _known[shelf][0] != stamps:
        _known[shelf] = stamps, _from_pages(shelf)
    known = _known[shelf][1]
    return replace(known, interests=(*known.interests, *_looked_up(shelf, known.language)))


def _from_pages(shelf: Shelf) -> Profile:
    change, ledger = shelf.look(), Ledger.load(shelf.layout)
    stock = Stock.of(change)
    user = Sitter.of(change, stock)
    user = replace(user, facts=_with_undrawn(stock, ledger, user))
    editor, lines = Editor(change, stock, ledger), list(portray(stock, user))
    editor.note_forgotten()
    list(editor.update(PLACE, lines))
    order = {line.entry(PLACE).id: at for at, line in enumerate(lines)}
    parts: dict[str, list[Observation]] = {"facts": [], "interests": [], "traits": [], "notes": []}
    if page := page_at(change, PLACE):
        for entry in sorted(page.entries, key=lambda entry: order.get(entry.id, -1)):
            section, window = _SECTIONS.get(entry.heading) or ("notes", "all")
            held = Held(page.path, entry)
            line = Observation(entry.plain, window, held.day or None, tuple(held.sources))
            parts[section].append(line)
        parts["notes"] += _prose(page)
    return Profile(user.name, "zh" if user.in_chinese else "en", *map(tuple, parts.values()))


def _with_undrawn(stock: Stock, ledger: Ledger, user: Sitter) -> list[Held]:
    """Add what the user's newest turns state, unless a later statement repeats or changes it."""
    unread = {turn.id for turn in in_earnest([t.entry for t in unread_turns(stock, ledger)])}
    forgotten = Forgotten(stock)
    said = (
        replace(turn, entry=replace(turn.entry, text=each.text, speaker=""))
        for turn in reversed(user.turns)
        if turn.entry.id in unread
        for each in statements(turn.entry)
        if each.about and not forgotten.covers(each)
    )
    if not (undrawn := list(islice(said, _PREVIEWED))):
        return list(user.facts)
    router, kept = Router(None, None), list[Held]()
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


def _looked_up(shelf: Shelf, language: str) -> Iterator[Observation]:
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
