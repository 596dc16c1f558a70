"""Finds the times that running text names, in English and Chinese: "last May", "上周三"."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from wikimem.text.numbers import HAN_DIGITS, TWENTY_TO_99, UNDER_TWENTY, read_number

MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
HAN_WEEKDAYS = "一二三四五六日"
"""What follows 周 or 星期, from Monday on."""

_YEARS_BACK = 10

_MONTHS = [month[:3] for month in MONTHS]
_ROUGH_COUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 3, "几": 3}
_A_FEW = ("few", "several", "几")
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SEASONS |= {"春": 3, "夏": 6, "秋": 9, "冬": 12}
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_STEPS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1, "coming": 1}
_STEPS |= {"上上": -2, "上": -1, "这": 0, "本": 0, "下": 1, "下下": 2}
_STEPS |= {"大前": -3, "前": -2, "去": -1, "昨": -1, "今": 0, "明": 1, "后": 2}
_STEPS |= {"day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1}

_SHORT_MONTH = "|".join(["sept", *(short for short in _MONTHS if short not in MONTHS)])
_MONTH = rf"(?P<month>{'|'.join(MONTHS)}|(?:{_SHORT_MONTH})\b\.?)"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_STEP = r"(?P<step>last|past|previous|this|next|coming)"
_OF_YEAR = rf"(?:,? ?(?:of )?{_YEAR}|,? (?:of )?(?P<years>last|this|next) year)"
_SEASON = r"(?P<season>spring|summer|autumn|fall|winter)"
# Four digits are a year, unless they count days or weeks.
_COUNT = (
    r"(?:a )?(?P<count>\d{1,3}|\d{4}(?= ?day| ?week)|an?|couple|few|several"
    rf"|{TWENTY_TO_99}|{UNDER_TWENTY})(?: of)?(?: |(?<=\d))"
)
_UNIT = r"(?P<unit>day|weekend|week|month|year)s?"
_LONG_UNIT = r"(?P<unit>week|month|year)s?"
_WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)})"
_HAN_NUMBER = rf"[\d{HAN_DIGITS}十两几]{{1,3}}"
_HAN_COUNT = rf"(?<!\d)(?P<count>\d{{4}}(?= ?[天周])|{_HAN_NUMBER})"
_HAN_YEAR = rf"(?:{_YEAR} ?年 ?|(?P<years>大前|[前去今明后])年的?)"
_HAN_STEP = r"(?<![早晚马身线以一])(?P<step>上上|下下|[上这本下])个?"
_HAN_UNIT = r"个?(?P<unit>天|周|星期|礼拜|月|年)"
_FLAGS = re.IGNORECASE | re.ASCII


class Days(NamedTuple):
    """From `first` to `last`, both included, as `date.toordinal` counts them."""

    first: int
    last: int


@dataclass(frozen=True, slots=True)
class TimePhrase:
    """The offsets of a phrase that names a time, and the days that it may mean."""

    start: int
    end: int
    readings: list[Days]
    """The likeliest first: "in May" is the latest May, or else the one before."""


_Fields = dict[str, str]
"""The named groups of a match, in lower case."""
_Reader = Callable[[_Fields, date], list[Days]]
"""Turns a rule's match, and today's date, into the days that it may mean."""
_Rules = tuple[tuple[str, _Reader], ...]


class AmbiguousPhraseError(ValueError):
    """A phrase such as "Monday" or "May 5" does not say which one it means."""


def find_time_phrases(text: str, today: date) -> list[TimePhrase]:
    """List the times in a text that was said on a given day, in their order."""
    found: list[TimePhrase] = []
    for pattern, read in _rules_for(text):
        for match in re.finditer(pattern, text, _FLAGS):
            if not any(one.start < match.end() and match.start() < one.end for one in found):
                with suppress(ValueError, KeyError):  # "31 February", or a year before the first.
                    if readings := read(_named_groups(match), today):
                        found.append(TimePhrase(*match.span(), readings))
    return sorted(found, key=lambda mention: mention.start)


def read_phrase(text: str, today: date) -> Days | None:
    """Give the likeliest reading of a text that is one time and nothing else, or None.

    Raises AmbiguousPhraseError if only a context could tell the week or the year that is meant.
    """
    for pattern, read in _rules_for(text):
        if match := re.fullmatch(pattern, text, _FLAGS):
            fields = _named_groups(match)
            if "count" not in fields and fields and not fields.keys() & {"step", "year", "years"}:
                raise AmbiguousPhraseError(text)
            with suppress(ValueError, KeyError, IndexError):
                days = read(fields, today)[0]
                if read is _read_ago and _unit(fields) == "week" and fields["count"] not in _A_FEW:
                    # In running text "two weeks ago" is approximate. Given as a date, it is exact.
                    days = shifted(today, "day", -7 * _number(fields["count"]))
                return days if 0 < days.first <= days.last < date.max.toordinal() else None
    return None


def _rules_for(text: str) -> Iterator[tuple[str, _Reader]]:
    """Yield the rules that could match. A cold `ask` has no time to compile the others."""
    for hint, rules in _RULE_GROUPS:
        if re.search(hint, text, re.IGNORECASE):
            yield from rules


def _named_groups(match: re.Match[str]) -> _Fields:
    return {name: part.lower() for name, part in match.groupdict("").items() if part}


def _read_date(fields: _Fields, today: date) -> list[Days]:
    """Read a year, a season, a month or a day of one."""
    if "season" in fields:
        month, count = _SEASONS[fields["season"]], 3
    elif name := fields.get("month"):
        month, count = _MONTHS.index(name[:3]) + 1 if name[:3] in _MONTHS else _number(name), 1
    else:
        month, count = 1, 12
    if not 1 <= month <= len(_MONTHS):
        return []
    if "year" in fields or "years" in fields:
        year = int(fields.get("year") or today.year + _STEPS[fields["years"]])
        # A year has a winter at either end.
        years = (year, year - 1) if fields.get("season") in ("winter", "冬") else (year,)
        readings = [months(year, month, count) for year in years]
    else:
        readings = _yearly(today, month, count, _STEPS.get(fields.get("step", "")))
    if "day" not in fields:
        return readings
    starts = (date.fromordinal(days.first) for days in readings)
    return [day(start.year, month, _number(fields["day"])) for start in starts]


def _read_shift(fields: _Fields, today: date) -> list[Days]:
    unit, by = _unit(fields), _STEPS[fields.get("step", "this")]
    if unit in ("week", "month") and fields.get("step") in ("last", "past", "previous"):
        return [shifted(today, unit, by), past(today, unit, 1)]
    return [shifted(today, unit, by)]


def _read_ago(fields: _Fields, today: date) -> list[Days]:
    if fields["count"] in _A_FEW:
        return [past(today, _unit(fields), 6)]
    return [ago(today, _unit(fields), _number(fields["count"]))]


def _read_same_day(fields: _Fields, today: date) -> list[Days]:
    """Read "a year ago today", or 去年今天."""
    back = _number(fields["count"]) if "count" in fields else -_STEPS[fields["step"]]
    if (unit := _unit(fields)) == "week":
        return [shifted(today, "day", -7 * back)]
    then = date.fromordinal(shifted(today, "month", -back * (12 if unit == "year" else 1)).first)
    return [day(then.year, then.month, today.day)]


def _read_day_of_month(fields: _Fields, today: date) -> list[Days]:
    """Read "on the 21st": the latest one, or else the next."""
    number = _number(fields["day"])
    starts = (shifted(today, "month", by - (number > today.day)) for by in (0, 1))
    return [
        Days(*[first + number - 1] * 2) for first, last in starts if 0 < number <= last - first + 1
    ]


def _read_weekend(_: _Fields, today: date) -> list[Days]:
    """Read "at the weekend": the latest one, or else the next."""
    return [shifted(today, "weekend", by - (today.weekday() < 5)) for by in (0, 1)]


def _read_past(fields: _Fields, today: date) -> list[Days]:
    return [past(today, _unit(fields), _number(fields.get("count", "several")))]


def _read_weekday(fields: _Fields, today: date) -> list[Days]:
    by = _STEPS.get(fields.get("step", ""))
    return weekday(today, WEEKDAYS.index(fields["weekday"]), by)


def _read_han_weekday(fields: _Fields, today: date) -> list[Days]:
    """Unlike "last Friday", 上周五 is always in the week before this one."""
    name, by = fields["weekday"], _STEPS.get(fields.get("step", ""))
    if name == "末":
        return [shifted(today, "weekend", by) for by in ((0, -1) if by is None else (by,))]
    number = HAN_WEEKDAYS.index(name.replace("天", "日"))
    if by is None:
        return weekday(today, number, None)
    return [shifted(today, "day", 7 * by + number - today.weekday())]


def _unit(fields: _Fields) -> str:
    unit = fields.get("unit", "day")
    return _UNITS.get(unit, unit)


def _number(word: str) -> int:
    """Read a count. Of a range such as 三四, "three or four", take the lower end."""
    lowest = re.sub(f"(?<=[{HAN_DIGITS}两])[{HAN_DIGITS}两]+", "", word)
    return _ROUGH_COUNTS.get(word) or read_number(lowest)


def months(year: int, month: int, count: int = 1) -> Days:
    """Give the days of `count` months, starting with `month`, which may lie outside 1 to 12."""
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
    """Give the days that "two weeks ago" may mean. It is approximate, so weeks get some slack."""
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


def _yearly(today: date, month: int, count: int, by: int | None) -> list[Days]:
    """Give the readings of "last May" (-1), "this May" (0), "next May" (1), or "in May"."""
    years = range(today.year + 1, today.year - _YEARS_BACK, -1)
    each, now = [months(year, month, count) for year in years], today.toordinal()
    if by == 1:
        return [days for days in each if days.first > now][-1:]
    if by == 0:
        return [days for days in each if days.first <= now <= days.last] or each[1:2]
    return [days for days in each if (days.last < now if by else days.first <= now)]


# Longer patterns come first, since words that one rule has matched are closed to later ones.
_SAME_DAY: _Rules = (
    (rf"\b{_COUNT}{_LONG_UNIT} ago today\b", _read_same_day),
    (rf"\b(?:today|this day),? {_COUNT}{_LONG_UNIT} ago\b", _read_same_day),
    (rf"\b(?:today|this day),? (?P<step>last) {_LONG_UNIT}\b", _read_same_day),
    (rf"{_HAN_COUNT} ?个?(?P<unit>周|月|年)前的?今[天日]", _read_same_day),
    (r"(?P<step>[去前上])个?(?P<unit>周|月|年)的?今[天日]", _read_same_day),
)
_DATES: _Rules = (
    (rf"\b{_YEAR}[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?\b", _read_date),
    (rf"\b{_DAY} (?:of )?{_MONTH}{_OF_YEAR}?(?![a-z])", _read_date),
    (rf"\b{_MONTH} (?:the )?{_DAY}\b{_OF_YEAR}?", _read_date),
    (rf"\b(?:{_MONTH}|{_SEASON}){_OF_YEAR}", _read_date),
    # "may", "march" and "fall" are also verbs.
    (
        rf"\b(?:{_STEP}|(?:in|during|since|until|before|after|of|between|and|early|late|mid|over)"
        rf"(?: the)?)[ -](?:{_MONTH}|{_SEASON})(?![a-z'])(?! (?:i|we|you|be|have|not)\b)",
        _read_date,
    ),
    # With a noun after it, "on the 3rd" counts floors or tries.
    (r"\bon the (?P<day>\d\d?)(?:st|nd|rd|th)(?! ?[a-z])", _read_day_of_month),
)
_COUNTS_BACK: _Rules = ((rf"\b{_COUNT}{_UNIT} (?:ago|back)\b", _read_ago),)
_RECENT_SPANS: _Rules = ((rf"\b(?:last|past) {_COUNT}{_UNIT}\b|\bthe other day\b", _read_past),)
_NEAR_TODAY: _Rules = (
    (rf"\b(?:{_STEP} )?{_WEEKDAY}\b", _read_weekday),
    (r"\b(?P<step>day before yesterday|yesterday|last night|tomorrow)\b", _read_shift),
    (r"\b(?:today|tonight|this (?:morning|afternoon|evening))\b", _read_shift),
    (rf"\b{_STEP} {_UNIT}\b(?! of\b)", _read_shift),
    (r"\b(?:at|on|over|during) the (?P<unit>weekend)\b(?! of\b)", _read_weekend),
)
_YEARS: _Rules = ((rf"(?<![\w.-]){_YEAR}\b(?!\.\d)", _read_date),)
_CHINESE: _Rules = (
    (
        rf"{_HAN_YEAR}?(?P<month>{_HAN_NUMBER}) ?月份? ?(?:(?P<day>{_HAN_NUMBER}) ?[日号])?",
        _read_date,
    ),
    (rf"{_HAN_YEAR}?(?P<season>[春夏秋冬])[天季]", _read_date),
    (rf"{_HAN_COUNT} ?{_HAN_UNIT}[以之]?前", _read_ago),
    (rf"(?:过去|最近|前|这)的?{_HAN_COUNT} ?{_HAN_UNIT}", _read_past),
    (
        rf"(?:{_HAN_STEP})?(?:周|星期|礼拜)(?P<weekday>[{HAN_WEEKDAYS}天末])(?![起共直])",
        _read_han_weekday,
    ),
    (rf"{_HAN_STEP}(?P<unit>周|星期|礼拜|月)", _read_shift),
    (r"(?P<step>大前|[前昨今明后])[天日晚早]", _read_shift),
    (_HAN_YEAR, _read_date),
)
_RULE_GROUPS = (
    ("ago today|(?:today|this day).* (?:ago|last)|[年月周前的]今", _SAME_DAY),
    ("[天日晚早周月年春夏秋冬]|星期|礼拜", _CHINESE),
    (rf"\d|{_SEASON}|\b(?:{'|'.join(_MONTHS)})", _DATES),
    (" ago| back", _COUNTS_BACK),
    ("[lp]ast |other day", _RECENT_SPANS),
    ("day|night|morning|noon|evening|week|month|year|tomorrow", _NEAR_TODAY),
    (r"\d{4}", _YEARS),
)
"""The groups of rules in order, each behind a cheap pattern that a text must match first."""
