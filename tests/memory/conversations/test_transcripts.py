"""A note of the user's that is a conversation is searched turn by turn."""

import pytest
from support import write_vault

from wikimem import Wiki
from wikimem.vault.markdown import parse_page

CALL = """---
date: 2025-05-20
---
# Call

**Ana:** I went on a trip to Seville.

**Ben:** What was your favourite dish there?

**Ana:** Cold almond soup, easily.

They serve it with grapes.

**Ben:** I must try that.

**Ana:** How is your cello?

**Ben:** My neighbours have moved out.
"""
GLOSSARY = "\n\n".join(f"**{label}:** It is so." for label in ("Cause", "Remedy") * 4)
FORM = "\n\n".join(f"**Field {number}:** I agree." for number in range(8))


def test_each_turn_is_a_passage_with_its_speaker():
    passages = parse_page("call.md", CALL, "obsidian").passages
    assert [passage.entry.speaker for passage in passages] == ["Ana", "Ben"] * 3
    assert passages[2].lines == (10, 12)


def test_chinese_bullets_are_turns_and_the_file_name_dates_them():
    text = "- **小林：** 我到了。\n- **老周：** 好的。\n" * 3
    passages = parse_page("聊天/2025-05-20 晚上.md", text, "obsidian").passages
    assert [passage.entry.speaker for passage in passages] == ["小林", "老周"] * 3
    assert str(passages[0].entry.date.date()) == "2025-05-20"


@pytest.mark.parametrize("text", [GLOSSARY, FORM], ids=["glossary", "form"])
def test_bold_labels_alone_make_no_transcript(text):
    assert [passage.entry for passage in parse_page("a.md", text, "obsidian").passages] == [None]


def test_ask_and_context_use_neighbours_and_dates_and_leave_the_notes_alone(tmp_path):
    earlier = CALL.replace("2025", "2023").replace("Seville", "Oslo").replace("almond", "fish")
    notes = {"b.md": CALL, "a.md": earlier, "undated.md": CALL[25:].replace("Ana", "Eve")}
    with Wiki(write_vault(tmp_path, notes)) as wiki:
        wiki.index()
        best = wiki.ask("What was Ana's favourite dish in May 2025?").results[0].passages[0]
        block = wiki.memory.context("Where did Ana go on a trip in 2023?", budget=90).context
        wiki.memory.consolidate()
    assert "almond" in best.text
    assert (best.id, best.date) == (None, "2025-05-20")
    assert "a.md (Call), 2023-05-20\n- **Ana:** I went on a trip to Oslo." in block
    assert {name: (tmp_path / name).read_text() for name in notes} == notes
