"""Dates are read in their usual spellings, and an ambiguous one is refused."""

from datetime import date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikimem import WikimemError
from wikimem.dates import Period, moment, period, spell


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14", "2026/3/14", "2026.03.14", "20260314", "2026年3月14日",
        "２０２６－０３－１４",
        "14 March 2026", "March 14, 2026", "Mar 14th, 2026", "Sat, 14 Mar 2026", "14/03/2026",
        "03/14/2026", "14.03.2026", " 2026-03-14 ", date(2026, 3, 14),
    ],
)  # fmt: skip
def test_a_day_is_read_in_each_usual_spelling(text):
    assert period(text) == Period(datetime(2026, 3, 14), datetime(2026, 3, 15))


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2026", (2026, 1, 1), (2027, 1, 1)),
        ("2026-12", (2026, 12, 1), (2027, 1, 1)),
        ("February 2024", (2024, 2, 1), (2024, 3, 1)),
        ("2026年5月", (2026, 5, 1), (2026, 6, 1)),
        ("1:56 pm on 8 May, 2023", (2023, 5, 8, 13, 56), (2023, 5, 8, 13, 56, 1)),
        ("2023-05-08T23:30:05+08:00", (2023, 5, 8, 23, 30, 5), (2023, 5, 8, 23, 30, 6)),
        ("05/05/2026", (2026, 5, 5), (2026, 5, 6)),
        ("0800-12-25", (800, 12, 25), (800, 12, 26)),
    ],
)
def test_a_date_spans_as_much_as_it_leaves_open(text, start, end):
    assert period(text) == Period(datetime(*start), datetime(*end))


@pytest.mark.parametrize(
    ("text", "days"), [("yesterday", 1), ("前天", 2), ("7d", 7), ("2周前", 14)]
)
def test_a_relative_date_counts_back_from_today(text, days):
    assert moment(text).date() == date.today() - timedelta(days)


def test_a_date_with_two_readings_is_refused_with_both():
    with pytest.raises(WikimemError, match=r"ambiguous.*2026-02-01 or 2026-01-02"):
        period("01/02/2026")


@pytest.mark.parametrize("text", ["", "soon", "2026-02-30", "1/2/26", "May 5", "Monday", "9" * 999])
def test_what_is_no_whole_date_is_refused_with_an_example(text):
    with pytest.raises(WikimemError, match="like 2026-03-01"):
        period(text)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.datetimes(max_value=datetime(9000, 1, 1)), min_size=2, max_size=2))
def test_spellings_read_back_and_sort_as_their_moments_do(pair):
    first, second = sorted(each.replace(microsecond=0) for each in pair)
    assert moment(spell(first)) == first
    assert spell(first) <= spell(second)
