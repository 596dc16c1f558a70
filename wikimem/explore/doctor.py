"""Checks a vault: its index, its files, conflicts, broken links, shared names and orphans."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import get_args

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.explore.attachments import Attachments
from wikimem.explore.page_lookup import Spellings
from wikimem.index.changes import find_changes
from wikimem.reports import Checkup, Finding, FindingKind
from wikimem.store import page_queries
from wikimem.store.entries import doubled_ids
from wikimem.store.schema import DAMAGED, NoIndexError
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold_link
from wikimem.vault.conflicts import CONFLICT_MARKER, original_path
from wikimem.vault.discovery import Scan, scan
from wikimem.vault.frontmatter import read_front_matter
from wikimem.vault.limits import overlong
from wikimem.vault.links import PageNames, file_title, is_document
from wikimem.vault.markdown import read_note
from wikimem.vault.page import SkippedFile

_MAX_COMPARISONS = 100_000_000
"""Limits the search for a broken link's page to a few seconds. The most linked names go first."""

_FOLDER_INDEX_NAMES = ("index", "_index", "readme")
"""Links reach these files by their folder, so it does no harm that many are called so."""

_MISSING_PAGE_ADVICE = "Write that page, or change the link."
_DUPLICATE_ADVICE = "Merge the pages or rename one. Until then, link to them with their folders."
_ORPHAN_ADVICE = "Link to it from a related page, so that a question can reach it by a route."

_COPY_ADVICE = "Merge it into the page by hand. For a memory page, run `wikimem consolidate`."
_MARKER_ADVICE = "Run `wikimem consolidate`, which keeps both sides' entries."
_ID_ADVICE = "Run `wikimem consolidate`, which joins the copies or gives each an id of its own."

_ATTACHMENT_ADVICE = "Put the file back, or change the link."
_SKIPPED_ADVICE = "Mend the file, or name it in .wikimemignore if it is no note."
_YAML_ADVICE = (
    "Mend the YAML. Most often a value holds `: ` or starts with a sign, and needs quotes."
)


def doctor(engine: Engine) -> Checkup:
    """Find what is wrong. Changed notes are indexed first, but a broken index is left as it is."""
    on_disk = scan(engine.root)
    found = [*map(_skipped, on_disk.skipped), *_file_faults(engine, on_disk)]
    try:
        stale = engine.read(
            lambda index: _verify_and_count_stale(engine, index), refresh=False, whole=True
        )
        found += engine.read(lambda index: [*_index_faults(engine, index, stale)], refresh=True)
    except WikimemError as error:
        found.append(_unusable_index(engine, error))
    order = get_args(FindingKind)
    return Checkup(
        tuple(sorted(dict.fromkeys(found), key=lambda f: (order.index(f.kind), f.unwritten)))
    )


def _file_faults(engine: Engine, on_disk: Scan) -> Iterator[Finding]:
    """Read every note again, since the index keeps no warnings and may itself be unusable."""
    paths = sorted(path for path in on_disk.stamps if not is_document(path))
    attachments = Attachments(engine.root, on_disk.dialect)
    for done, path in enumerate(paths, 1):
        engine.progress("Checking", done, len(paths))
        note = read_note(engine.root, path)
        if isinstance(note, SkippedFile):
            yield _skipped(note)
            continue
        if not note.encoding.startswith("utf"):
            message = f"It is not UTF-8, so it was read as {note.encoding}."
            yield Finding("misread_note", path, message, "Save it as UTF-8.")
        matter = read_front_matter(note.text, [])
        if any(
            p.key == "wikimem-scope" and p.value != engine.layout.scope for p in matter.properties
        ):
            continue
        for name, line in (
            () if overlong(note.text) else attachments.missing(path, note.text, matter.body_line)
        ):
            message = f"The attachment “{name}” is not in the vault."
            yield Finding("missing_attachment", path, message, _ATTACHMENT_ADVICE, line)
        if matter.problem:
            yield Finding("misread_note", path, _sentence(matter.problem), _YAML_ADVICE)
        if original_path(path) != path:
            yield Finding("conflict_copy", path, "A sync tool made this copy.", _COPY_ADVICE)
        # A note may be about git, so only a memory page's markers are surely a conflict.
        is_memory = any(item.key == "wikimem" for item in matter.properties)
        if is_memory and "<<<<<<< " in note.text and (found := CONFLICT_MARKER.search(note.text)):
            line = note.text.count("\n", 0, found.start()) + 1
            yield Finding("conflict_markers", path, "A merge is unfinished.", _MARKER_ADVICE, line)


def _verify_and_count_stale(engine: Engine, index: Snapshot) -> int:
    if not index.is_sound():
        raise NoIndexError(DAMAGED)
    return _count_stale(engine, index)


def _count_stale(engine: Engine, index: Snapshot) -> int:
    return len(find_changes(index, engine.root, None, embed=False)[1])


def _unusable_index(engine: Engine, error: WikimemError) -> Finding:
    """Turn the error of a missing or damaged index into a finding, and raise any other."""
    if not isinstance(cause := error.__cause__, NoIndexError):
        raise error
    if not engine.layout.current.exists():
        advice = f"Run {_index_command(engine)}. Links can be checked only after that."
        return Finding("missing_index", None, str(cause), advice)
    advice = f"Run {_index_command(engine, ' --rebuild')}, which loses nothing. Then check again."
    return Finding("damaged_index", None, str(cause), advice)


def _index_faults(engine: Engine, index: Snapshot, stale: int) -> Iterator[Finding]:
    if left := _count_stale(engine, index):
        message = f"The index is stale: it lacks the changes to {_files(left)}."
        yield Finding(
            "stale_index", None, message, f"Run {_index_command(engine)}, and check again."
        )
    elif stale:
        message = f"The index was stale. The changes to {_files(stale)} are in it now."
        yield Finding("stale_index", None, message, "Nothing. `wikimem watch` keeps it current.")
    if missing := _missing_vectors(engine, index):
        command = _index_command(engine)
        advice = f"Run {command} with a network, or add --encoder FOLDER for a local copy."
        yield Finding("no_encoder", None, f"{missing} Only keywords and links find them.", advice)
    yield from map(_skipped, index.skipped())
    for entry_id, path in doubled_ids(index):
        yield Finding("doubled_id", path, f"Several entries have the id {entry_id}.", _ID_ADVICE)
    yield from _link_faults(index)


def _missing_vectors(engine: Engine, index: Snapshot) -> str | None:
    header = index.header
    if unembedded := index.unembedded():
        return f"The index holds {_files(len(unembedded))} without vectors from {header.encoder}."
    if index.page_count and engine.encoders.of_index(header) is None:
        return f"The pages were embedded by {header.encoder}, which is out of reach or has changed."
    return None


def _link_faults(index: Snapshot) -> Iterator[Finding]:
    """Find broken links, and duplicate names and orphans among the user's own pages."""
    pages = page_queries.every_page(index)
    yield from _broken_links(page_queries.broken_links(index), Spellings(pages))
    yield from _duplicate_names(
        [page for page in pages if not (page.kind or is_document(page.path))]
    )
    unlinked = page_queries.unlinked_pages(index) if len(pages) > 1 else ()
    for path in (path for path in unlinked if not is_document(path)):
        yield Finding("orphan", path, "No page links to it, and it links to none.", _ORPHAN_ADVICE)


def _broken_links(
    links: Sequence[page_queries.PlacedLink], spellings: Spellings
) -> Iterator[Finding]:
    link_counts = Counter(link.name for link in links)
    compared = link_counts.most_common(_MAX_COMPARISONS // max(len(spellings), 1))
    likely = {name: spellings.likely(name) for name, _ in compared}
    for link in links:
        page = likely.get(link.name)
        advice = f"Change it to “{page}”, if that is meant." if page else _MISSING_PAGE_ADVICE
        message = f"The link to “{link.name}” leads to no page."
        # A path or a block's id named something that was there.
        is_unwritten = not page and not re.search(r"^(?:[./]|\(\()|/$|\.(?:md|html)$", link.name)
        yield Finding("broken_link", link.source, message, advice, link.line, is_unwritten)


def _duplicate_names(pages: Sequence[PageNames]) -> Iterator[Finding]:
    """Report each set of pages once, even if they share a file name and a title too."""
    pages_by_name: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for page in pages:
        for name in (file_title(page.path), page.title, *page.names):
            if (key := fold_link(name)) not in _FOLDER_INDEX_NAMES:
                pages_by_name[key].setdefault(page.path, name)
    shared: dict[tuple[str, ...], str] = {}
    for names in pages_by_name.values():
        if len(names) > 1:
            shared.setdefault(tuple(names), next(iter(names.values())))
    for paths, name in shared.items():
        message = f"{len(paths):,} pages are called “{name}”."
        yield from (Finding("duplicate_name", path, message, _DUPLICATE_ADVICE) for path in paths)


def _skipped(file: SkippedFile) -> Finding:
    return Finding("skipped_file", file.path, _sentence(file.reason), _SKIPPED_ADVICE)


def _sentence(clause: str) -> str:
    return f"{clause[:1].upper()}{clause[1:]}."


def _files(number: int) -> str:
    return f"{number:,} file{'s' * (number != 1)}"


def _index_command(engine: Engine, options: str = "") -> str:
    return f"`wikimem index {shlex.quote(str(engine.root))}{options}`"
