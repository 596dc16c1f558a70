"""Numbers that are written in words, in English and Chinese."""

import re

_ONES = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen",
    "nineteen",
)  # fmt: skip
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
# "Second" is left out, as it is also a unit.
_ORDINALS = {
    "first": 1, "third": 3, "fourth": 4, "fifth": 5, "sixth": 6, "seventh": 7, "eighth": 8,
    "ninth": 9, "tenth": 10,
}  # fmt: skip

HAN_DIGITS = "一二三四五六七八九"
"""One to nine. Two is also written 两."""

POWERS_OF_TEN = {
    "十": 1, "百": 2, "千": 3, "万": 4, "亿": 8,
    "hundred": 2, "thousand": 3, "k": 3, "million": 6, "billion": 9,
}  # fmt: skip

UNDER_TWENTY = "|".join(_ONES)
"""A pattern for "zero" to "nineteen"."""

TWENTY_TO_99 = f"(?:{'|'.join(_TENS)})(?:[ -](?:{'|'.join(_ONES[1:10])}))?"
"""A pattern for "twenty" to "ninety-nine"."""

ORDINAL = "|".join(_ORDINALS)
"""A pattern for "first" and "third" to "tenth"."""

HAN_NUMBER = f"[{HAN_DIGITS}两十][零{HAN_DIGITS}两十百千万]{{0,11}}"
"""A pattern for 三, 二十一 or 两万五."""

_ENGLISH_VALUES = (
    {word: value for value, word in enumerate(_ONES)}
    | {word: 10 * value for value, word in enumerate(_TENS, 2)}
    | _ORDINALS
)
_HAN_VALUES = {digit: value for value, digit in enumerate(f"零{HAN_DIGITS}")} | {"两": 2}


def read_number(text: str) -> int:
    """Read digits, or what one of this module's patterns matches. Raise ValueError otherwise."""
    if text.isdecimal():
        return int(text)
    try:
        if text.isascii():
            return sum(_ENGLISH_VALUES[word] for word in re.split("[ -]", text.lower()))
        return _chinese_number(text)
    except KeyError:
        raise ValueError(f"{text!r} is not a number") from None


def _chinese_number(text: str) -> int:
    total = digits = 0
    for char in text:
        if char == "万":
            total, digits = (total + digits) * 10_000, 0
        elif char in "十百千":
            total, digits = total + (digits or 1) * 10 ** POWERS_OF_TEN[char], 0
        else:
            digits = digits * 10 + _HAN_VALUES[char]
    # A last digit counts in the next unit down: 三千五 is 3500.
    return total + digits * int(10 ** (POWERS_OF_TEN.get(text[-2:-1], 1) - 1))
