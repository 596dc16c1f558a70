"""Which capitalised words become entities, and so can join two pages."""

import pytest
from support import write_vault

from wikimem import Wiki
from wikimem.graph.builder import RefsBuilder, find_entities, page_names
from wikimem.graph.names import Mentions
from wikimem.graph.passage_parts import Parts
from wikimem.store.reader import snapshot_of
from wikimem.vault.links import PageNames


def entities(text, pages=(), is_heading=False):
    return {name for name, _ in find_entities(text, set(pages), is_heading)}


@pytest.mark.parametrize(
    "text",
    [
        "We met on Tuesday, and again in March.",
        "Last Friday it rained.",
        "It is due Mon or Tue, by Sept 3.",
        "Idea: Try a smaller pot.",
        "- Time to leave",
        "[ ] Buy milk",
        "[x] Call back",
        "09:30 Walked to work",
        "✅ Finished early",
        'She said "Try it again".',
        "cost | Time | Notes",
        "Next Steps: none",
        "TODO Buy milk",
        "Note: Don't wait. Follow-up is due.",
        "Then click Save.",
        "Notiz: Die neue kommt am Dienstag.",
        "谢谢阿姨，我明白了，周三多云，去买东西。",
        "謝謝阿姨，我明白了。",
    ],
)
def test_dates_and_ordinary_words_are_no_entities(text):
    assert entities(text) == set()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("We fixed the Heron pump with Rook.", {"Heron", "Rook"}),
        ("Green Day played on Tuesday.", {"Green Day"}),
        ('They sang "Silent Night" twice.', {"Silent Night"}),
        ("Try Docker first.", {"Docker"}),
        ("TODO Call Mira Holt", {"Mira Holt"}),
        ("Yesterday Mira came.", {"Mira"}),
        ("owner: Mira", {"Mira"}),
        ("owner: O'Brien", {"O'Brien"}),
        ("It has a REST interface.", {"REST"}),
        ("June Carter met Theresa May.", {"June Carter", "Theresa May"}),
        ("She left the Bank of England.", {"Bank of England", "England"}),
        ("他們去了臺灣。", {"臺灣"}),
    ],
)
def test_names_stay_entities(text, names):
    assert entities(text) == names


def test_a_heading_in_title_case_is_no_name():
    assert entities("Getting Started", is_heading=True) == set()
    assert entities("Notes on Time", is_heading=True) == set()
    assert entities("Notes on Tromso", is_heading=True) == {"Tromso"}


def test_a_page_makes_an_ordinary_word_a_name():
    assert entities("She acted in Time.", ["time"]) == {"Time"}
    assert entities("Silent Hill is a game.", ["silent hill"]) == {"Silent Hill"}
    assert entities("We had lunch with May.", ["may"]) == {"May"}


def test_a_page_called_may_is_not_meant_by_a_date_or_a_verb():
    refs = RefsBuilder()
    refs.add_mentions(Parts.of("", "", "You may come on 3 May."), Mentions(["may"]), False)
    assert refs.build().labels == []


def test_a_daily_note_does_not_go_by_its_weekday():
    assert "tuesday" not in page_names(PageNames("d.md", "Tuesday, 3 March 2026", ()))


def test_a_mention_is_labelled_in_the_characters_of_its_note():
    refs = RefsBuilder()
    refs.add_mentions(Parts.of("", "", "要繳保險費"), Mentions(["保险费"]), False)
    assert "保險費" in refs.build().labels


def test_a_page_added_later_gives_the_same_edges_as_a_fresh_index(tmp_path):
    notes = {"a.md": "She acted in Time with May.", "b.md": "Silent Hill is in Tromsø. 要繳保險費"}
    later = {f"{name}.md": "A page." for name in ("Time", "May", "Silent Hill", "Tromso", "保险费")}

    def labels(folder, *steps):
        for files in steps:
            with Wiki(write_vault(folder, files)) as wiki:
                wiki.index()
        with snapshot_of(folder) as index:
            rows = index.alive.nonzero()[0].tolist()
            return sorted(sorted(refs.labels) for refs in index.labelled_refs(rows).values())

    assert labels(tmp_path / "updated", notes, later) == labels(tmp_path / "fresh", notes | later)
