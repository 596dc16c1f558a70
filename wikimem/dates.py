"""Dates as people spell them. Times are those on the writer's clock, with no zone."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from wikimem.errors import WikimemError

When = str | date | datetime

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip

_YEAR_FIRST = re.compile(
    r"(\d{4})(?:\s*[-/._年]\s*(\d{1,2})(?:\s*[-/._月]\s*(\d{1,2}))?)?\s*[年月日号]?"
    r"(?:[T ]\s*(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)?\s*(?:Z|[+-]\d\d:?\d\d)?)?",
    re.ASCII,
)
_YEAR_LAST = re.compile(r"(?<!\d)(\d{1,2})[-/. ](\d{1,2})[-/. ]\d{4}", re.ASCII)
_DAYS_AGO = {
    "today": 0,
    "yesterday": 1,
    "tomorrow": -1,
    "今天": 0,
    "昨天": 1,
    "前天": 2,
    "明天": -1,
}
_SPAN_AGO = re.compile(r"(\d{1,4}) ?(?:(d|w)|(day|week)s? ago|(天|周)前)", re.ASCII)
_LONGEST = 60


@dataclass(frozen=True, slots=True)
class Period:
    """The stretch of time that a date names: a year, a month, a day or a second."""

    start: datetime
    end: datetime
    """The first moment after it."""


def period(when: When) -> Period:
    """Read a date. One that could be read in two ways is refused."""
    text = unicodedata.normalize("NFKC", when if isinstance(when, str) else when.isoformat())
    text = " ".join(text.split())
    try:
        if found := _YEAR_FIRST.fullmatch(text):
            return _spanning([int(part) for part in found.groups() if part])
        if (days := _days_ago(text.lower())) is not None:
            return _spanning(list((date.today() - timedelta(days)).timetuple()[:3]))
        return _spanning(_in_words(text))
    except (ValueError, OverflowError):
        shown = text[:_LONGEST]
        raise WikimemError(f"{shown!r} is not a date. Write it like 2026-03-01.") from None


def moment(when: When | None) -> datetime:
    """Give the start of a date, or without one the present."""
    return datetime.now().replace(microsecond=0) if when is None else period(when).start


def spell(at: datetime) -> str:
    """Spell a moment as shortly as keeps it whole. Such spellings sort as their moments do."""
    if at.time() == time.min:
        return at.date().isoformat()
    return at.isoformat(" ", "seconds" if at.second else "minutes")


def _spanning(parts: list[int]) -> Period:
    """Make the period of a year, then perhaps its month, day, hour, minute and second."""
    year, month, day, hour, minute, second = [*parts, *[0, 1, 1, 0, 0, 0][len(parts) :]]
    start = datetime(year, month, day, hour, minute, second)
    if len(parts) == 1:
        return Period(start, datetime(year + 1, 1, 1))
    if len(parts) == 2:
        return Period(start, datetime(year + month // 12, month % 12 + 1, 1))
    return Period(start, start + (timedelta(days=1) if len(parts) == 3 else timedelta(seconds=1)))


def _days_ago(text: str) -> int | None:
    if found := _SPAN_AGO.fullmatch(text):
        return int(found[1]) * (7 if found[found.lastindex or 0] in ("w", "week", "周") else 1)
    return _DAYS_AGO.get(text)


def _in_words(text: str) -> list[int]:
    from dateutil.parser import parse

    if len(text) > _LONGEST:
        raise ValueError(text)
    if not re.search(r"\d{4}", text) and re.search(r"\d", text):
        raise WikimemError(f"The date {text!r} lacks a four-digit year. Write it like 2026-03-01.")
    # What the text leaves out is what follows the default.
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
