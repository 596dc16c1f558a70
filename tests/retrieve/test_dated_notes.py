"""A date in a question finds the daily notes and dated pages of that time."""

from datetime import date, timedelta

import pytest
from support import write_vault

from wikimem import Wiki

FILES = {
    "garden.md": "The tomatoes need staking in June. Yesterday's rain did them good.",
    "boiler.md": "The Vaillant boiler loses pressure when the expansion vessel is flat.",
    "daily/2024-07-09.md": "Planted garlic.",
    "daily/2024-09-07.md": "Patched the tent.",
    "daily/2024-07-19.md": "Defrosted the freezer.",
    "daily/2024-07-02.md": "Moved the compost.",
    "daily/2023-07-09.md": "Swept the yard.",
    "journals/2023_03_09.md": "- Sorted the loft.",
    "roam/April 4th, 2022.md": "Painted the fence.",
    "2021/05/06.md": "Washed the car.",
    "日记/2020年8月8日.md": "Oiled the bench.",
    "weeks/2019-W10.md": "Cleared the gutters.",
    "loft.md": "The loft was last sorted on 2023-03-09, and is full again.",
    "car.md": "I sold the car on 3 February 2021.",
    "minutes.md": "---\ndate: 2018-11-20\n---\nAgreed on the budget.",
    "log.md": "## 2017-01-05\n\nFixed the gate.\n\n## 2017-01-06\n\nWrapped the pipes.",
}
TODAY = date(2025, 3, 12)  # A Wednesday.
FILES |= {
    f"daily/{TODAY - timedelta(back)}.md": f"Ran {word} laps."
    for back, word in ((0, "two"), (1, "three"), (2, "four"), (5, "five"), (7, "six"), (12, "ten"))
}


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    with Wiki(write_vault(tmp_path_factory.mktemp("dated"), FILES)) as wiki:
        wiki.index()
        yield wiki


@pytest.mark.parametrize(
    ("question", "paths"),
    [
        ("What did I do on July 9, 2024?", {"daily/2024-07-09.md"}),
        ("What did I do on 9 March 2023", {"journals/2023_03_09.md"}),
        ("What did I do on 2023-03-09?", {"journals/2023_03_09.md"}),
        ("2022-04-04", {"roam/April 4th, 2022.md"}),
        ("6 May 2021", {"2021/05/06.md"}),
        ("what happened on 8 August 2020", {"日记/2020年8月8日.md"}),
        ("notes from March 2019", {"weeks/2019-W10.md"}),
        ("What did we decide in November 2018?", {"minutes.md"}),
        ("What did I do yesterday?", {"daily/2025-03-11.md"}),
        ("what did I do last week", {"daily/2025-03-07.md", "daily/2025-03-05.md"}),
        ("上周五我做了什么", {"daily/2025-03-07.md"}),
        ("What did I do with the freezer in July 2024?", {"daily/2024-07-19.md"}),
    ],
)
def test_the_notes_of_that_time_come_first(wiki, question, paths):
    answer = wiki.ask(question, k=len(paths), as_of=TODAY, verbatim=True)
    assert ({result.path for result in answer.results}, answer.found) == (paths, True)


@pytest.mark.parametrize(
    "question",
    ["What did I do on 9 July 2022?", "What did I plant on 2024-07-10?", "2020年8月9日做了什么"],
)
def test_a_day_with_no_note_is_not_answered_by_another_day(wiki, question):
    answer = wiki.ask(question, as_of=TODAY, verbatim=True)
    assert not answer.found
    assert all(result.score <= 0.2 for result in answer.results)


def test_a_day_with_no_note_is_answered_by_a_page_that_names_it(wiki):
    answer = wiki.ask("What did I sell on 3 February 2021?", as_of=TODAY, verbatim=True)
    assert (answer.results[0].path, answer.found) == ("car.md", True)


def test_yesterday_counts_from_today(tmp_path):
    days = [date.today() - timedelta(back) for back in range(8)]
    with Wiki(write_vault(tmp_path, {f"{day}.md": "Went out." for day in days})) as wiki:
        wiki.index()
        [best] = wiki.ask("What did I do yesterday?", k=1).results
    assert best.path in (f"{days[1]}.md", f"{date.today() - timedelta(1)}.md")  # Midnight may pass.


def test_a_dated_heading_gives_its_section(wiki):
    [best] = wiki.ask("What did I do on 6 January 2017?", k=1).results
    assert best.passages[0].plain == "Wrapped the pipes."


def test_a_passing_mention_of_a_day_does_not_bury_the_subject(wiki):
    question = "The Vaillant boiler lost pressure today, is the expansion vessel flat?"
    assert wiki.ask(question, as_of=TODAY).results[0].path == "boiler.md"
