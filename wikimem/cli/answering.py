"""Shows the rounds and the result of `ask --answer`."""

from pathlib import Path
from typing import TYPE_CHECKING

from wikimem.cli.console import one_line, say, show

if TYPE_CHECKING:
    from wikimem.answer.written import WrittenAnswer


def show_round(number: int, query: str) -> None:
    """Tell the user what is being looked up."""
    say(f"Round {number}: {one_line(query)}")


def print_written(written: "WrittenAnswer", root: Path) -> None:
    """Print the answer and its sources, then the ranked pages. The caller reports `error`."""
    from wikimem.cli.render import print_answer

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
    from rich.text import Text

    from wikimem.cli.styled import place, terminal, write

    sources = Text()
    for number, path in enumerate(written.citations, 1):
        lines = [n for each in written.evidence if each.path == path for n in each.passage.lines]
        sources.append(f"[{number}] ").append(place(root, path, (min(lines), max(lines))))
        sources.append("\n")
    write(terminal(), sources.append("\n"))
