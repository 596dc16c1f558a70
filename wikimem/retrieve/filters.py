"""Which passages pass a question's filters of path, tag, property and date."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from wikimem.errors import WikimemError
from wikimem.retrieve.arrays import Mask
from wikimem.store import entries
from wikimem.store.snapshot import Snapshot
from wikimem.text.dates import Period, When, period
from wikimem.text.folding import fold_case
from wikimem.vault.page_date import written_date

Several = str | Iterable[str]
_Properties = Mapping[str, Sequence[str]]


@dataclass(frozen=True, slots=True)
class Filters:
    """A page passes with any of the `paths`, all of the `tags` and all of `where`."""

    paths: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    where: tuple[tuple[str, str], ...] = ()
    since: Period | None = None
    until: Period | None = None

    @classmethod
    def of(
        cls, path: Several, tag: Several, where: Several, since: When | None, until: When | None
    ) -> "Filters":
        """Check filters as a user gives them."""
        pairs = [condition.partition("=") for condition in each(where)]
        if wrong := [key for key, sign, _ in pairs if not (sign and key.strip())]:
            raise WikimemError(f"{wrong[0]!r} is not a condition. Write it like status=done.")
        start, end = (None if when is None else period(when) for when in (since, until))
        if start and end and start.start >= end.end:
            raise WikimemError(f"Nothing is since {since} and until {until}. Swap the two dates.")
        tags = tuple(_key(name).removeprefix("#").rstrip("/") for name in each(tag))
        conditions = tuple((_key(key), _value(value)) for key, _, value in pairs)
        return cls(each(path), tags, conditions, start, end)


def allowed(index: Snapshot, root: Path, filters: Filters) -> Mask:
    """Give [passages]: those that pass. An entry goes by its own date and tags, not its page's."""
    mask, is_under = np.zeros(len(index.alive), bool), _path_test(root, filters.paths)
    is_dated = filters.since or filters.until
    for first, size, path, tags, stored, stamp in index.page_details():
        if not (is_under(path) and _is_tagged(filters.tags, tags)):
            continue
        properties = _folded(stored) if filters.where or is_dated else {}
        if all(value in map(_value, properties.get(key, ())) for key, value in filters.where):
            mask[first : first + size] = not is_dated or _is_within(
                filters, _page_date(path, properties, stamp), "wikimem" in properties
            )
    if is_dated or filters.tags:
        _narrow_to_entries(index, filters, mask)
    mask &= index.alive
    return mask


def _narrow_to_entries(index: Snapshot, filters: Filters, mask: Mask) -> None:
    for row, date, tags, path, stored, stamp in entries.entry_details(index):
        if mask[row]:
            own = json.dumps([*json.loads(tags), *_folded(stored).get("tags", ())])
            at = period(date) if date else _page_date(path, _folded(stored), stamp)
            mask[row] = _is_tagged(filters.tags, own) and _is_within(filters, at, False)


def _path_test(root: Path, globs: Sequence[str]) -> Callable[[str], bool]:
    """A glob with a leading `!` leaves out what it matches."""
    wanted = [_glob(root, glob) for glob in globs if glob[0] != "!"]
    unwanted = [_glob(root, glob[1:]) for glob in globs if glob[0] == "!"]
    return lambda path: (
        (not wanted or any(fits(path) for fits in wanted))
        and not any(fits(path) for fits in unwanted)
    )


def _glob(root: Path, glob: str) -> Callable[[str], bool]:
    """Globs are those of .gitignore. A path that is spelt out matches too, brackets and all."""
    from pathspec import GitIgnoreSpec

    spelt = _key(glob.removeprefix(f"{root}/").removeprefix("./"))
    literal = f"{spelt.strip('/')}/"
    try:
        spec = GitIgnoreSpec.from_lines(["*" if spelt in ("", ".") else spelt], backend="simple")
    except (ValueError, re.error):
        raise WikimemError(f"{glob!r} is not a glob. Write it like 'projects/*.md'.") from None
    return lambda path: f"{_key(path)}/".startswith(literal) or spec.match_file(_key(path))


def _is_tagged(wanted: Sequence[str], stored: str) -> bool:
    """As in Obsidian, a tag takes in those nested under it."""
    tags = [f"{_key(tag)}/" for tag in json.loads(stored)] if wanted else []
    return all(any(tag.startswith(f"{name}/") for tag in tags) for name in wanted)


def _is_within(filters: Filters, at: Period, is_deferred: bool) -> bool:
    too_early = filters.since is not None and at.end <= filters.since.start
    too_late = filters.until is not None and at.start >= filters.until.end
    return is_deferred or not (too_early or too_late)


def page_date(path: str, properties: str, stamp: str) -> Period:
    """Date a page as the filters do, given its properties as they are stored."""
    return _page_date(path, _folded(properties), stamp)


def _page_date(path: str, properties: _Properties, stamp: str) -> Period:
    """Give the date that is written on a page, or else the time when it was last saved."""
    if written := written_date(path, properties):
        return written
    saved = datetime.fromtimestamp(int(stamp.split(".")[1] if stamp else 0) // 10**9)
    return Period(saved, saved + timedelta(seconds=1))


def _folded(properties: str) -> _Properties:
    return {_key(key): values for key, values in json.loads(properties).items()}


def _value(text: str) -> str:
    """A property that links to a page equals that page's name."""
    return _key(text).removeprefix("[[").removesuffix("]]").partition("|")[0]


def _key(text: str) -> str:
    return fold_case(text.strip())


def each(values: Several) -> tuple[str, ...]:
    """Take one text or several, and leave out the empty."""
    return tuple(filter(None, [values] if isinstance(values, str) else values))
