"""Checks a vault: its index, its files, and (in `link_faults`) what its pages say of each other."""

import shlex
from collections.abc import Collection, Iterator
from typing import get_args

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.explore.findings import Checkup, Finding, Kind
from wikimem.explore.link_faults import link_faults
from wikimem.index.changes import compare
from wikimem.store.schema import DAMAGED, NoIndexError
from wikimem.store.snapshot import Snapshot
from wikimem.vault.discovery import scan
from wikimem.vault.frontmatter import read_front_matter
from wikimem.vault.note import read_note
from wikimem.vault.page import Skipped

_SKIPPED = "Mend the file, or name it in .wikimemignore if it is no note."
_YAML = "Mend the YAML. Most often a value holds `: ` or starts with a sign, and needs quotes."


def doctor(engine: Engine) -> Checkup:
    """Find what is wrong. Changed notes are indexed first, but a broken index is left as it is."""
    on_disk = scan(engine.root)
    found = [*map(_skipped, on_disk.skipped), *_file_faults(engine, on_disk.stamps)]
    try:
        stale = engine.read(lambda index: _stale_if_sound(engine, index), refresh=False)
        found += engine.read(lambda index: [*_index_faults(engine, index, stale)], refresh=True)
    except WikimemError as error:
        found.append(_unusable(engine, error))
    order = get_args(Kind)
    return Checkup(tuple(sorted(dict.fromkeys(found), key=lambda each: order.index(each.kind))))


def _stale_if_sound(engine: Engine, index: Snapshot) -> int:
    if not index.is_sound():
        raise NoIndexError(DAMAGED)
    return _stale(engine, index)


def _stale(engine: Engine, index: Snapshot) -> int:
    return len(compare(index, engine.root, None, embed=False)[1])


def _unusable(engine: Engine, error: WikimemError) -> Finding:
    if not isinstance(cause := error.__cause__, NoIndexError):
        raise error
    if not engine.layout.current.exists():
        advice = f"Run {_index(engine)}. Links can be checked only after that."
        return Finding("missing_index", None, str(cause), advice)
    advice = f"Run {_index(engine, ' --rebuild')}, which loses nothing. Then check again."
    return Finding("damaged_index", None, str(cause), advice)


def _index_faults(engine: Engine, index: Snapshot, stale: int) -> Iterator[Finding]:
    if left := _stale(engine, index):
        message = f"The index is stale: it lacks the changes to {_files(left)}."
        yield Finding("stale_index", None, message, f"Run {_index(engine)}, and check again.")
    elif stale:
        message = f"The index was stale. The changes to {_files(stale)} are in it now."
        yield Finding("stale_index", None, message, "Nothing. `wikimem watch` keeps it current.")
    if lack := _lack_of_vectors(engine, index):
        advice = f"Run {_index(engine)} with a network, or add --encoder FOLDER for a local copy."
        yield Finding("no_encoder", None, f"{lack} Only keywords and links find them.", advice)
    yield from map(_skipped, index.skipped())
    yield from link_faults(index)


def _lack_of_vectors(engine: Engine, index: Snapshot) -> str | None:
    header = index.header
    if bare := index.unembedded():
        return f"The index holds {_files(len(bare))} without vectors from {header.encoder}."
    if index.page_count and engine.encoders.of_index(header) is None:
        return f"The pages were embedded by {header.encoder}, which is out of reach or has changed."
    return None


def _file_faults(engine: Engine, paths: Collection[str]) -> Iterator[Finding]:
    """Read every note again: the index keeps no warnings, and may be of no use."""
    for done, path in enumerate(sorted(paths), 1):
        engine.progress("Checking", done, len(paths))
        note = read_note(engine.root, path)
        if isinstance(note, Skipped):
            yield _skipped(note)
            continue
        if not note.encoding.startswith("utf"):
            message = f"It is not UTF-8, so it was read as {note.encoding}."
            yield Finding("misread_note", path, message, "Save it as UTF-8.")
        if problem := read_front_matter(note.text, []).problem:
            yield Finding("misread_note", path, _sentence(problem), _YAML)


def _skipped(file: Skipped) -> Finding:
    return Finding("skipped_file", file.path, _sentence(file.reason), _SKIPPED)


def _sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def _files(number: int) -> str:
    return f"{number:,} file{'s' * (number != 1)}"


def _index(engine: Engine, options: str = "") -> str:
    return f"`wikimem index {shlex.quote(str(engine.root))}{options}`"
