"""Draws an answer in the terminal. Notes reach Rich only as `Text`, so never as markup."""

import sys
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from wikimem.cli.console import is_fancy, one_line
from wikimem.cli.snippet import line_breaks, marks, most_telling, snippet
from wikimem.graph.words import topic_terms
from wikimem.retrieve.answer import Answer, Excerpt, Result, Step

MAX_WIDTH = 100
PASSAGE_LINES = 3

_MATCHED, _PLACE, _ROUTE = "bold magenta", "green", "cyan"
"""Colours that read on a light background as well as on a dark one."""

_WEAK = 0.02
"""A page with less than this share of the best score is there only to make up the number."""


def print_answer(answer: Answer) -> None:
    """Print each page: title and score, place, passage, route."""
    console = Console(color_system="auto" if is_fancy(sys.stdout) else None, highlight=False)
    indent = len(f"{len(answer.results)}. ")
    width = max(min(console.width, MAX_WIDTH) - indent, 20)
    # Without its capitals, "GitHub" is not split, and so does not mark "GitLab".
    wanted = set(topic_terms(answer.question.lower()))
    page = Text()
    for rank, result in enumerate(answer.results, 1):
        page.append("\n" * (rank > 1) + f"{rank}.".ljust(indent), "dim")
        passage = most_telling(result.passages, wanted)
        lines = [
            _headline(result, width),
            _place(result.path, passage, width),
            *_passage(passage, wanted, width),
            *_route(result.route, result.score < _WEAK * answer.results[0].score, width),
        ]
        page.append(Text("\n" + " " * indent).join(lines)).append("\n")
    with console.capture() as drawn:  # Rich would take a closed pipe for a failure.
        console.print(page, end="", soft_wrap=True)
    sys.stdout.write(drawn.get())


def _headline(result: Result, width: int) -> Text:
    score = f"{result.score:.2f}"
    title = _text(result.title, "bold", width - len(score) - 2)
    return Text.assemble(title, " " * (width - title.cell_len - len(score)), (score, "dim"))


def _place(path: str, passage: Excerpt, width: int) -> Text:
    """Path and lines stay whole, even if they overflow, so that they can be copied."""
    (first, last), heading = passage.lines, passage.heading
    place = _text(f"{path}:{first}" + (f"-{last}" if last > first else ""), _PLACE)
    if heading and (room := width - place.cell_len - 3) > 8:
        heading = heading if cell_len(heading) <= room else heading.split(" > ")[-1]
        return Text.assemble(place, (" · ", "dim"), _text(heading, "dim", room))
    return place


def _passage(passage: Excerpt, wanted: Collection[str], width: int) -> list[Text]:
    if not (plain := passage.plain.strip()):
        return []
    # Wrapping leaves about a tenth of each line empty.
    text = _text(snippet(plain, wanted, (PASSAGE_LINES * width * 9) // 10), "")
    for start, end in marks(text.plain, wanted):
        text.stylize(_MATCHED, start, end)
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
    start = Text.assemble(("↳ ", _ROUTE), _text(route[0].title, "", width - 2))
    arrows = [_arrow(before, step, width * 2 // 3) for before, step in pairwise(route)]
    hops = [
        Text.assemble(arrow, " ", _text(step.title, "", width - arrow.cell_len - 3))
        for arrow, step in zip(arrows, route[1:], strict=True)
    ]
    if (line := Text(" ").join([start, *hops])).cell_len <= width:
        yield line
    else:
        yield start
        yield from (Text.assemble("  ", hop) for hop in hops)


def _arrow(before: Step, step: Step, cells: int) -> Text:
    """Draw an edge. The arrow points from the page that holds the link or the name."""
    name, backwards = (step.entity or "").casefold(), step.via == "backlink"
    if step.via in ("link", "backlink"):
        relation = step.relation or "link"
        words = {"link": "links to", "embed": "embeds"}.get(relation, relation)
        label = _text(words, "", cells - 4).plain
    elif step.via == "mention" and name in (step.title.casefold(), before.title.casefold()):
        label, backwards = "names", name != step.title.casefold()
    else:
        words = "both name" if step.via == "mention" else "synonym of"
        label = f"{words} “{_text(step.entity or '', '', max(cells - len(words) - 7, 1)).plain}”"
    return Text(f"← {label} ─" if backwards else f"─ {label} →", _ROUTE)


def _text(words: str, style: str, cells: int | None = None) -> Text:
    text = Text(one_line(words), style)
    if cells is not None:
        text.truncate(cells, overflow="ellipsis")
    return text
