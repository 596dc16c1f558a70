"""Draws an answer in the terminal. Notes reach Rich only as `Text`, so never as markup."""

import os
import re
import sys
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.style import Style
from rich.text import Text

from wikimem.cli.console import is_fancy, one_line
from wikimem.results import Answer, Excerpt, Result, Step
from wikimem.retrieve.routes import HopLabel
from wikimem.text.folding import fold
from wikimem.text.scripts import cell_width, is_unspaced
from wikimem.text.sentences import sentence_starts
from wikimem.text.words import terms, topic_terms, word_spans

MATCHED, PLACE, ROUTE, FAULT = "bold magenta", "green", "cyan", "red"
"""Colours that read on a light background as well as on a dark one."""


def terminal() -> Console:
    """Give a console that knows the width of stdout, and whether it takes colours."""
    return Console(color_system="auto" if is_fancy(sys.stdout) else None, highlight=False)


def write(console: Console, page: Text) -> None:
    """Print a text as it is, with no wrapping."""
    with console.capture() as drawn:  # Rich would take a closed pipe for a failure.
        console.print(page, end="", soft_wrap=True)
    sys.stdout.write(drawn.get())


def words(text: str, style: str | Style = "", cells: int | None = None) -> Text:
    """Put a user's words on one line, cut to a width if one is given."""
    styled = Text(one_line(text), style)
    if cells is not None:
        styled.truncate(cells, overflow="ellipsis")
    return styled


def place(root: Path, path: str, lines: tuple[int, int] | None = None) -> Text:
    """Spell `path:first-last` as a link to the file. It is never cut, so it can be copied."""
    span = "" if lines is None else f":{lines[0]}" + f"-{lines[1]}" * (lines[1] > lines[0])
    # The URI spells every odd byte in percent, so no name can end the escape that holds it.
    # Linux's own console would print that escape, where other terminals obey or drop it.
    uri = None if os.environ.get("TERM") == "linux" else (root / path).as_uri()
    return words(path + span, Style(color=PLACE, link=uri))


Span = tuple[int, int]

_PROPERTY = re.compile(r"[\w -]{1,30}: .*")

# A line of Chinese may break between any two characters, but punctuation keeps to its word.
_OPENING, _CLOSING = "（「『《【“", "，。、；：！？）」』》】”"
_UNBROKEN = re.compile(rf"[{_OPENING}]*(?:字|[^ 字{_OPENING}{_CLOSING}]+)[{_CLOSING},.;:!?)]*|[^ ]")


def most_telling(passages: Sequence[Excerpt], wanted: Collection[str]) -> Excerpt:
    """Give the best passage, unless it is a list of properties and some prose matches as fully."""
    best = passages[0]
    if not _is_properties(best):
        return best
    held = _held(best, wanted)
    return next((p for p in passages if not _is_properties(p) and held <= _held(p, wanted)), best)


def line_breaks(text: str, width: int) -> list[int]:
    """Find where each line after the first starts, for lines of this many cells."""
    breaks = [0]
    # One character stands for all of its kind, since a class of them is slow to compile.
    for word in _UNBROKEN.finditer("".join("字" if is_unspaced(c) else c for c in text)):
        # A word that no line could hold, such as a URL, is broken where it stands.
        whole = cell_len(text[word.start() : word.end()]) <= width
        for start, end in [word.span()] if whole else pairwise(range(word.start(), word.end() + 1)):
            if cell_len(text[breaks[-1] : end]) > width:
                breaks.append(start)
    return breaks[1:]


def marks(text: str, wanted: Collection[str]) -> list[Span]:
    """Find the words of a text that hold one of the question's terms."""
    return [span for span, _ in _matches(text, wanted)]


def snippet(plain: str, wanted: Collection[str], room: int) -> str:
    """Give the passage from where `room` cells hold most of the question's terms, on one line."""
    matches = list(_matches(plain, wanted))
    if not plain.isascii():
        room = room * len(plain) // cell_width(plain)

    def worth(start: int) -> int:
        return len({term for (at, end), term in matches if start <= at and end <= start + room})

    # A sentence that is longer than the room may have to be entered in the middle.
    inside = [plain.rfind(" ", 0, max(at - room // 4, 0)) + 1 for (at, _), _ in matches]
    inside += [max(at - room // 4, 0) for (at, _), term in matches if is_unspaced(term)]
    start = max([*sentence_starts(plain), *inside], key=worth) if len(plain) > room else 0
    shown = plain[start : start + 2 * room]
    lines = [" ".join(line.split()) for line in shown.split("\n") if line.strip()]
    joined = " ".join(line if line[-1] in ".!?:;,。！？：；" else f"{line} ·" for line in lines)
    before, after = "… " * (start > 0), " …" * (start + len(shown) < len(plain))
    return before + joined.removesuffix(" ·") + after


def _is_properties(passage: Excerpt) -> bool:
    return not passage.heading and all(map(_PROPERTY.fullmatch, passage.plain.splitlines()))


def _held(passage: Excerpt, wanted: Collection[str]) -> set[str]:
    return {term for _, term in _matches(passage.plain, wanted)}


def _matches(text: str, wanted: Collection[str]) -> Iterator[tuple[Span, str]]:
    # Lone CJK characters would light up all over a text, so they count only if they stand alone.
    step = 2 if any(len(term) == 2 and is_unspaced(term) for term in wanted) else 1
    for start, end in word_spans(text):
        if is_unspaced(text[start]):
            for at in range(start, end - step + 1):
                if (term := fold(text[at : at + step])) in wanted:
                    yield (at, at + step), term
        elif found := [term for term in terms(text[start:end]) if term in wanted]:
            yield (start, end), found[0]


MAX_WIDTH = 100
PASSAGE_LINES = 3
ENTRIES = 3
"""Of a memory page, which has a passage for each fact or turn."""

_WEAK = 0.02
"""A page with less than this share of the best score is there only to make up the number."""


def print_answer(answer: Answer, root: Path) -> None:
    """Print each page: title and score, place, passage or entries, route."""
    console = terminal()
    indent = len(f"{len(answer.results)}. ")
    width = max(min(console.width, MAX_WIDTH) - indent, 20)
    # Without its capitals, "GitHub" is not split, and so does not mark "GitLab".
    wanted = set(topic_terms((answer.rewritten or answer.question).lower()))
    page = Text()
    for rank, result in enumerate(answer.results, 1):
        page.append("\n" * (rank > 1) + f"{rank}.".ljust(indent), "dim")
        body = _entries if result.passages[0].id else _note
        lines = [
            _headline(result, width),
            *body(result, root, wanted, width),
            *_route(result.route, result.score < _WEAK * answer.results[0].score, width),
        ]
        page.append(Text("\n" + " " * indent).join(lines)).append("\n")
    write(console, page)


def _headline(result: Result, width: int) -> Text:
    score = f"{result.score:.2f}"
    title = words(result.title, "bold", width - len(score) - 2)
    return Text.assemble(title, " " * (width - title.cell_len - len(score)), (score, "dim"))


def _note(result: Result, root: Path, wanted: Collection[str], width: int) -> list[Text]:
    passage = most_telling(result.passages, wanted)
    where, heading = place(root, result.path, passage.lines), passage.heading
    if heading and (room := width - where.cell_len - 3) > 8:
        heading = heading if cell_len(heading) <= room else heading.split(" > ")[-1]
        where = Text.assemble(where, (" · ", "dim"), words(heading, "dim", room))
    return [where, *_passage(passage, wanted, width)]


def _entries(result: Result, root: Path, wanted: Collection[str], width: int) -> list[Text]:
    """List a memory page's best entries, each with its date and the id that `forget` takes."""
    lines = [place(root, result.path, result.passages[0].lines)]
    for entry in result.passages[:ENTRIES]:
        archived = entry.archived and f"archived: {entry.archived}"
        notes = entry.date, entry.id, archived, "its evidence has changed" * entry.stale
        about = words(" · ".join(filter(None, notes)), "dim", width - 2)
        text = _passage(entry, wanted, width - 2) or [Text()]
        if (gap := width - 2 - text[-1].cell_len - about.cell_len) >= 2:
            text[-1] = Text.assemble(text[-1], " " * gap, about)
        else:
            text.append(about)
        lines += (Text.assemble("  " if at else "• ", line) for at, line in enumerate(text))
    return lines


def _passage(passage: Excerpt, wanted: Collection[str], width: int) -> list[Text]:
    if not (plain := passage.plain.strip()):
        return []
    # Wrapping leaves about a tenth of each line empty.
    text = words(snippet(plain, wanted, (PASSAGE_LINES * width * 9) // 10), "")
    for start, end in marks(text.plain, wanted):
        text.stylize(MATCHED, start, end)
    breaks = line_breaks(text.plain, width)
    if len(breaks) >= PASSAGE_LINES:
        start = breaks[PASSAGE_LINES - 2]
        end = start + line_breaks(text.plain[start:], width - 2)[0]
        text = text[: len(text.plain[:end].rstrip(" ·"))].append(" …")
    lines = list(text.divide(breaks[: PASSAGE_LINES - 1]))
    for line in lines:
        line.rstrip()
    return lines


def _route(route: Sequence[Step], is_weak: bool, width: int) -> Iterator[Text]:
    """Keep the route on one line if it fits, and else give each hop a line."""
    if len(route) == 1:
        yield Text("↳ a weak match" if is_weak else "↳ matches the question", "dim")
        return
    start = Text.assemble(("↳ ", ROUTE), words(route[0].title, "", width - 2))
    arrows = [_arrow(before, step, width * 2 // 3) for before, step in pairwise(route)]
    hops = [
        Text.assemble(arrow, " ", words(step.title, "", width - arrow.cell_len - 3))
        for arrow, step in zip(arrows, route[1:], strict=True)
    ]
    if (line := Text(" ").join([start, *hops])).cell_len <= width:
        yield line
    else:
        yield start
        yield from (Text.assemble("  ", hop) for hop in hops)


def _arrow(before: Step, step: Step, cells: int) -> Text:
    hop = HopLabel.between(before, step)
    label = words(hop.words, "", cells - 4).plain
    if hop.name:
        label += f" “{words(hop.name, '', max(cells - len(label) - 7, 1)).plain}”"
    return Text(f"← {label} ─" if hop.backwards else f"─ {label} →", ROUTE)
