"""How a page is cut into passages, and what a reader sees in each."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikimem.vault.markdown import parse_page


def passages(text, dialect="obsidian"):
    return parse_page("a.md", text, dialect).passages


def sentences(count, start=0):
    """Ten words each, so 13 tokens."""
    return " ".join(f"Tree {n} is on the top of a low hill." for n in range(start, start + count))


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (
            "**Bold**, _slanted_, ~~struck~~, ==marked== `a_b*c`",
            "Bold, slanted, struck, marked a_b*c",
        ),
        ("是**粗体（一）**的", "是粗体（一）的"),
        ("See [[oak|the oak]] and [docs](https://x.org/a_(b)).", "See the oak and docs."),
        ("At https://x.org/a_b?c=d#e, or <https://x.org> (https://x.org)", "At , or"),
        ("![A heron](h.png) ![h.png](h.png) ![[h.png|200]]", "A heron"),
        ("**==Both==** (==this==)", "Both (this)"),
        ("1984. We moved.", "1984. We moved."),
        ("It lives long. ^age-1", "It lives long."),
        ("A %%hidden%% <!-- hidden --> word", "A word"),
        ('<div class="x">One<br>two &amp; <b>three</b></div>', "One two & three"),
        ("<style>\np { margin: 0 }\n</style>\n\nText", "Text"),
        ("A Vec<T> if a == b, x<y and 2^10", "A Vec<T> if a == b, x<y and 2^10"),
        ("From US$5 to 10$, or $x_1$", "From US$5 to 10$, or x_1"),
        ("> [!warning]- Mind\n> The step", "Mind\nThe step"),
        ("- [ ] prune\n- [x] water\n1. rest", "prune\nwater\nrest"),
        ("A claim.[^note]\n\n[^note]: Its source.", "A claim.\nIts source."),
        ("A line that was\nwrapped.", "A line that was wrapped."),
        ("Text.\n\nsize:: big\nage:: old", "Text.\nsize: big\nage: old"),
        ("| a | b |\n|---|:-:|\n| `x|y` | 2 |", "a; b\nx|y; 2"),
        ("```py\nif a:\n    get('https://x.org')\n```", "if a:\nget('https://x.org')"),
        ("\x1b[31mRed\x1b[0m and zero\u200bwidth", "Red and zerowidth"),
    ],
)
def test_plain_text_is_what_a_reader_sees(text, plain):
    (passage,) = passages(text)
    assert passage.plain == plain


def test_logseq_bookkeeping_is_not_searched():
    uuid = "6380d38c-2dda-486a-a1f7-d99bf0b1d7a1"
    (passage,) = passages(
        f"- DONE prune (({uuid}))\n  id:: {uuid}\n  collapsed:: true\n  tool:: saw\n  :LOGBOOK:\n"
        "  CLOCK: [2024-03-01 Fri 10:00]\n  :END:\n"
        "\t- #+BEGIN_SRC sh\n\t  [[ -f x ]]\n\t  #+END_SRC",
        "logseq",
    )
    assert passage.plain == "DONE prune ↪\ntool: saw\n[[ -f x ]]"
    assert [link.label for link in passage.links] == ["↪"]


def test_a_passage_keeps_its_heading_trail_its_lines_and_its_source():
    text = "---\ntitle: Oak\n---\n# Oak\n\nA tree.\n\n## Parts\n### Bark\n\n*Rough*.\n\n"
    text += "## Uses\nShips.\n"
    assert [(p.heading, p.lines, p.text, p.plain) for p in passages(text)] == [
        ((), (4, 6), "# Oak\n\nA tree.", "A tree."),
        (("Parts", "Bark"), (8, 11), "## Parts\n### Bark\n\n*Rough*.", "Rough."),
        (("Uses",), (13, 14), "## Uses\nShips.", "Ships."),
    ]


def test_a_heading_with_no_body_can_still_be_found():
    found = passages("## Buy acorns\n## Uses\nShips.\n## Later\n")
    assert [(p.plain, p.lines) for p in found] == [
        ("Buy acorns", (1, 1)),
        ("Ships.", (2, 3)),
        ("Later", (4, 4)),
    ]


def test_a_heading_in_an_outline_governs_only_its_branch():
    found = passages("- Wood\n\t- ## Bark\n\t\t- rough\n- Pond", "logseq")
    assert [(p.heading, p.plain) for p in found] == [
        ((), "Wood"),
        (("Bark",), "rough"),
        ((), "Pond"),
    ]


@pytest.mark.parametrize("text", ["", "\n\n", "# Title\n", "---\ntitle: A\n---\n", "<!-- x -->"])
def test_a_page_with_nothing_to_show_has_one_empty_passage(text):
    assert [passage.plain for passage in passages(text)] == [""]


def test_front_matter_worth_searching_leads_the_page():
    top, body = passages(
        "---\ntitle: Oak\nid: x7\nsummary: >-\n  A long-lived\n  tree.\nauthors:\n  - Ann\n  - Bo\n"
        "year: 2024\ncreated: 2024-03-01\ndraft: false\nhome: https://x.org\nsource: raw/oak 1.md\n"
        "---\nBody.\n"
    )
    assert top.plain == "summary: A long-lived tree.\nauthors: Ann, Bo\nyear: 2024"
    assert (top.lines, body.lines) == ((4, 10), (16, 16))


def test_a_title_and_dates_make_no_passage():
    found = passages("---\ntitle: Oak\ndate: 2023-10-22T09:55:00\ndue: 2024-01-01\n---\nBody.")
    assert [passage.plain for passage in found] == ["Body."]


def test_small_paragraphs_merge_up_to_150_tokens():
    found = passages("\n\n".join(sentences(5, 5 * n) for n in range(4)))
    assert [passage.lines for passage in found] == [(1, 3), (5, 7)]


def test_a_paragraph_stays_whole_up_to_230_tokens():
    assert len(passages(sentences(17))) == 1
    assert [passage.plain for passage in passages(sentences(18))] == [sentences(9), sentences(9, 9)]


def test_the_parts_of_a_split_paragraph_show_their_own_source_and_links():
    written = [
        f"**Tree {n}** is by [the pond. It](https://x.org/Tree) is [[p{n}]]!" for n in range(60)
    ]
    found = passages(" ".join(written))
    assert len(found) > 2
    assert " ".join(passage.text for passage in found) == " ".join(written)
    for passage in found:
        assert passage.lines == (1, 1)
        assert passage.text.count("[[") == len(passage.links)
        assert all(f"[[{link.target}]]" in passage.text for link in passage.links)


def test_chinese_is_split_at_its_own_full_stops():
    text = "松树是一种常见的常绿乔木，分布于北方的山区。" * 30
    found = passages(text)
    assert "".join(passage.text for passage in found) == text
    assert all(p.plain.endswith("。") and 60 < len(p.plain) <= 230 for p in found)


@pytest.mark.parametrize(
    ("top", "line"),
    [("", "- item {} of a list"), ("| a | b |\n|-|-|\n", "| row {} | x |"), ("```\n", "f({}) + 1")],
)
def test_lists_tables_and_code_are_split_between_lines(top, line):
    lines = (top + "\n".join(map(line.format, range(200)))).split("\n")
    found = passages("\n".join(lines))
    assert len(found) > 2
    assert [p.text.split("\n") for p in found] == [
        lines[p.lines[0] - 1 : p.lines[1]] for p in found
    ]
    assert "\n".join(passage.text for passage in found) == "\n".join(lines)


def test_a_list_item_stays_with_its_sub_items():
    item = f"- Parent\n\t- {sentences(4)}\n\t- {sentences(4)}\n"
    assert [passage.lines for passage in passages(item * 3, "logseq")] == [(1, 3), (4, 6), (7, 9)]


def test_a_lead_in_goes_with_what_it_introduces_and_a_scrap_is_not_left_alone():
    found = passages(f"{sentences(10)}\n\nThey are:\n\n{sentences(12)}\n\nThe end.")
    assert [passage.lines for passage in found] == [(1, 1), (3, 7)]


PIECES = [
    *"[]()!#*_`$%<>|\\^=-: \t\n", "[[", "]]", "[[oak]]", "[[a|b c]]", "[x](y.md)", "](",
    "\n- ", "\n## ", "\n> ", "\n---\n", "---\n", "```", "k:: ", "k: ", "<!--", "-->", "|-|\n",
    "%%", "\n\n", "#tag",
    "<a href='z.md'>", "</a>", "&#1;", "\x01", "\r", "\u2028", "中文。", "word", sentences(9),
]  # fmt: skip


@settings(derandomize=True, deadline=None, max_examples=400)
@given(
    st.lists(st.sampled_from(PIECES), max_size=40).map("".join),
    st.sampled_from(["obsidian", "logseq", "dendron"]),
)
def test_any_text_gives_passages_inside_the_file_with_links_at_their_offsets(text, dialect):
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    found = passages(text, dialect)
    assert found
    for passage in found:
        first, last = passage.lines
        assert 1 <= first <= last <= len(lines)
        assert passage.text in "\n".join(lines[first - 1 : last])
        for link in passage.links:
            assert link.label
            assert passage.plain[link.offset :].startswith(link.label)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.lists(st.tuples(st.sampled_from(["", "- ", "  - ", "> "]), st.integers(1, 400)), max_size=8)
)
def test_no_word_is_lost_or_repeated_and_no_passage_is_too_long(blocks):
    words = [[f"w{b}x{n}" for n in range(size)] for b, (_, size) in enumerate(blocks)]
    text = "\n\n".join(mark + " ".join(w) for (mark, _), w in zip(blocks, words, strict=True))
    found = [passage.plain.split() for passage in passages(text)]
    assert [word for part in found for word in part] == [word for part in words for word in part]
    assert max(map(len, found)) * 1.3 <= 230
