"""Draws an answer in the terminal."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from rich.cells import cell_len
from rich.text import Text

from wikimem.cli.snippet import line_breaks, marks, most_telling, snippet
from wikimem.cli.styled import MATCHED, ROUTE, place, terminal, words, write
from wikimem.explore.hops import Hop
from wikimem.retrieve.answer import Answer, Excerpt, Result, Step
from wikimem.text.words import topic_terms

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
    hop = Hop.between(before, step)
    label = words(hop.words, "", cells - 4).plain
    if hop.name:
        label += f" “{words(hop.name, '', max(cells - len(label) - 7, 1)).plain}”"
    return Text(f"← {label} ─" if hop.backwards else f"─ {label} →", ROUTE)
