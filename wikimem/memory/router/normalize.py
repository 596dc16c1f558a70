"""Normalises numbers, units, dates and contractions, so that only real differences are left."""

import re
from collections.abc import Callable
from decimal import Decimal

from wikimem.text.folding import fold_width
from wikimem.text.numbers import (
    HAN_NUMBER,
    ORDINAL,
    POWERS_OF_TEN,
    TWENTY_TO_99,
    UNDER_TWENTY,
    read_number,
)
from wikimem.text.time_phrases import HAN_WEEKDAYS, MONTHS, WEEKDAYS

_COUNTED = (
    "[个只条辆台本次岁年月日号天周点分秒楼层位名间套张部家门杯片粒元块米人口件份倍级期]|小时|公"
)
# Each unit's own name comes first. It also answers to its plural.
_SPELLINGS = """ms millisecond 毫秒; second s sec 秒 秒钟; minute min 分钟; hour h hr 小时 个小时;
day 天; week 周 星期 个星期; month 个月; year yr 年; mm 毫米; cm 厘米; metre m meter 米;
km kilometre kilometer 公里 千米; mile 英里; foot feet ft 英尺; inch inches 英寸; mg 毫克;
gram g 克; kg kilo kilogram 公斤 千克; jin 斤; pound lb 磅 £ 英镑; ton tonne 吨; ml 毫升;
litre l liter 升; gallon 加仑; dollar $ usd 美元 美金; euro € eur 欧元; yuan ¥ rmb 元 块 块钱;
yen 日元; percent %; celsius °c 摄氏度; fahrenheit °f; kb; mb; gb; tb; mhz; ghz; mbps; gbps; kw; am;
pm"""
_UNIT_OF = {name: names.split()[0] for names in _SPELLINGS.split(";") for name in names.split()}
UNITS = frozenset(_UNIT_OF.values())
_UNIT = "|".join(map(re.escape, sorted(_UNIT_OF, key=lambda name: -len(name))))
_AMOUNT = r"\d{1,9}(?:\.\d{1,9})?"
_START = r"(?<![A-Za-z0-9_./:-])"
_END = r"(?![A-Za-z0-9_/-]|\.\d)"


def _in_digits(match: re.Match[str]) -> str:
    return str(read_number(match[0]))


def _scaled(match: re.Match[str]) -> str:
    return f"{Decimal(match[1]).scaleb(POWERS_OF_TEN[match[2].lower()]).normalize():f}"


def _measure(match: re.Match[str]) -> str:
    return f"{match[1]} {_UNIT_OF[match[2].lower()]} "


def _weekday(match: re.Match[str]) -> str:
    return f" {WEEKDAYS[HAN_WEEKDAYS.index(match[1])]} "


def _date(match: re.Match[str]) -> str:
    return f"{match[1]} {MONTHS[int(match[2]) - 1]} {int(match[3])}"


_REWRITES: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    ("’", "'"),
    (r"\b(?:can't|cannot)", "can not"),
    (r"\bwon't", "will not"),
    (r"n't\b", " not"),
    (r"\bdislike", "not like"),
    (r"\bun(?!it|der|if)(?=[a-z]{3,}(?:ed|able)\b|safe|paid|happy|known|well)", "not "),
    (r"'(?:m|re)\b", " is"),
    (r"'ve\b", " has"),
    (r"'ll\b", " will"),
    (r"(?<=s)'(?= )", "'s"),
    (r"\bno longer\b", "not anymore"),
    (r"\bany (?:more|longer)\b(?! \w)", "anymore"),
    (r"(?<!\bis )(?<!\bare )\bused to\b", "formerly"),
    (r"\b(?:(?:gave|given|broken?|split) up|stepped down|got rid of|gave away)\b", "quit"),
    (r"\bcalled off\b", "cancelled"),
    (rf"{_START}{TWENTY_TO_99}\b", _in_digits),
    (rf"{_START}(?:{UNDER_TWENTY}|{ORDINAL}){_END}", _in_digits),
    (f"(?:星期|礼拜|周)([{HAN_WEEKDAYS}])(?![次个])", _weekday),
    (f"{HAN_NUMBER}(?={_COUNTED})", _in_digits),
    (r"(?<=\d),(?=\d{3}(?!\d))", ""),
    (rf"{_START}({_AMOUNT}) ?([万亿]|(?:hundred|thousand|[mb]illion|k){_END})", _scaled),
    (rf"{_START}(\d{{4}})-(0[1-9]|1[0-2])-(\d\d){_END}", _date),
    (r"(?<!\d)(0?[1-9]|1[0-2]) ?月份?", lambda match: f" {MONTHS[int(match[1]) - 1]} "),
    (r"(?<=\d)(?:st|nd|rd|th)\b", ""),
    (r"(?<=\d):00(?![\d:])", ""),
    (r"\b([ap])\.m\b", r"\1m"),
    (r"([$€£¥])(\d+(?:\.\d+)?)", r"\2\1"),
    (r"(?<=\b(?:1[89]|20)\d\d)年|(?<=[a-z] \d)[日号]|(?<=[a-z] \d\d)[日号]", " "),
    (rf"(?<![\w./])(?<!\w-)(\d[\d.:]*) ?({_UNIT})s?(?:(?<![a-z])|(?![A-Za-z0-9_]))", _measure),
    (rf"{_START}v(?=\d+\.\d)", ""),
)
_COMPILED = [(re.compile(pattern, re.IGNORECASE | re.ASCII), new) for pattern, new in _REWRITES]


def normalize(text: str) -> str:
    """Write numbers as digits, units, months and weekdays in English, and contractions in full."""
    text = fold_width(text)
    for pattern, new in _COMPILED:
        text = pattern.sub(new, text)
    return text
