"""Keeps the places of the last answer's results for `open`, and prints their paths for a pipe."""

import json
import os
from contextlib import suppress
from pathlib import Path

from wikimem.cli.console import printable, show
from wikimem.config import state_file
from wikimem.errors import WikimemError
from wikimem.results import Answer

_KEPT = 999


def save_answer(answer: Answer, root: Path, scope: str | None) -> None:
    """Record each result's vault, path and line. It is a convenience, so a failure is fine."""
    places = [
        (r.vault or str(root), r.path, r.passages[0].lines[0]) for r in answer.results[:_KEPT]
    ]
    with suppress(OSError):
        (file := state_file("last-answer.json")).parent.mkdir(parents=True, exist_ok=True)
        file.touch(0o600)
        file.write_text(json.dumps({"scope": scope, "places": places}), encoding="ascii")


def numbered(number: int, vault: str | None, scope: str | None) -> tuple[str, str, int]:
    """Give the vault, path and line of a result, counted from 1."""
    places: list[tuple[str, str, int]] = []
    with suppress(OSError, ValueError, KeyError, TypeError):
        last = json.loads(state_file("last-answer.json").read_bytes())
        places = last["places"] if last["scope"] == scope else []
    if vault and os.path.realpath(Path(vault).expanduser()) not in [place[0] for place in places]:
        places = []
    if not 1 <= number <= len(places):
        raise WikimemError(
            f"The last answer here has no result {number}. Run `ask`, `search` or `related` first, "
            f"or for a page of that name give {number}.md."
        )
    root, path, line = places[number - 1]
    return root, path, line


def show_paths(answer: Answer) -> None:
    """Print a path a line: from the vault's root or, with several vaults, in full."""
    for result in answer.results:
        show(
            printable(
                str(Path(result.vault, result.path)) if result.vault else result.path
            ).replace("\n", "\\n")
        )
