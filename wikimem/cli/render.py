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
from wikimem.explore.opening import hyperlink
from wikimem.results import Answer, Excerpt, Result, Step, is_properties
from wikimem.retrieve.hop_labels import HopLabel
from wikimem.text.folding import fold
from wikimem.text.scripts import cell_width, is_unspaced
from wikimem.text.sentences import sentence_starts
from wikimem.text.words import terms, topic_terms, word_spans, words
from wikimem.vault.tasks import find_tasks

# These colours read on a light background as well as on a dark one.
_MATCHED = "bold magenta"
_LOCATION = "green"
ROUTE = "cyan"
FAULT = "red"

_Span = tuple[int, int]

_OPERATOR = re.compile(r"(?<!\S)-\S+|\b[\w-]+:|\bOR\b")

# A line of Chinese may break between any two characters, but punctuation keeps to its word.
_OPENING = "（「『《【“"
_CLOSING = "，。、；：！？）」』》】”"
_UNBROKEN = re.compile(rf"[{_OPENING}]*(?:字|[^ 字{_OPENING}{_CLOSING}]+)[{_CLOSING},.;:!?)]*|[^ ]")

_MAX_WIDTH = 100
"""The most columns used, however wide the terminal."""
_PASSAGE_LINES = 3
"""The lines shown of a passage."""
_ENTRIES_SHOWN = 3
"""The entries shown of a memory page, which has a passage for each fact or turn."""

_WEAK_SHARE = 0.02
"""A page with less than this share of the best score is a weak match."""
_WEAK_HOP_SHARE = 0.002
"""A hop is what the user cannot find by words, so it is shown down to this share."""


def print_answer(answer: Answer, root: Path, *, padding: bool = False) -> None:
    """Print each page: title and score, place, passage or entries, route.

    Without `padding`, the last pages are left out if they score next to nothing.
    """
    console, shown = terminal(), answer.results if padding else _without_padding(answer.results)
    indent = len(f"{len(shown)}. ")
    width = max(min(console.width, _MAX_WIDTH) - indent, 20)
    # Without its capitals, "GitHub" is not split, and so does not mark "GitLab".
    query_terms = set(topic_terms((answer.rewritten or answer.question).lower()))
    page = Text()
    if not answer.found:
        page.append("No page is likely to answer this. The nearest:\n\n", FAULT)
    for rank, result in enumerate(shown, 1):
        page.append("\n" * (rank > 1) + f"{rank}.".ljust(indent), "dim")
        body = _entries if result.passages[0].id else _note
        lines = [
            _headline(result, width),
            *body(result, Path(result.vault or root), query_terms, width),
            *_route(result, not answer.found or _is_weak(result, shown[0]), width),
        ]
        page.append(Text("\n" + " " * indent).join(lines)).append("\n")
    if hidden := len(answer.results) - len(shown):
        page.append(f"\n{hidden} more scored next to nothing: --min-score 0 shows all.\n", "dim")
    write(console, page)


def print_listing(listing: Answer, root: Path, *, whole: bool) -> None:
    """Print each page with its place and a passage or, if `whole`, a line for each passage."""
    console, indent = terminal(), len(f"{len(listing.results)}. ")
    width = max(min(console.width, _MAX_WIDTH) - indent, 20)
    query_terms, page = set(topic_terms(_OPERATOR.sub(" ", listing.question).lower())), Text()
    for rank, result in enumerate(listing.results, 1):
        page.append("\n" * (rank > 1) + f"{rank}.".ljust(indent), "dim")
        body = _lines if whole else _entries if result.passages[0].id else _note
        lines = _title(result, width), *body(result, Path(result.vault or root), query_terms, width)
        page.append(Text("\n" + " " * indent).join(lines)).append("\n")
    write(console, page)


def _lines(result: Result, root: Path, query_terms: Collection[str], width: int) -> list[Text]:
    shown = (line for each in result.passages for line in _passage(each, query_terms, width))
    return [file_link(root, result.path, result.passages[0].lines), *shown]


def _without_padding(results: Sequence[Result]) -> Sequence[Result]:
    """Cut after the last page that is no weak match, or that a hop from the best page reached."""
    best = results[0]
    worthy = (
        rank
        for rank, result in enumerate(results, 1)
        if not _is_weak(result, best)
        or (result.route[0].path == best.path and result.score >= _WEAK_HOP_SHARE * best.score)
    )
    return results[: max(worthy, default=1)]


def _is_weak(result: Result, best: Result) -> bool:
    return result.score < _WEAK_SHARE * best.score


def _title(result: Result, cells: int) -> Text:
    vault = safe_text(f"{Path(result.vault).name}: " if result.vault else "", "dim", cells // 2)
    title = safe_text(result.title, "bold", cells - vault.cell_len)
    return Text.assemble(vault, title) if result.vault else title


def _headline(result: Result, width: int) -> Text:
    score = "not linked  " * (result.linked is False) + f"{result.score:.2f}"
    title = _title(result, width - len(score) - 2)
    return Text.assemble(title, " " * (width - title.cell_len - len(score)), (score, "dim"))


def _note(result: Result, root: Path, query_terms: Collection[str], width: int) -> list[Text]:
    passage = _passage_to_show(result.passages, query_terms)
    where, heading = file_link(root, result.path, passage.lines), passage.heading
    if heading and (room := width - where.cell_len - 3) > 8:
        heading = heading if cell_len(heading) <= room else heading.split(" > ")[-1]
        where = Text.assemble(where, (" · ", "dim"), safe_text(heading, "dim", room))
    return [where, *_passage(passage, query_terms, width)]


def _entries(result: Result, root: Path, query_terms: Collection[str], width: int) -> list[Text]:
    """List a memory page's best entries, each with its date and the id that `forget` takes."""
    lines = [file_link(root, result.path, result.passages[0].lines)]
    for entry in result.passages[:_ENTRIES_SHOWN]:
        archived = entry.archived and f"archived: {entry.archived}"
        notes = (
            entry.date,
            entry.id,
            archived,
            "its evidence has changed" * entry.stale,
            "outdated" * entry.outdated,
        )
        about = safe_text(" · ".join(filter(None, notes)), "dim", width - 2)
        text = _passage(entry, query_terms, width - 2) or [Text()]
        if (gap := width - 2 - text[-1].cell_len - about.cell_len) >= 2:
            text[-1] = Text.assemble(text[-1], " " * gap, about)
        else:
            text.append(about)
        lines += (Text.assemble("  " if at else "• ", line) for at, line in enumerate(text))
    return lines


def _passage_to_show(passages: Sequence[Excerpt], query_terms: Collection[str]) -> Excerpt:
    """Give the best passage, unless it is a list of properties and some prose matches as fully."""
    best = passages[0]
    if not is_properties(best):
        return best
    matched = _matched_terms(best, query_terms)
    return next(
        (p for p in passages if not is_properties(p) and matched <= _matched_terms(p, query_terms)),
        best,
    )


def _matched_terms(passage: Excerpt, query_terms: Collection[str]) -> set[str]:
    return {term for _, term in _matches(passage.plain, query_terms)}


def _passage(passage: Excerpt, query_terms: Collection[str], width: int) -> list[Text]:
    if not (plain := _with_boxes(passage).strip()):
        return []
    # Wrapping leaves about a tenth of each line empty.
    text = safe_text(_snippet(plain, query_terms, (_PASSAGE_LINES * width * 9) // 10), "")
    for (start, end), _ in _matches(text.plain, query_terms):
        text.stylize(_MATCHED, start, end)
    breaks = line_breaks(text.plain, width)
    if len(breaks) >= _PASSAGE_LINES:
        start = breaks[_PASSAGE_LINES - 2]
        end = start + line_breaks(text.plain[start:], width - 2)[0]
        text = text[: len(text.plain[:end].rstrip(" ·"))].append(" …")
    lines = list(text.divide(breaks[: _PASSAGE_LINES - 1]))
    for line in lines:
        line.rstrip()
    return lines


def _with_boxes(passage: Excerpt) -> str:
    """Put back the boxes of tasks, which are no part of the text that is searched."""
    lines, at = passage.plain.split("\n"), 0
    for task in find_tasks(enumerate(passage.text.split("\n"))):
        box, own = re.search(r"\[.\] ", task.line.removesuffix(task.text)), set(words(task.text))
        fitting = (n for n in range(at, len(lines)) if own.issuperset(words(lines[n])[:3] or [""]))
        if box and (found := next(fitting, None)) is not None:
            lines[found], at = box[0] + lines[found].removeprefix(box[0]), found + 1
    return "\n".join(lines)


def _snippet(plain: str, query_terms: Collection[str], room: int) -> str:
    """Cut a passage to one line, from where `room` cells hold most of the question's terms."""
    matches = list(_matches(plain, query_terms))
    if not plain.isascii():
        room = room * len(plain) // cell_width(plain)

    def terms_shown(start: int) -> int:
        return len({term for (at, end), term in matches if start <= at and end <= start + room})

    # A sentence that is longer than the room may have to be entered in the middle.
    inside = [plain.rfind(" ", 0, max(at - room // 4, 0)) + 1 for (at, _), _ in matches]
    inside += [max(at - room // 4, 0) for (at, _), term in matches if is_unspaced(term)]
    start = max([*sentence_starts(plain), *inside], key=terms_shown) if len(plain) > room else 0
    shown = plain[start : start + 2 * room]
    lines = [" ".join(line.split()) for line in shown.split("\n") if line.strip()]
    joined = " ".join(line if line[-1] in ".!?:;,。！？：；" else f"{line} ·" for line in lines)
    before, after = "… " * (start > 0), " …" * (start + len(shown) < len(plain))
    return before + joined.removesuffix(" ·") + after


def _matches(text: str, query_terms: Collection[str]) -> Iterator[tuple[_Span, str]]:
    """Yield the span and term of each word that holds one of the question's terms."""
    # Lone CJK characters would light up all over a text, so they count only if they stand alone.
    step = 2 if any(len(term) == 2 and is_unspaced(term) for term in query_terms) else 1
    for start, end in word_spans(text):
        if is_unspaced(text[start]):
            for at in range(start, end - step + 1):
                if (term := fold(text[at : at + step])) in query_terms:
                    yield (at, at + step), term
        elif found := [term for term in terms(text[start:end]) if term in query_terms]:
            yield (start, end), found[0]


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


def _route(result: Result, is_weak: bool, width: int) -> Iterator[Text]:
    """Keep the route on one line if it fits, and else give each hop a line."""
    if len(route := result.route) == 1:
        match = "matches the question" if result.linked is None else "on a like subject"
        yield Text("↳ a weak match" if is_weak else f"↳ {match}", "dim")
        return
    start = Text.assemble(("↳ ", ROUTE), safe_text(route[0].title, "", width - 2))
    arrows = [_arrow(before, step, width * 2 // 3) for before, step in pairwise(route)]
    hops = [
        Text.assemble(arrow, " ", safe_text(step.title, "", width - arrow.cell_len - 3))
        for arrow, step in zip(arrows, route[1:], strict=True)
    ]
    if (line := Text(" ").join([start, *hops])).cell_len <= width:
        yield line
    else:
        yield start
        yield from (Text.assemble("  ", hop) for hop in hops)


def _arrow(before: Step, step: Step, cells: int) -> Text:
    hop = HopLabel.between(before, step)
    label = safe_text(hop.words, "", cells - 4).plain
    if hop.name:
        label += f" “{safe_text(hop.name, '', max(cells - len(label) - 7, 1)).plain}”"
    return Text(f"← {label} ─" if hop.backwards else f"─ {label} →", ROUTE)


def terminal() -> Console:
    """Give a console that knows the width of stdout, and whether it takes colours."""
    return Console(color_system="auto" if is_fancy(sys.stdout) else None, highlight=False)


def write(console: Console, page: Text) -> None:
    """Print a text as it is, with no wrapping."""
    with console.capture() as drawn:  # Rich would take a closed pipe for a failure.
        console.print(page, end="", soft_wrap=True)
    sys.stdout.write(drawn.get())


def safe_text(text: str, style: str | Style = "", cells: int | None = None) -> Text:
    """Make a user's text printable on one line, cut to a width if one is given."""
    styled = Text(one_line(text), style)
    if cells is not None:
        styled.truncate(cells, overflow="ellipsis")
    return styled


def file_link(root: Path, path: str, lines: tuple[int, int] | None = None) -> Text:
    """Give `path:first-last` as a link to the file. It is never cut, so it can be copied."""
    span = "" if lines is None else f":{lines[0]}" + f"-{lines[1]}" * (lines[1] > lines[0])
    # The URI percent-encodes every odd byte, so no name can end the escape that holds it.
    # Linux's own console would print that escape, where other terminals obey or drop it.
    is_linked = os.environ.get("TERM") != "linux"
    uri = hyperlink(root, path, lines[0] if lines else 1) if is_linked else None
    return safe_text(path + span, Style(color=_LOCATION, link=uri))
