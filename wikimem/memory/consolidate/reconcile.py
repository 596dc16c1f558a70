"""Makes one memory of what git or a sync tool has merged from several machines.

Every choice depends on the pages alone, so two machines that reconcile the same files agree.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from os.path import commonprefix

from wikimem.memory.consolidate.derived_pages import is_unedited, line_key
from wikimem.memory.consolidate.memory_snapshot import LocatedEntry
from wikimem.memory.facts.records import FactRecord, seen_dates, version_rank
from wikimem.memory.facts.remember import FactWriter
from wikimem.memory.ids import linked_ids
from wikimem.memory.ledger import Ledger, tombstone
from wikimem.memory.pages import PageLocation, PageTransaction, link, typed_properties
from wikimem.memory.visibility import LINE_KINDS
from wikimem.reports import Action
from wikimem.text.dates import format_time
from wikimem.vault.conflicts import original_path, without_markers
from wikimem.vault.entry_format import Entry, are_versions, holds_words, id_for_copy, is_typed_id
from wikimem.vault.memory_page import MemoryPage

_Copy = tuple[MemoryPage, Entry]
_Revisions = defaultdict[str, dict[tuple[int, int], Entry | None]]
"""By page and by lines, what each entry becomes."""

_LINK = re.compile(r"\[\[.*?\]\]")
_STATE = ("archived", "reason", "until", "by", "restored", "stored", "stale", "term", "end")
"""The fields that are taken from the winning version alone."""


def reconcile_pages(pages: PageTransaction, ledger: Ledger, now: datetime) -> Iterator[Action]:
    """Leave no conflict marker, no conflict copy, nothing purged, and one entry for each id."""
    damaged = [page.path for page in pages.pages("facts", archived=True) if _is_mismerged(page)]
    for page in pages.pages(archived=None):
        if without_markers(page.lines) != list(page.lines):
            # While the markers still say whose they are, each entry gets its fields in writing.
            longer = (e for e in page.entries if e.fields or e.lines[0] < e.lines[1])
            pages.revise_at(page, {entry.lines: entry for entry in longer})
    for page in pages.pages(archived=None):
        if (lines := _without_conflicts(page)) != list(page.lines):
            pages.rewrite(page.path, lines)
            yield Action("reconcile", None, page.path, page.path, "both sides of a merge are kept")
    for path in [page.path for page in pages.pages(archived=None)]:
        if original_path(path) != path:
            yield from _fold_conflict_copy(pages, path)
    for page in pages.pages(archived=None):
        if _is_mismerged(page):
            # Git has run entries together, and each now gets its fields in writing.
            pages.revise_at(page, {e.lines: _with_own_end(e) for e in page.entries if e.fields})
    yield from _back_from_archive(pages, damaged)
    yield from _erase_purged(pages, ledger, now)
    yield from _join_copies(pages)


def _is_mismerged(page: MemoryPage) -> bool:
    has_foreign_end = any(k == "end" and v != e.id for e in page.entries for k, v in e.fields)
    return has_foreign_end or without_markers(page.lines) != list(page.lines)


def _back_from_archive(pages: PageTransaction, paths: Sequence[str]) -> Iterator[Action]:
    """Put back the facts that git merged into an archive page, which it took for a renamed one."""
    for page in filter(None, map(pages.page, paths)):
        if strays := [e for e in page.entries if not (e.get("archived") or e.get("reason"))]:
            pages.revise_at(page, dict.fromkeys(entry.lines for entry in strays))
            home = pages.add(PageLocation.of(page), strays)
            for entry in strays:
                yield Action("reconcile", entry.id, home, entry.plain, "it was never archived")


def _with_own_end(entry: Entry) -> Entry:
    fields = [pair for pair in entry.fields if pair[0] != "end"]
    return replace(entry, fields=(*fields, ("end", entry.id)))


def _erase_purged(pages: PageTransaction, ledger: Ledger, now: datetime) -> Iterator[Action]:
    """Erase what a merge has brought back after a purge."""
    for page in pages.pages(archived=None) if ledger.purged else ():
        for entry in (each for each in page.entries if tombstone(each.id) in ledger.purged):
            if not is_typed_id(entry.id):
                pages.remove(page.path, entry.id)
                yield Action("reconcile", entry.id, page.path, "", "it was purged")
            elif not (page.archived or entry.get("restored")):
                # A person may have typed it again, so it is only archived.
                path = pages.archive(page.path, entry, "forgotten", now)
                yield Action("reconcile", entry.id, path, entry.plain, "the same line was purged")


def _join_copies(pages: PageTransaction) -> Iterator[Action]:
    """Leave one entry for each id, and one unedited line for each purpose on a derived page."""
    copies: defaultdict[str, list[_Copy]] = defaultdict(list)
    revisions: _Revisions = defaultdict(dict)
    keys = set()
    for page in (read := pages.pages(archived=None)):
        for entry in page.entries:
            if page.kind in LINE_KINDS and not page.archived and is_unedited(entry):
                if line_key(entry.id) in keys:
                    revisions[page.path][entry.lines] = None
                    continue
                keys.add(line_key(entry.id))
            copies[entry.id].append((page, entry))
    for found in copies.values():
        yield from _reconcile_copies(found, revisions)
    for page in read:
        if page.path in revisions:
            pages.revise_at(page, revisions[page.path])


def _without_conflicts(page: MemoryPage) -> list[str]:
    """Drop markers, and the second front matter of a page that two machines made."""
    lines = without_markers(page.lines)
    head = without_markers(page.lines[: page.matter.body_line])
    for at in reversed(range(len(head), len(lines))):
        if lines[at] == "---" and lines[at : at + len(head)] == head:
            del lines[at : at + len(head)]
    return lines


def _fold_conflict_copy(pages: PageTransaction, path: str) -> Iterator[Action]:
    """Append to a page the entries and other lines that only its conflict copy has."""
    copy, home = pages.page(path), pages.page(target := original_path(path))
    if copy is None or (home is None and (pages.root / target).exists()):
        return
    if home and (home.kind, home.get("about")) != (copy.kind, copy.get("about")):
        return  # Two subjects took one name.
    lines = list(copy.lines)
    if home:
        body, start = home.text.rstrip("\n").split("\n"), home.matter.body_line
        own = {at for e in copy.entries for at in range(e.lines[0] - 1, e.lines[1])}
        new = {
            at
            for e in copy.entries
            if e not in home.entries
            for at in range(e.lines[0] - 1, e.lines[1])
        }
        rest = enumerate(copy.lines[copy.matter.body_line :], copy.matter.body_line)
        added = (
            line for at, line in rest if at in new or (at not in own and line not in home.lines)
        )
        typed = [line for line in typed_properties(copy) if line not in home.lines]
        # YAML allows a key once, so a rival value goes below, where it is still read.
        keys = {line.partition(":")[0] for line in body[:start]}
        is_free = all(line[0].isalpha() and line.partition(":")[0] not in keys for line in typed)
        above, below = (typed, []) if is_free else ([], ["", *map(str.strip, typed)])
        lines = [*body[: start - 1], *above, *body[start - 1 :], *added, *below, ""]
    pages.rewrite(target, lines)
    pages.rewrite(path, None)
    pages.like.setdefault(target, path)
    yield Action("reconcile", None, target, path, "this conflict copy is merged into its page")


def _reconcile_copies(found: Sequence[_Copy], revisions: _Revisions) -> Iterator[Action]:
    """Join the versions of one entry. A line that says something else gets an id of its own."""
    groups: list[list[_Copy]] = []
    for copy in sorted(found, key=version_rank, reverse=True):
        if group := next((g for g in groups if are_versions(g[0][1].text, copy[1].text)), None):
            group.append(copy)
        else:
            groups.append([copy])
    for place, group in enumerate(groups):
        (page, winner), keys = group[0], [key for key, _ in group[0][1].fields]
        if place or winner.copied_id or len(group) > 1 or len(set(keys)) < len(keys):
            joined = _joined([entry for _, entry in group])
            joined = replace(joined, id=id_for_copy(winner)) if place else joined
            if joined != winner or winner.copied_id or len(group) > 1:
                for other, entry in group:
                    revisions[other.path][entry.lines] = joined if entry is winner else None
                why = (
                    "it had another's id" if place or winner.copied_id else "its copies are joined"
                )
                yield Action("reconcile", joined.id, page.path, joined.plain, why)


def _joined(versions: Sequence[Entry]) -> Entry:
    """Give the first version the words that were added to the others, and their fields."""
    every = [field for entry in versions for field in entry.fields]
    # Where git has run two versions' fields together, the first end and the last state hold.
    state = {key: value for key, value in versions[0].fields if key in _STATE}
    pairs = pairwise(versions[0].fields)
    if ends := [(a[1], b[1]) for a, b in pairs if (a[0], b[0]) == ("until", "by")]:
        state["until"], state["by"] = min(ends)
    if ("reason", "forgotten") in versions[0].fields:
        state["reason"] = "forgotten"
    seen = {date for key, value in every if key == "seen" for date in seen_dates(value)}
    merged = state | {"seen": ", ".join(map(format_time, sorted(seen)))}
    for name in ("from", "rivals"):
        links = (found for key, value in every if key == name for found in _LINK.findall(value))
        merged[name] = " ".join({str(linked_ids(each) or each): each for each in links}.values())
    kept = (field for field in every if field[0] not in _STATE or field[0] in state)
    fields = dict.fromkeys((key, merged.get(key) or value) for key, value in kept)
    text, *others = sorted({entry.text for entry in versions}, key=lambda t: (-len(t), t))
    for other in (each for each in others if not holds_words(each, text)):
        start = re.sub(r"[!-~]*$", "", commonprefix([text, other]))  # noqa: RUF071
        text += f" {other.removeprefix(start)}"
    return replace(versions[0], text=text, fields=tuple(fields))


def settle_clashes(
    pages: PageTransaction, writer: FactWriter, arrived: Sequence[LocatedEntry], now: datetime
) -> Iterator[Action]:
    """Compare facts from elsewhere with the rest, as `remember` would have done.

    The value that was stated last holds. They are rivals if that is unknown, if the router is
    unsure, or if the other was restored.
    """
    for fact in arrived:
        for older, newer, is_sure in list(writer.clashes(pages, fact.about, fact.entry)):
            pair = [found for record in (older, newer) if (found := _current(pages, record))]
            if len(pair) < 2 or _are_rivals(*pair):
                continue
            loser, winner = sorted(pair, key=lambda each: _stated(each, now)[-1])
            since = [at for at in _stated(winner, now) if at > _stated(loser, now)[-1]]
            if is_sure and since and loser.entry.date and not loser.entry.get("restored"):
                by = link(winner.path, winner.entry.id)
                ended = loser.entry.with_fields(until=format_time(since[0]), by=by)
                path, why = pages.archive(loser.path, ended, "replaced", now), "replaces it"
            else:
                rivals = f"{winner.entry.get('rivals')} {link(loser.path, loser.entry.id)}".strip()
                pages.put(winner.path, winner.entry.with_fields(rivals=rivals))
                path, why = loser.path, "may clash with it, and both are kept"
            writer.reread(pages, {path, loser.path, winner.path})
            yield Action(
                "reconcile", loser.entry.id, path, loser.entry.plain, f"{winner.entry.id} {why}"
            )


def _current(pages: PageTransaction, record: FactRecord) -> LocatedEntry | None:
    page = pages.page(record.path)
    found = (e for e in (page.entries if page else ()) if e.id == record.id and not e.get("until"))
    return next((LocatedEntry(record.path, entry) for entry in found), None)


def _are_rivals(one: LocatedEntry, other: LocatedEntry) -> bool:
    pairs = (one.entry, other.entry), (other.entry, one.entry)
    return any(a.id in linked_ids(b.get("rivals")) for a, b in pairs)


def _stated(fact: LocatedEntry, now: datetime) -> list[datetime]:
    """List the times at which a fact was stated so far, in order."""
    return [fact.time, *(at for at in seen_dates(fact.entry.get("seen")) if fact.time < at <= now)]
