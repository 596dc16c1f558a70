"""Draws an answer in the terminal. Notes reach Rich only as `Text`, so never as markup."""

import sys
from collections.abc import Collection, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from wikimem.cli.console import is_fancy, printable
from wikimem.cli.snippet import marks, snippet
from wikimem.graph.words import topic_terms
from wikimem.retrieve.answer import Answer, Result, Step

MAX_WIDTH = 100
PASSAGE_LINES = 3

_MATCHED, _ROUTE = "bold yellow", "cyan"
_NAME_CELLS = 32
"""A longer title is cut in a route, so that a hop fits one line of 80 columns."""


def print_answer(answer: Answer) -> None:
    """Print each page: title and score, place, passage, route."""
    console = Console(color_system="auto" if is_fancy(sys.stdout) else None, highlight=False)
    indent = len(f"{len(answer.results)}. ")
    width = max(min(console.width, MAX_WIDTH) - indent, 20)
    wanted = set(topic_terms(answer.question))
    page = Text()
    for rank, result in enumerate(answer.results, 1):
        page.append("\n" * (rank > 1) + f"{rank}.".ljust(indent), "dim")
        lines = [
            _headline(result, width),
            _place(result, width),
            *_passage(result, wanted, console, width),
            *_route(result.route, width),
        ]
        page.append(Text("\n" + " " * indent).join(lines)).append("\n")
    console.print(page, end="", soft_wrap=True)


def _headline(result: Result, width: int) -> Text:
    title = _text(result.title, "bold", width - 6)
    return Text.assemble(title, " " * (width - title.cell_len - 5), (f"{result.score:5.2f}", "dim"))


def _place(result: Result, width: int) -> Text:
    """Path and lines stay whole, even if they overflow, so that they can be copied."""
    best = result.passages[0]
    first, last = best.lines
    place = _text(f"{result.path}:{first}" + (f"-{last}" if last > first else ""), "green")
    if best.heading and (room := width - place.cell_len - 3) > 8:
        heading = best.heading if cell_len(best.heading) <= room else best.heading.split(" > ")[-1]
        return Text.assemble(place, (" · ", "dim"), _text(heading, "dim", room))
    return place


def _passage(result: Result, wanted: Collection[str], console: Console, width: int) -> list[Text]:
    if not (plain := result.passages[0].plain.strip()):
        return []
    text = _text(snippet(plain, wanted, (PASSAGE_LINES * width * 9) // 10), "")
    for start, end in marks(text.plain, wanted):
        text.stylize(_MATCHED, start, end)
    lines = list(text.wrap(console, width))
    for line in lines:
        line.rstrip()
    if len(lines) > PASSAGE_LINES:
        lines[PASSAGE_LINES - 1].truncate(width - 2)
        lines[PASSAGE_LINES - 1].append(" …")
    return lines[:PASSAGE_LINES]


def _route(route: Sequence[Step], width: int) -> Iterator[Text]:
    """Keep the route on one line if it fits, and else break it before an arrow."""
    if len(route) == 1:
        yield Text("↳ matches the question", "dim")
        return
    line = Text.assemble(("↳ ", _ROUTE), _text(route[0].title, "", _NAME_CELLS))
    for step in route[1:]:
        hop = Text.assemble(" ", _arrow(step), " ", _text(step.title, "", _NAME_CELLS))
        if line.cell_len + hop.cell_len > width:
            yield line
            line = Text("   ")
        line.append(hop)
    yield line


def _arrow(step: Step) -> Text:
    if step.via in ("link", "backlink"):
        relation = {"link": "links to", "embed": "embeds"}.get(step.relation or "", step.relation)
        label = _text(relation or "", _ROUTE, 24)
        before, after = ("─", "→") if step.via == "link" else ("←", "─")
    else:
        name = _text(step.entity or "", "", 22).plain
        label = Text(f"{'both name' if step.via == 'mention' else 'synonym of'} “{name}”", _ROUTE)
        before, after = "─", "→"
    return Text.assemble((before, _ROUTE), label, (after, _ROUTE))


def _text(words: str, style: str, cells: int | None = None) -> Text:
    text = Text(printable(words).replace("\n", " "), style)
    if cells is not None:
        text.truncate(cells, overflow="ellipsis")
    return text
