"""The date of a note and of its passages, as its properties, its name or its headings give it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta

from wikimem.errors import WikimemError
from wikimem.text.dates import Period, absolute_period, date_in_file_name
from wikimem.text.folding import fold_case
from wikimem.vault.page import Page

_DATE_KEYS = (
    "date", "updated", "modified", "date modified", "lastmod", "created", "date created",
    "published", "日期",
)  # fmt: skip
"""In order of preference."""
_MILLISECONDS = r"\d{13}"
_YEAR = r"(?<!\d)(?:19|20)\d\d(?!\d)"
_WEEK = r"(?<!\d)((?:19|20)\d\d)-?W(\d\d?)(?!\d)"


def written_date(path: str, properties: Mapping[str, Sequence[str]]) -> Period | None:
    """Give the first date that can be read, of the page's properties and its file's name."""
    values = {fold_case(key.strip()): texts for key, texts in properties.items()}
    # A daily note is about its day, whenever it was last touched.
    return (
        _first_date(values.get("date", ()))
        or _date_in_name(path)
        or _first_date([value for key in _DATE_KEYS for value in values.get(key, ())])
    )


def passage_days(page: Page) -> Iterator[tuple[int, tuple[int, int]]]:
    """Yield the place of each dated passage of a note, with its first and last day as ordinals.

    A heading that names a day dates its section, as in a log that is kept on one page.
    """
    if page.kind:
        return  # Each entry of a memory page has a date of its own.
    of_page = written_date(page.path, page.properties) or _date_in_name(page.title)
    for place, passage in enumerate(page.passages):
        if at := next(filter(None, map(_date_in_name, reversed(passage.heading))), of_page):
            yield place, (at.start.toordinal(), (at.end - timedelta.resolution).toordinal())


def _first_date(values: Sequence[str]) -> Period | None:
    for value in values:
        with suppress(WikimemError):
            is_stamp = re.fullmatch(_MILLISECONDS, value)
            return absolute_period(
                datetime.fromtimestamp(int(value) / 1e3) if is_stamp else value.strip("[]")
            )
    return None


def _date_in_name(name: str) -> Period | None:
    """Read 2026_03_09, 2026/03/09, "March 9th, 2026", 2026年3月9日, or the week 2026-W11."""
    if not re.search(_YEAR, name) and not date_in_file_name(name):
        return None
    if found := _first_date([date_in_file_name(name) or ""]):
        return found
    if week := re.search(_WEEK, name):
        with suppress(ValueError):
            monday = datetime.fromisocalendar(int(week[1]), int(week[2]), 1)
            return Period(monday, monday + timedelta(weeks=1))
    from wikimem.text.time_phrases import find_time_phrases

    for phrase in find_time_phrases(name, date(2000, 1, 1)):
        first, last = phrase.readings[0]
        if first == last and re.search(_YEAR, name[phrase.start : phrase.end]):
            return absolute_period(date.fromordinal(first))
    return None
