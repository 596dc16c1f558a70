"""Dates are read in their usual spellings, and an ambiguous one is refused."""

from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikimem import Wiki, WikimemError
from wikimem.text.dates import (
    Period,
    absolute_period,
    date_in_file_name,
    format_time,
    period,
    start_or_now,
)
from wikimem.text.time_phrases import find_time_phrases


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
        ("2023-05-08T23:30:05", (2023, 5, 8, 23, 30, 5), (2023, 5, 8, 23, 30, 6)),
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
    assert start_or_now(text).date() == date.today() - timedelta(days)


def test_a_date_with_two_readings_is_refused_with_both():
    with pytest.raises(WikimemError, match=r"ambiguous.*2026-02-01 or 2026-01-02"):
        period("01/02/2026")


@pytest.mark.parametrize("text", ["", "soon", "2026-02-30", "1/2/26", "May 5", "Monday", "9" * 999])
def test_what_is_no_whole_date_is_refused_with_an_example(text):
    with pytest.raises(WikimemError, match="like 2026-03-01"):
        period(text)


WEDNESDAY = date(2026, 3, 18)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("last week", "2026-03-09", "2026-03-15"),
        ("Last  Week", "2026-03-09", "2026-03-15"),
        ("上周", "2026-03-09", "2026-03-15"),
        ("this month", "2026-03-01", "2026-03-31"),
        ("last May", "2025-05-01", "2025-05-31"),
        ("last summer", "2025-06-01", "2025-08-31"),
        ("May 5 last year", "2025-05-05", "2025-05-05"),
        ("去年", "2025-01-01", "2025-12-31"),
        ("去年五月", "2025-05-01", "2025-05-31"),
        ("last Friday", "2026-03-13", "2026-03-13"),
        ("上周五", "2026-03-13", "2026-03-13"),
        ("3 days ago", "2026-03-15", "2026-03-15"),
        ("３天前", "2026-03-15", "2026-03-15"),
        ("twenty-one days ago", "2026-02-25", "2026-02-25"),
        ("二十一天前", "2026-02-25", "2026-02-25"),
        ("1000 days ago", "2023-06-22", "2023-06-22"),
        ("1000天前", "2023-06-22", "2023-06-22"),
        ("2 months ago", "2026-01-01", "2026-01-31"),
        ("in the past 3 days", "2026-03-15", "2026-03-18"),
        ("the day before yesterday", "2026-03-16", "2026-03-16"),
        ("yesterday evening", "2026-03-17", "2026-03-17"),
        ("昨天晚上", "2026-03-17", "2026-03-17"),
        ("this morning", "2026-03-18", "2026-03-18"),
        ("tomorrow", "2026-03-19", "2026-03-19"),
        ("a year ago today", "2025-03-18", "2025-03-18"),
        ("today, three months ago", "2025-12-18", "2025-12-18"),
        ("this day last week", "2026-03-11", "2026-03-11"),
        ("去年今天", "2025-03-18", "2025-03-18"),
        ("两年前的今天", "2024-03-18", "2024-03-18"),
    ],
)
def test_a_date_may_be_said_as_in_conversation(text, first, last):
    end = datetime.fromisoformat(last) + timedelta(1)
    assert period(text, WEDNESDAY) == Period(datetime.fromisoformat(first), end)


@pytest.mark.parametrize("text", ["2w", "2 weeks ago", "two weeks ago", "两周前", "14days ago"])
def test_weeks_ago_is_one_day_however_it_is_spelt(text):
    assert period(text, WEDNESDAY) == Period(datetime(2026, 3, 4), datetime(2026, 3, 5))


@pytest.mark.parametrize("text", ["Monday", "May 5", "in May", "周五", "5月5日"])
def test_a_phrase_that_leaves_its_week_or_year_open_is_refused_as_ambiguous(text):
    with pytest.raises(WikimemError, match=r"ambiguous.*which week or year"):
        period(text)


@pytest.mark.parametrize(
    "text", ["before last week", "last week or so", "2024年前", "31 February last year", "9999w0"]
)
def test_a_date_inside_other_words_or_off_the_calendar_is_refused(text):
    with pytest.raises(WikimemError, match="like 2026-03-01"):
        period(text)


@pytest.mark.parametrize("text", ["last week", "yesterday", "去年"])
def test_a_date_in_a_note_must_name_its_year(text):
    with pytest.raises(WikimemError, match="not a date"):
        absolute_period(text)


@pytest.mark.parametrize(
    "path", ["2026-03-14.md", "log/2026_03_14 call.md", "20260314.md", "2026年03月14日.md"]
)
def test_a_file_name_gives_its_day(path):
    assert date_in_file_name(path) == "2026-03-14"
    assert date_in_file_name(f"{path}/notes.md") is None


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("I leave tomorrow", date(2026, 3, 19)),
        ("It broke twenty-one days ago.", date(2026, 2, 25)),
        ("What did I do at the weekend?", date(2026, 3, 14)),
        ("What did I do on the 2nd?", date(2026, 3, 2)),
        ("On the 3rd floor, on the 21st.", date(2026, 2, 21)),
        ("三四天前坏的", date(2026, 3, 15)),
        ("2024年前住在西安", date(2024, 1, 1)),
    ],
)
def test_running_text_is_read_by_the_same_grammar(text, day):
    assert [time.readings[0].first for time in find_time_phrases(text, WEDNESDAY)] == [
        day.toordinal()
    ]


def test_a_search_can_be_narrowed_to_last_week(tmp_path):
    for name, days in (("new", 7), ("old", 30)):
        day = date.today() - timedelta(days)
        (tmp_path / f"{name}.md").write_text(f"---\ndate: {day}\n---\nThe pump leaks.")
    with Wiki(tmp_path) as wiki:
        wiki.index()
        assert [r.path for r in wiki.ask("pump", since="last week").results] == ["new.md"]
        assert [r.path for r in wiki.ask("pump", until="两周前").results] == ["old.md"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.datetimes(max_value=datetime(9000, 1, 1)), min_size=2, max_size=2))
def test_spellings_read_back_and_sort_as_their_moments_do(pair):
    first, second = sorted(each.replace(microsecond=0) for each in pair)
    assert start_or_now(format_time(first)) == first
    assert format_time(first) <= format_time(second)


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-02T18:00+09:00",
        "2026-03-02T09:00:00.5Z",
        "2026-03-01 23:30-0930",
        "Mon, 2 Mar 2026 09:00:00 GMT",
    ],
)
def test_a_moment_in_any_zone_becomes_local_time(text):
    local = datetime(2026, 3, 2, 9, tzinfo=UTC).astimezone().replace(tzinfo=None)
    assert period(text).start == local
