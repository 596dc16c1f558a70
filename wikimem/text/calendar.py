"""The names of months and weekdays, and stretches of whole days counted from a given day."""

from datetime import date
from typing import NamedTuple

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
HAN_WEEKDAYS = "一二三四五六日"
"""What follows 周 or 星期, from Monday on."""

_YEARS_BACK = 10


class Days(NamedTuple):
    """From `first` to `last`, both included, as `date.toordinal` counts them."""

    first: int
    last: int


def months(year: int, month: int, count: int = 1) -> Days:
    """Give some months. `month` may lie outside 1 to 12."""
    first, end = (divmod(year * 12 + month - 1 + later, 12) for later in (0, count))
    start, stop = (date(y, m + 1, 1).toordinal() for y, m in (first, end))
    return Days(start, stop - 1)


def day(year: int, month: int, number: int) -> Days:
    """Give one day."""
    return Days(*[date(year, month, number).toordinal()] * 2)


def shifted(today: date, unit: str, by: int) -> Days:
    """Give the day, week, weekend, month or year that is `by` of them from today's."""
    if unit == "year":
        return months(today.year + by, 1, 12)
    if unit == "month":
        return months(today.year, today.month + by)
    if unit == "day":
        return Days(*[today.toordinal() + by] * 2)
    monday = today.toordinal() - today.weekday() + 7 * by
    return Days(monday + 5 * (unit == "weekend"), monday + 6)


def ago(today: date, unit: str, count: int) -> Days:
    """Give the time of "two weeks ago", which is a rough figure."""
    if unit in ("week", "weekend"):
        middle = today.toordinal() - 7 * count
        return Days(middle - 3, middle + 3)
    return shifted(today, unit, -count)


def past(today: date, unit: str, count: int) -> Days:
    """Give the time of "the past two weeks"."""
    length = {"day": 1, "month": 31, "year": 365}.get(unit, 7)
    return Days(today.toordinal() - count * length, today.toordinal())


def weekday(today: date, number: int, by: int | None) -> list[Days]:
    """Give the readings of "last Friday" (-1), "next Friday" (1), or "on Friday"."""
    back = (today.weekday() - number) % 7
    if by == 1:
        return [shifted(today, "day", 7 - back)]
    if by == -1:
        return [shifted(today, "day", -(back or 7) - weeks) for weeks in (0, 7)]
    return [shifted(today, "day", weeks - back) for weeks in (0, -7)]


def yearly(today: date, month: int, count: int, by: int | None) -> list[Days]:
    """Give the readings of "last May" (-1), "this May" (0), "next May" (1), or "in May"."""
    years = range(today.year + 1, today.year - _YEARS_BACK, -1)
    each, now = [months(year, month, count) for year in years], today.toordinal()
    if by == 1:
        return [days for days in each if days.first > now][-1:]
    if by == 0:
        return [days for days in each if days.first <= now <= days.last] or each[1:2]
    return [days for days in each if (days.last < now if by else days.first <= now)]
