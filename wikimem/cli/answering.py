"""Shows the rounds and the result of `ask --answer`."""

from typing import TYPE_CHECKING

from wikimem.cli.console import one_line, say, show

if TYPE_CHECKING:
    from wikimem.answer.written import WrittenAnswer


def show_round(number: int, query: str) -> None:
    """Tell the user what is being looked up."""
    say(f"Round {number}: {one_line(query)}")


def print_written(written: "WrittenAnswer") -> None:
    """Print the answer and its sources, then the ranked pages. The caller reports `error`."""
    from wikimem.cli.render import print_answer

    paragraphs = []
    if written.answer is not None:
        sources = (f"[{n}] {_place(written, path)}" for n, path in enumerate(written.citations, 1))
        paragraphs += [written.answer, "\n".join(sources)]
    elif written.error is None:
        paragraphs.append("The notes that were found hold no answer.")
    if written.own_knowledge is not None:
        paragraphs.append(f"Not from the notes, but from the model itself: {written.own_knowledge}")
    if paragraphs:
        show("\n\n".join(paragraphs) + "\n" * bool(written.results))
    print_answer(written)


def written_fields(written: "WrittenAnswer") -> dict[str, object]:
    """Give the JSON fields that `--answer` adds to those of `ask`."""
    names = ("answer", "citations", "rounds", "own_knowledge", "error")
    return {name: getattr(written, name) for name in names}


def _place(written: "WrittenAnswer", path: str) -> str:
    spans = sorted({each.passage.lines for each in written.evidence if each.path == path})
    lines = (f"{first}-{last}" if last > first else str(first) for first, last in spans)
    return f"{one_line(path)}:{', '.join(lines)}"
