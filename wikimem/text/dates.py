"""Parses a text that is one date, from "2026-03-01" to "last May", and formats times.

Times are in the writer's local time, with no zone.
"""

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone

from wikimem.errors import WikimemError
from wikimem.text.folding import fold_width

When = str | date | datetime

_YEAR_FIRST = re.compile(
    r"(\d{4})(?:\s*[-/._年]\s*(\d{1,2})(?:\s*[-/._月]\s*(\d{1,2}))?)?\s*[年月日号]?"
    r"(?:[T ]\s*(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)?\s*(?:Z|[+-]\d\d:?\d\d)?)?",
    re.ASCII,
)
_YEAR_LAST = re.compile(r"(?<!\d)(\d{1,2})[-/. ](\d{1,2})[-/. ]\d{4}", re.ASCII)
_IN_FILE_NAME = r"(?<!\d)((?:19|20)\d\d)[-_.年]?([01]\d)[-_.月]?([0-3]\d)(?!\d)[^/]*$"
_ZONE = (
    r":\d\d(?:\.\d+)?(?: ?[ap]m)? ?(?=[ZUG+-])(?:Z|UTC|GMT)?"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
"""A time, and the zone that ends the text: Z, UTC, +09:00 or GMT-5."""
_SHORTHAND = r"([0-9]{1,4}) ?([dw])"
"""7d and 2w, which in running text would mean other things."""
_AROUND_A_PHRASE = (
    r"^(?:(?:in|on|during|over) )?(?:the (?!other))?"
    r"|(?<!this)(?<!last) (?:morning|afternoon|evening|night)$|(?:[早晚]上|[上中下]午)$"
)
"""Words that do not change which days are meant: "in the past 3 days", "yesterday evening"."""
_LONGEST = 60
"""A longer text is not taken for a date."""


@dataclass(frozen=True, slots=True)
class Period:
    """The stretch of time that a date names: a year, a month, a day or a second."""

    start: datetime
    end: datetime
    """The first moment after it."""


def period(when: When, today: date | None = None) -> Period:
    """Read a date as a user gives it: in full, or counted from today, as "last week" is.

    One that could be read in two ways is refused. A moment in another zone becomes local time.
    """
    try:
        return _in_local_time(absolute_period(when), when)
    except WikimemError:
        if isinstance(when, str) and (found := _relative_period(when, today or date.today())):
            return found
        raise


def absolute_period(when: When) -> Period:
    """Read a date that names its year, and so means the same on whichever day it is read."""
    text = _normalise(when if isinstance(when, str) else when.isoformat())
    try:
        if found := _YEAR_FIRST.fullmatch(text):
            return _period_of([int(part) for part in found.groups() if part])
        return _period_of(_parse_with_dateutil(text))
    except (ValueError, OverflowError):
        shown = text[:_LONGEST]
        raise WikimemError(f"{shown!r} is not a date. Write it like 2026-03-01.") from None


def date_in_file_name(path: str) -> str | None:
    """Find the day in a name such as "2026_03_01 standup.md", and format it as 2026-03-01."""
    found = re.search(_IN_FILE_NAME, path)
    return "-".join(found.groups()) if found else None


def start_or_now(when: When | None) -> datetime:
    """Give the start of a date, or the current time if there is none."""
    return datetime.now().replace(microsecond=0) if when is None else period(when).start


def format_time(at: datetime) -> str:
    """Format a time in the shortest ISO form that loses nothing. The results sort by time."""
    if at.time() == time.min:
        return at.date().isoformat()
    return at.isoformat(" ", "seconds" if at.second else "minutes")


def _in_local_time(found: Period, when: When) -> Period:
    text = _normalise(when if isinstance(when, str) else when.isoformat())
    if not (zone := re.search(_ZONE, text, re.IGNORECASE)):
        return found
    offset = timedelta(hours=int(zone["hours"] or 0), minutes=int(zone["minutes"] or 0))
    try:
        there = found.start.replace(tzinfo=timezone(-offset if zone["sign"] == "-" else offset))
        start = there.astimezone().replace(tzinfo=None)
    except (ValueError, OverflowError, OSError):
        raise WikimemError(f"{text!r} is not a date. Write it like 2026-03-01.") from None
    return Period(start, start + (found.end - found.start))


def _period_of(parts: list[int]) -> Period:
    """Make the period of a year, then perhaps its month, day, hour, minute and second."""
    year, month, day, hour, minute, second = [*parts, *[0, 1, 1, 0, 0, 0][len(parts) :]]
    start = datetime(year, month, day, hour, minute, second)
    if len(parts) == 1:
        return Period(start, datetime(year + 1, 1, 1))
    if len(parts) == 2:
        return Period(start, datetime(year + month // 12, month % 12 + 1, 1))
    return Period(start, start + (timedelta(days=1) if len(parts) == 3 else timedelta(seconds=1)))


def _normalise(text: str) -> str:
    return " ".join(fold_width(text).split())


def _relative_period(text: str, today: date) -> Period | None:
    # Most commands are given no such date, and start sooner without the grammar.
    from wikimem.text.time_phrases import AmbiguousPhraseError, read_phrase

    if len(text := _normalise(text)) > _LONGEST:
        return None
    phrase = text.lower()
    if short := re.fullmatch(_SHORTHAND, phrase):
        phrase = f"{short[1]} {'days' if short[2] == 'd' else 'weeks'} ago"
    try:
        days = read_phrase(phrase, today)
        days = days or read_phrase(re.sub(_AROUND_A_PHRASE, "", phrase), today)
    except AmbiguousPhraseError:
        raise WikimemError(
            f"The date {text!r} is ambiguous: it does not say which week or year. "
            'Write it like 2026-03-01, "last Friday" or "May 5 last year".'
        ) from None
    return Period(*map(datetime.fromordinal, (days.first, days.last + 1))) if days else None


def _parse_with_dateutil(text: str) -> list[int]:
    """Read the parts of a date such as "14 March 2026", from its year down."""
    if len(text) > _LONGEST or not re.search(r"\d", text):
        raise ValueError(text)
    if not re.search(r"\d{4}", text):
        raise WikimemError(f"The date {text!r} lacks a four-digit year. Write it like 2026-03-01.")
    from dateutil.parser import parse

    # Parse with two defaults: the fields that then differ are those that the text leaves out.
    one, other = (
        parse(text, default=default, ignoretz=True).timetuple()[:6]
        for default in (datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1))
    )
    if (found := _YEAR_LAST.search(text)) and abs(int(found[1]) - int(found[2])) > 0:
        first, second = int(found[1]), int(found[2])
        if max(first, second) <= 12:
            raise WikimemError(
                f"The date {text!r} is ambiguous: either number could be the month. "
                f"Write {one[0]}-{second:02}-{first:02} or {one[0]}-{first:02}-{second:02}."
            )
    given = next((at for at in range(6) if one[at] != other[at]), 6)
    if not given:
        raise ValueError(text)
    return list(one[:given])
