"""One spelling for numbers, dates and contractions, so that only real differences are left."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal

from wikimem.dates import MONTHS

WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905

_ONES = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
fifteen sixteen seventeen eighteen nineteen""".split()  # noqa: SIM905
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()  # noqa: SIM905
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905
_VALUES = (
    {word: value for value, word in enumerate(_ONES)}
    | {word: 10 * value for value, word in enumerate(_TENS, 2)}
    | {word: value for value, word in enumerate(_ORDINALS, 1) if word != "second"}  # Also a unit.
    | {digit: value for value, digit in enumerate("零一二三四五六七八九")}
    | {"两": 2, "日": 7}
)
_POWERS = {"十": 1, "百": 2, "千": 3, "万": 4, "亿": 8}
_POWERS |= {"hundred": 2, "thousand": 3, "k": 3, "million": 6, "billion": 9}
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
_START, _END = r"(?<![A-Za-z0-9_./:-])", r"(?![A-Za-z0-9_/-]|\.\d)"


def _english_number(match: re.Match[str]) -> str:
    return str(sum(_VALUES[word] for word in re.split("[ -]", match[0].lower())))


def _chinese_number(match: re.Match[str]) -> str:
    total = digits = 0
    for char in match[0]:
        if char == "万":
            total, digits = (total + digits) * 10_000, 0
        elif char in _POWERS:
            total, digits = total + (digits or 1) * 10 ** _POWERS[char], 0
        else:
            digits = digits * 10 + _VALUES[char]
    # A last digit counts in the next unit down: 三千五 is 3500.
    return str(total + digits * 10 ** (_POWERS.get(match[0][-2:-1], 1) - 1))


def _scaled(match: re.Match[str]) -> str:
    return f"{Decimal(match[1]).scaleb(_POWERS[match[2].lower()]).normalize():f}"


def _measure(match: re.Match[str]) -> str:
    return f"{match[1]} {_UNIT_OF[match[2].lower()]} "


def _weekday(match: re.Match[str]) -> str:
    return f" {WEEKDAYS[_VALUES[match[1]] - 1]} "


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
    (rf"{_START}(?:{'|'.join(_TENS)})(?:[ -](?:{'|'.join(_ONES[1:10])}))?\b", _english_number),
    (rf"{_START}(?:{'|'.join(_ONES + _ORDINALS[:1] + _ORDINALS[2:])}){_END}", _english_number),
    ("(?:星期|礼拜|周)([一二三四五六日])(?![次个])", _weekday),
    (
        f"[一二两三四五六七八九十][零一二两三四五六七八九十百千万]{{0,11}}(?={_COUNTED})",
        _chinese_number,
    ),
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


def respell(text: str) -> str:
    """Write numbers as digits, units, months and weekdays in English, and contractions in full."""
    text = unicodedata.normalize("NFKC", text)
    for pattern, new in _COMPILED:
        text = pattern.sub(new, text)
    return text
