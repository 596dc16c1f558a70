"""Draws a written answer, a page's links and the findings of `doctor` in the terminal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from rich.text import Text

from wikimem.cli.console import count, one_line, say, show
from wikimem.cli.render import FAULT, ROUTE, file_link, print_answer, safe_text, terminal, write
from wikimem.reports import Checkup, Finding, FindingKind, LinkedPage, PageLinks
from wikimem.vault.links import file_title

if TYPE_CHECKING:
    from wikimem.results import WrittenAnswer

_FAULTS_SHOWN = 6
"""Without --all, `doctor` shows this many faults of a kind."""
_PLACES_SHOWN = 3
"""The places shown of each fault."""
_PLACES_SHOWN_ALONE = 10
"""The places shown of a fault that is the only one of its kind."""

_NOUNS: dict[FindingKind, str] = {
    "conflict_markers": "page with conflict markers",
    "conflict_copy": "conflicted file",
    "doubled_id": "page with a doubled id",
    "skipped_file": "skipped file",
    "misread_note": "note with a warning",
    "missing_attachment": "missing attachment",
    "broken_link": "broken link",
    "duplicate_name": "page with a duplicate name",
    "orphan": "orphan",
}


def show_round(number: int, query: str) -> None:
    """Tell the user what is being looked up."""
    say(f"Round {number}: {one_line(query)}")


def print_written(written: "WrittenAnswer", root: Path) -> None:
    """Print the answer and its sources, then the ranked pages. The caller reports `error`."""
    if written.answer is not None:
        show(f"{written.answer}\n")
        _print_sources(written, root)
    elif written.error is None:
        show("The notes that were found hold no answer.\n")
    if written.own_knowledge is not None:
        show(f"Not from the notes, but from the model itself: {written.own_knowledge}\n")
    print_answer(written, root)


def _print_sources(written: "WrittenAnswer", root: Path) -> None:
    """Give each cited page a line, with the span of its cited passages."""
    sources = Text()
    for number, path in enumerate(written.citations, 1):
        lines = [n for each in written.evidence if each.path == path for n in each.passage.lines]
        sources.append(f"[{number}] ").append(file_link(root, path, (min(lines), max(lines))))
        sources.append("\n")
    write(terminal(), sources.append("\n"))


def print_links(page: PageLinks, root: Path) -> None:
    """Print a page, then its links, its backlinks and its broken links."""

    def row(arrow: str, path: Text, title: str, relation: str, note: str = "") -> Text:
        parts = [path, safe_text(title), safe_text(relation * (relation != "link"), ROUTE)]
        shown = (part for part in (*parts, Text(note, "dim")) if part)
        return Text.assemble((f"  {arrow} ", "dim"), Text("  ").join(shown))

    def title(path: str, title: str) -> str:
        return "" if title == file_title(path) else title

    def incoming(links: Sequence[LinkedPage], arrow: str) -> Iterator[Text]:
        for link in links:
            source = file_link(root, link.path, (link.line, link.line))
            yield row(
                arrow,
                source,
                title(link.path, link.title),
                link.relation.replace("mention", "link"),
            )
            yield Text.assemble("      ", safe_text(link.sentence, "dim", terminal().width - 6))

    place = file_link(root, page.path) if page.path else Text("not written yet", "dim")
    lines = [Text.assemble(safe_text(page.title, "bold"), "  ", place)]
    lines += _heading(count(len(page.links), "link")) if page.path else []
    for link in page.links:
        at = f"line {link.line}"
        lines.append(
            row("→", file_link(root, link.path), title(link.path, link.title), link.relation, at)
        )
    lines += _heading(count(len(page.backlinks), "backlink"))
    lines += incoming(page.backlinks, "←")
    if page.mentions:
        lines += [
            *_heading(count(len(page.mentions), "unlinked mention")),
            *incoming(page.mentions, "·"),
        ]
    if page.unresolved:
        lines += _heading(count(len(page.unresolved), "broken link"))
    for broken in page.unresolved:
        lines.append(
            row("×", safe_text(broken.name, FAULT), "", broken.relation, f"line {broken.line}")
        )
    _print(lines)


def print_checkup(checkup: Checkup, root: Path, *, whole: bool) -> None:
    """Print the findings by kind, and of each kind only the commonest unless `whole`."""
    lines: list[Text] = []
    for (kind, is_unwritten), group in groupby(checkup.findings, lambda f: (f.kind, f.unwritten)):
        findings = list(group)
        if kind not in _NOUNS:
            lines += [*_heading(findings[0].message), _advice(findings[0].advice, 2)]
            continue
        noun, _, rest = _NOUNS[kind].partition(" with ")
        named = count(len(findings), noun) + f" with {rest}" * bool(rest)
        lines += _heading(
            f"{count(len(findings), 'link')} to pages not written yet" if is_unwritten else named
        )
        lines += _faults(findings, root, whole)
    if not lines:
        lines = [
            Text(),
            Text("Nothing is wrong: the index is sound, and every link leads to a page."),
        ]
    _print(lines[1:])


def _faults(findings: Sequence[Finding], root: Path, whole: bool) -> Iterator[Text]:
    """List each fault once, above its places. The advice that most faults share comes last."""
    [(usual, _)] = Counter(finding.advice for finding in findings).most_common(1)
    faults: defaultdict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in findings:
        faults[finding.message, finding.advice].append(finding)
    # A fault with advice of its own, such as the page that was meant, is the quickest to mend.
    ranked = sorted(faults.values(), key=lambda same: (same[0].advice == usual, -len(same)))
    limit, left = _PLACES_SHOWN if len(ranked) > 1 else _PLACES_SHOWN_ALONE, len(findings)
    for same in ranked[: None if whole else _FAULTS_SHOWN]:
        yield Text.assemble("  ", safe_text(same[0].message))
        for finding in same[: None if whole else limit]:
            lines = (finding.line, finding.line) if finding.line else None
            yield Text.assemble("    ", file_link(root, finding.path or "", lines))
            left -= 1
        if same[0].advice != usual:
            yield _advice(same[0].advice, 4)
    if left:
        yield Text(f"  … and {left:,} more, which --all lists.", "dim")
    yield _advice(usual, 2)


def _advice(advice: str, indent: int) -> Text:
    return Text.assemble(" " * indent, safe_text(f"→ {advice}", ROUTE))


def _heading(text: str) -> list[Text]:
    return [Text(), safe_text(text, "bold")]


def _print(lines: Iterable[Text]) -> None:
    write(terminal(), Text("\n").join([*lines, Text()]))
