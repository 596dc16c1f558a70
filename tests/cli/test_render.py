"""How an answer looks, on a terminal and off it."""

import fcntl
import os
import pty
import re
import struct
import termios
import unicodedata
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import PATIENCE, start, write_vault

from wikimem import Answer, Excerpt, Result, Step
from wikimem.cli.render import line_breaks, print_answer

LINK = re.compile(r"\x1b\]8;[^;]*;([!-~]*?)\x1b\\")
STYLE = re.compile(rf"\x1b\[[0-9;]*m|{LINK.pattern}")
MARKED = re.compile(r"\x1b\[1;35m(.*?)\x1b\[0m")
PUMP = Step("Heron pump.md", "Heron pump", "match")


def cells(text):
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def result(*texts, title="Mira Holt", heading="", route=()):
    passages = tuple(
        Excerpt(heading, (8 * n, 8 * n + 3), t, t, 0.9) for n, t in enumerate(texts, 1)
    )
    return Result("people/Mira.md", title, 0.914, passages, route or (PUMP,))


@pytest.fixture
def draw(capsys, monkeypatch):
    def draw(question, *results, columns=80, colour=False, padding=False):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr("sys.stdout.isatty", lambda: colour)
        print_answer(Answer("0", question, results), Path("/my notes"), padding=padding)
        return capsys.readouterr().out

    return draw


def on_terminal(*args, columns=80, env=None):
    """Run the command on a pseudo-terminal, and give all that it wrote there."""
    ours, its = pty.openpty()
    fcntl.ioctl(its, termios.TIOCSWINSZ, struct.pack("4H", 40, columns, 0, 0))
    written = b""
    with start(
        *args, env={"TERM": "xterm"} | (env or {}), stdin=its, stdout=its, stderr=its
    ) as job:
        os.close(its)
        with suppress(OSError):  # Linux ends a terminal's output with EIO.
            while chunk := os.read(ours, 1 << 16):
                written += chunk
        assert job.wait(PATIENCE) == 0
    os.close(ours)
    return written.decode().replace("\r\n", "\n")


def test_a_result_is_title_place_passage_and_route(draw):
    route = PUMP, Step("people/Mira.md", "Mira Holt", "link", "Mira Holt", "designer")
    born = result("Mira was born in Skerrow in 1984, above a shop.", heading="Youth", route=route)
    assert draw("born", born, result("A pump.", title="Heron pump"), columns=40) == (
        "1. Mira Holt                        0.91\n"
        "   people/Mira.md:8-11 · Youth\n"
        "   Mira was born in Skerrow in 1984,\n"
        "   above a shop.\n"
        "   ↳ Heron pump ─ designer → Mira Holt\n"
        "\n"
        "2. Heron pump                       0.91\n"
        "   people/Mira.md:8-11\n"
        "   A pump.\n"
        "   ↳ matches the question\n"
    )


@pytest.mark.parametrize(
    ("via", "entity", "relation", "arrow"),
    [
        ("link", "Mira", "link", "─ links to →"),
        ("link", "Mira", "embed", "─ embeds →"),
        ("backlink", "Heron pump", "maintains", "← maintains ─"),
        ("mention", "Skerrow", None, "─ both name “Skerrow” →"),
        ("mention", "mira", None, "─ names →"),
        ("mention", "Heron pump", None, "← names ─"),
        ("synonym", "M. Holt", None, "─ synonym of “M. Holt” →"),
        ("mention", "ganister", "lined with", "─ lined with · both name “ganister” →"),
        ("learned", None, None, "─ learned →"),
    ],
)
def test_each_kind_of_hop_has_its_arrow(draw, via, entity, relation, arrow):
    route = PUMP, Step("Mira.md", "Mira", via, entity, relation)
    assert draw("x", result("Text.", route=route)).endswith(f"↳ Heron pump {arrow} Mira\n")


def test_a_memory_page_shows_its_best_entries_with_their_dates_and_ids(draw):
    facts = [
        ("Lives in Oslo.", "a1", "2024-03-01", None),
        ("Has visited Bergen and Tromsø.", "b2", "2023-07-09", None),
        ("住在北京。", "c3", None, "replaced"),
        ("A fourth fact.", "d4", "2020-01-01", None),
    ]
    entries = tuple(Excerpt("", (5, 5), text, text, 0.9, *about) for text, *about in facts)
    assert draw("x", replace(result(), passages=entries), columns=44).splitlines()[1:-1] == [
        "   people/Mira.md:5",
        "   • Lives in Oslo.          2024-03-01 · a1",
        "   • Has visited Bergen and Tromsø.",
        "     2023-07-09 · b2",
        "   • 住在北京。      c3 · archived: replaced",
    ]


def test_a_conclusion_says_when_its_evidence_has_changed(draw):
    entry = Excerpt("", (5, 5), "So it is.", "So it is.", 0.9, id="a1", stale=True)
    assert "a1 · its evidence has changed\n" in draw("x", replace(result(), passages=(entry,)))


def test_a_path_is_a_link_on_a_terminal_only_and_no_name_breaks_out_of_it(draw):
    page = replace(result("Text."), path="a\x1b\\\x07;#泵\n.md")
    shown = draw("x", page, colour=True)
    assert LINK.findall(shown) == ["file:///my%20notes/a%1B%5C%07%3B%23%E6%B3%B5%0A.md", ""]
    assert STYLE.sub("", shown) == draw("x", page)
    assert "\x1b" not in draw("x", page)


@pytest.mark.parametrize("args", [["ask", "ram"], ["links", "Dipper pump"], ["doctor"]])
def test_commands_link_to_the_files_that_they_name(example, args):
    linked = LINK.findall(on_terminal(*args, "--vault", example))
    assert (example / "projects/Dipper pump.md").as_uri() in linked


def test_a_page_far_behind_the_best_is_called_a_weak_match(draw):
    best = result("Text.")
    assert draw("x", best, replace(best, score=0.003), padding=True).endswith("↳ a weak match\n")


def test_a_route_that_is_too_long_for_a_line_takes_one_for_each_hop(draw):
    hops = [Step("", title, "link", title, "link") for title in ("Mira Holt", "Skerrow")]
    assert draw("x", result("Text.", route=(PUMP, *hops)), columns=40).splitlines()[-3:] == [
        "   ↳ Heron pump",
        "     ─ links to → Mira Holt",
        "     ─ links to → Skerrow",
    ]


@pytest.mark.parametrize("columns", [30, 60, 80, 120])
@pytest.mark.parametrize("words", ["a long name ", "水泵的维修计划，", "https://example.org/"])
def test_nothing_overflows_the_terminal(draw, columns, words):
    long = words * 40
    hops = Step("", long, "mention", f"{long}!"), Step("", long, "backlink", long, long)
    page = result(long, title=long, heading=long, route=(Step("", long, "match"), *hops))
    lines = draw(words, page, columns=columns).splitlines()
    assert max(map(cells, lines)) == min(columns, 100)
    assert len(lines) == 8
    assert lines[4].endswith(" …")


@pytest.mark.parametrize(
    ("question", "text", "marked"),
    [
        ("Who designed the pumps?", "The Pump was a design of hers.", ["Pump", "design"]),
        ("muhle", "Die Mühle steht.", ["Mühle"]),
        ("GitHub", "GitLab is not GitHub.", ["GitHub"]),
        ("维修", "我们修改了水泵的维修计划。", ["维修"]),
        ("泵", "水泵坏了。", ["泵"]),
    ],
)
def test_the_words_of_the_question_are_marked(draw, question, text, marked):
    assert MARKED.findall(draw(question, result(text), colour=True)) == marked


@pytest.mark.parametrize(
    ("filler", "word"), [("Nothing here. ", "gasket"), ("and on ", "gasket"), ("然后再说", "垫圈")]
)
def test_a_long_passage_is_shown_where_it_matches(draw, filler, word):
    passage = draw(word, result(f"{filler * 60}{word} {filler * 60}")).splitlines()[2:5]
    assert passage[0].startswith("   … ")
    assert word in "".join(line.strip() for line in passage)


def test_prose_is_shown_in_place_of_properties_if_it_matches_as_fully(draw):
    page = result("designer: Mira\nstatus: sold", "Its designer is Mira.")
    assert "Mira.md:16-19\n   Its designer is Mira." in draw("designer", page)
    assert "Mira.md:8-11\n   designer: Mira · status: sold" in draw("designer status", page)


def test_chinese_fills_its_lines_and_none_starts_with_punctuation():
    assert line_breaks("用 pump 抽水很快，也很省电", 16) == [len("用 pump 抽水很")]


@settings(derandomize=True, deadline=None)
@given(st.text("ab 水泵，（）.", max_size=80), st.integers(2, 30))
def test_lines_fit_their_width(text, width):
    breaks = line_breaks(text, width)
    for first, last in zip([0, *breaks], [*breaks, len(text)], strict=True):
        assert cells(text[first:last].rstrip()) <= width


def test_a_terminal_gets_colours_at_its_width_and_no_color_takes_them_away(example):
    args = "ask", "Heron pump designer", "--vault", example
    coloured = on_terminal(*args, columns=64)
    assert "Heron" in MARKED.findall(coloured)
    assert max(map(cells, STYLE.sub("", coloured).splitlines())) == 64
    assert on_terminal(*args, columns=64, env={"NO_COLOR": "1"}) == STYLE.sub("", coloured)


@pytest.mark.parametrize("no_color", [None, "1"])
def test_long_work_shows_a_bar_on_a_terminal_unless_no_color_is_set(tmp_path, no_color):
    patch = "from wikimem.cli import console; console._BAR_DELAY = -1"  # All work counts as long.
    write_vault(tmp_path, {"sitecustomize.py": patch} | {f"{n}.md": "Text.\n" for n in "abc"})
    shown = on_terminal("index", tmp_path, env={"NO_COLOR": no_color, "PYTHONPATH": tmp_path})
    assert ("Indexing" in shown) == ("\x1b" in shown) == (no_color is None)
    assert "3 pages in the index" in shown.splitlines()[-2]
