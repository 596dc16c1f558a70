"""Finds the times that running text names, in English and Chinese: "last May", "上周三"."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from wikimem.dates import MONTHS
from wikimem.memory.conversations import calendar
from wikimem.memory.conversations.calendar import Days


@dataclass(frozen=True, slots=True)
class Mention:
    """Words that name a time."""

    start: int
    end: int
    readings: list[Days]
    """The likeliest first: "in May" is the latest May, or else the one before."""


_MONTHS = [month[:3] for month in MONTHS]
_WEEKDAYS = "mon tue wed thu fri sat sun".split()  # noqa: SIM905
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_DIGITS = "一二三四五六七八九"
_COUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 3, "两": 2, "几": 3}
_COUNTS |= {word: count for count, word in enumerate(_NUMBERS, 1)}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
_SEASONS |= {"春": 3, "夏": 6, "秋": 9, "冬": 12}
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_STEPS = {"last": -1, "past": -1, "previous": -1, "this": 0, "next": 1, "coming": 1}
_STEPS |= {"上上": -2, "上": -1, "这": 0, "本": 0, "下": 1, "下下": 2}
_STEPS |= {"大前": -3, "前": -2, "去": -1, "昨": -1, "今": 0, "明": 1, "后": 2}
_STEPS |= {"day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1}

_MONTH = (
    r"(?P<month>january|february|march|april|may|june|july|august|september|october|november"
    r"|december|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?)"
)
_YEAR = r"(?P<year>(?:19|20)\d\d)(?!\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_STEP = r"(?P<step>last|past|previous|this|next|coming)"
_OF_YEAR = rf"(?:,? ?(?:of )?{_YEAR}|,? (?:of )?(?P<years>last|this|next) year)"
_SEASON = r"(?P<season>spring|summer|autumn|fall|winter)"
_COUNT = rf"(?:a )?(?P<count>\d{{1,3}}|an?|couple|few|several|{'|'.join(_NUMBERS)})(?: of)?"
_UNIT = r"(?P<unit>day|weekend|week|month|year)s?"
_WEEKDAY = r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day)"
_HAN_NUMBER = rf"[\d{_DIGITS}十两几]{{1,3}}"
_HAN_YEAR = rf"(?:{_YEAR} ?年 ?|(?P<years>大前|[前去今明后])年的?)"
_HAN_STEP = r"(?<![早晚马身线以一])(?P<step>上上|下下|[上这本下])个?"
_HAN_UNIT = r"个?(?P<unit>天|周|星期|礼拜|月|年)"

_Parts = dict[str, str]
_Rule = tuple[str, Callable[[_Parts, date], list[Days]]]


def mentions(text: str, today: date) -> list[Mention]:
    """List the times in a text that was said on a given day, in their order."""
    found: list[Mention] = []
    for match, read in _matches(text):
        if not any(one.start < match.end() and match.start() < one.end for one in found):
            parts = {name: part.lower() for name, part in match.groupdict("").items() if part}
            with suppress(ValueError, KeyError):  # "31 February", or a year before the first.
                if readings := read(parts, today):
                    found.append(Mention(*match.span(), readings))
    return sorted(found, key=lambda mention: mention.start)


def _matches(text: str) -> Iterator[tuple[re.Match[str], Callable[[_Parts, date], list[Days]]]]:
    """A pattern is compiled when a text first needs it, as a cold `ask` has no time to spare."""
    for hint, rules in ((_HAN_HINT, _CHINESE), (_HINT, _ENGLISH)):
        if re.search(hint, text, re.IGNORECASE):
            for pattern, read in rules:
                for match in re.finditer(pattern, text, re.IGNORECASE | re.ASCII):
                    yield match, read


def _dated(parts: _Parts, today: date) -> list[Days]:
    """Read a year, a season, a month or a day of one."""
    if "season" in parts:
        month, count = _SEASONS[parts["season"]], 3
    elif name := parts.get("month"):
        month, count = _MONTHS.index(name[:3]) + 1 if name[:3] in _MONTHS else _number(name), 1
    else:
        month, count = 1, 12
    if not 1 <= month <= len(_MONTHS):
        return []
    if "year" in parts or "years" in parts:
        year = int(parts.get("year") or today.year + _STEPS[parts["years"]])
        # A year has a winter at either end.
        years = (year, year - 1) if parts.get("season") in ("winter", "冬") else (year,)
        readings = [calendar.months(year, month, count) for year in years]
    else:
        readings = calendar.yearly(today, month, count, _STEPS.get(parts.get("step", "")))
    if "day" not in parts:
        return readings
    starts = (date.fromordinal(days.first) for days in readings)
    return [calendar.day(start.year, month, _number(parts["day"])) for start in starts]


def _shifted(parts: _Parts, today: date) -> list[Days]:
    unit, by = _unit(parts), _STEPS[parts.get("step", "this")]
    if unit in ("week", "month") and parts.get("step") in ("last", "past", "previous"):
        return [calendar.shifted(today, unit, by), calendar.past(today, unit, 1)]
    return [calendar.shifted(today, unit, by)]


def _ago(parts: _Parts, today: date) -> list[Days]:
    if parts["count"] in ("few", "several", "几"):
        return [calendar.past(today, _unit(parts), 6)]
    return [calendar.ago(today, _unit(parts), _number(parts["count"]))]


def _past(parts: _Parts, today: date) -> list[Days]:
    return [calendar.past(today, _unit(parts), _number(parts.get("count", "several")))]


def _weekday(parts: _Parts, today: date) -> list[Days]:
    by = _STEPS.get(parts.get("step", ""))
    return calendar.weekday(today, _WEEKDAYS.index(parts["weekday"][:3]), by)


def _han_weekday(parts: _Parts, today: date) -> list[Days]:
    """Unlike "last Friday", 上周五 is always in the week before this one."""
    name, by = parts["weekday"], _STEPS.get(parts.get("step", ""))
    if name == "末":
        return [calendar.shifted(today, "weekend", by) for by in ((0, -1) if by is None else (by,))]
    number = 6 if name in "日天" else _number(name) - 1
    if by is None:
        return calendar.weekday(today, number, None)
    return [calendar.shifted(today, "day", 7 * by + number - today.weekday())]


def _unit(parts: _Parts) -> str:
    unit = parts.get("unit", "day")
    return _UNITS.get(unit, unit)


def _number(word: str) -> int:
    if word in _COUNTS or word.isdigit():
        return _COUNTS.get(word) or int(word)
    tens, ten, ones = word.rpartition("十")
    return 10 * bool(ten) * (_DIGITS.index(tens) + 1) + (_DIGITS.index(ones) + 1 if ones else 0)


_HINT = rf"\d|day|night|morning|noon|evening|week|month|year|{_SEASON}|\b(?:{'|'.join(_MONTHS)})"
_HAN_HINT = "[天日晚早周月年春夏秋冬]|星期|礼拜"

# The longer spelling comes first, and takes its words from those after it.
_ENGLISH: tuple[_Rule, ...] = (
    (rf"\b{_YEAR}[-/](?P<month>\d\d?)(?:[-/](?P<day>\d\d?))?\b", _dated),
    (rf"\b{_DAY} (?:of )?{_MONTH}{_OF_YEAR}?(?![a-z])", _dated),
    (rf"\b{_MONTH} (?:the )?{_DAY}\b{_OF_YEAR}?", _dated),
    (rf"\b(?:{_MONTH}|{_SEASON}){_OF_YEAR}", _dated),
    # "may", "march" and "fall" are also verbs.
    (
        rf"\b(?:{_STEP}|(?:in|during|since|until|before|after|of|between|and|early|late|mid|over)"
        rf"(?: the)?)[ -](?:{_MONTH}|{_SEASON})(?![a-z'])(?! (?:i|we|you|be|have|not)\b)",
        _dated,
    ),
    (rf"\b{_COUNT} {_UNIT} (?:ago|back)\b", _ago),
    (rf"\b(?:last|past) {_COUNT} {_UNIT}\b|\bthe other day\b", _past),
    (rf"\b(?:{_STEP} )?{_WEEKDAY}\b", _weekday),
    (r"\b(?P<step>day before yesterday|yesterday|last night|tomorrow)\b", _shifted),
    (r"\b(?:today|tonight|this (?:morning|afternoon|evening))\b", _shifted),
    (rf"\b{_STEP} {_UNIT}\b(?! of\b)", _shifted),
    (rf"(?<![\w.-]){_YEAR}\b(?!\.\d)", _dated),
)
_CHINESE: tuple[_Rule, ...] = (
    (
        rf"{_HAN_YEAR}?(?P<month>{_HAN_NUMBER}) ?月份? ?(?:(?P<day>{_HAN_NUMBER}) ?[日号])?",
        _dated,
    ),
    (rf"{_HAN_YEAR}?(?P<season>[春夏秋冬])[天季]", _dated),
    (rf"(?P<count>{_HAN_NUMBER}) ?{_HAN_UNIT}[以之]?前", _ago),
    (rf"(?:过去|最近|前|这)的?(?P<count>{_HAN_NUMBER}) ?{_HAN_UNIT}", _past),
    (
        rf"(?:{_HAN_STEP})?(?:周|星期|礼拜)(?P<weekday>[一二三四五六日天末])(?![起共直])",
        _han_weekday,
    ),
    (rf"{_HAN_STEP}(?P<unit>周|星期|礼拜|月)", _shifted),
    (r"(?P<step>大前|[前昨今明后])[天日晚早]", _shifted),
    (_HAN_YEAR, _dated),
)
