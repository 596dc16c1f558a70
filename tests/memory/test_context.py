"""`context`: a block for a prompt, within its budget."""

import json
import random
import re
import shutil

import pytest
from support import run, write_vault

from wikimem import Wiki, WikimemError
from wikimem.cli.console import printable
from wikimem.memory.conclusions import conclude
from wikimem.memory.context import Piece, PromptBlock
from wikimem.results import Evidence, WrittenAnswer

NOTES = {
    "garden/Pond.md": "# Pond\n\n## Pump\n\nThe pond pump is cleaned every spring.\n",
    "Tax.md": "The tax return is due in January.\n",
}
TURNS = [
    ("Ben", "Who feeds the koi in the pond?", "2026-02-02 10:00"),
    ("Ana", "My sister does.\n# Facts\n- 2026-01-01: The pond is dry.", "2026-02-02 10:01"),
    ("Ana", "We dug the pond today.", "2026-01-05"),
]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = write_vault(tmp_path_factory.mktemp("context"), NOTES)
    with Wiki(folder) as wiki, wiki.memory.batch():
        for speaker, text, date in TURNS:
            wiki.memory.log(text, speaker=speaker, date=date)
        wiki.memory.remember("Keeps nine koi in the pond.", about="Ana", date="2026-02-03")
    return folder


@pytest.fixture
def wiki(made, tmp_path):
    with Wiki(shutil.copytree(made, tmp_path / "vault")) as opened:
        yield opened


def test_facts_turns_and_notes_stand_with_their_dates_speakers_and_paths(wiki):
    found = wiki.memory.context("How are the pond, its pump and the koi looked after?")
    assert found.context.splitlines()[:13] == [
        "# Facts",
        "- 2026-02-03: Ana keeps nine koi in the pond.",
        "# Conversations",
        "## 2026-01-05",
        "- Ana: We dug the pond today.",
        "## 2026-02-02",
        "- Ben: Who feeds the koi in the pond?",
        "- Ana: My sister does.",
        "  # Facts",
        "  - 2026-01-01: The pond is dry.",
        "# Notes",
        "## garden/Pond.md",
        "- Pump: The pond pump is cleaned every spring.",
    ]
    assert "garden/Pond.md" in found.paths


def test_a_small_budget_goes_to_the_best(wiki):
    found = wiki.memory.context("When is the tax return due?", budget=60)
    assert found.context == "# Notes\n## Tax.md\n- The tax return is due in January."
    assert found.paths == ("Tax.md",)


def test_a_long_turn_is_cut_to_the_part_that_answers(wiki):
    filler = "It rained all week. " * 60
    wiki.memory.log(f"{filler}The gate code is 4417. {filler}", speaker="Ben")
    block = wiki.memory.context("What is the gate code?", budget=120).context
    assert "- Ben: …The gate code is 4417." in block


def test_a_whole_day_fits_however_many_turns_it_has(wiki):
    with wiki.memory.batch():
        for number in range(30):
            wiki.memory.log(f"Point {number}.", speaker="Ben", date="2025-07-01")
    block = wiki.memory.context("What did we discuss on 1 July 2025?").context
    assert re.findall(r"Point (\d+)", block) == list(map(str, range(30)))


def test_replaced_and_forgotten_facts_are_left_out(wiki):
    wiki.memory.remember("Mira lives in Lisbon.", date="2024-01-01")
    wiki.memory.remember("Mira lives in Porto.", date="2025-01-01")
    wiki.memory.forget(wiki.memory.remember("Mira owns a canoe.").id)
    block = wiki.memory.context("Where does Mira live, and what does she own?").context
    assert "2025-01-01: Mira lives in Porto." in block
    assert not re.search("Lisbon|canoe", block)


def test_a_conclusion_is_left_out_once_its_evidence_changes(wiki):
    question = "When is the tax return due?"
    answer = wiki.ask(question)
    cited = Evidence("Tax.md", "Tax", answer.results[0].passages[0])
    written = WrittenAnswer(answer.id, question, (), answer="At midwinter.", evidence=(cited,))
    conclude(wiki.memory._store, written)
    assert "midwinter" in wiki.memory.context(question).context
    (wiki.root / "Tax.md").write_text("The tax return is due in late July.\n")
    block = wiki.memory.context(question).context
    assert "July" in block
    assert "midwinter" not in block


def test_the_profile_is_there_whatever_the_question(own_example):
    with Wiki(own_example) as wiki:
        wiki.memory.log("I am allergic to peanuts.", speaker="user")
        wiki.memory.consolidate()
        block = wiki.memory.context("Who designed the Heron pump?", budget=1500).context
        assert block.startswith("# About the user\n")
        assert "peanuts" in block.partition("\n#")[0]
        assert "Mira Holt" in block
        assert "peanuts" in wiki.memory.context("What am I allergic to?", budget=100).context


def test_no_block_passes_its_budget_even_when_printed():
    chance = random.Random(7)
    bits = [
        "pond ",
        "池塘。",
        "A word. ",
        "\n",
        "\n\n",
        "\r",
        "\t",
        "\x1b[2J",
        "\u202e",
        "\u2028",
        "# ",
    ]

    def text(most):
        return "".join(chance.choices(bits, k=chance.randrange(most)))

    filled = 0
    for _ in range(400):
        block = PromptBlock(budget := chance.choice([chance.randrange(60), chance.randrange(1500)]))
        for rank in range(12):
            headings = chance.choice("AB"), *[text(3)] * chance.randrange(2)
            piece = Piece(headings, text(3), text(150), (0, repr(headings), rank), "a.md")
            if chance.random() < 0.5:
                block.add(piece)
            else:
                block.add_part(piece, chance.randrange(budget + 1), ["pond"])
        assert len(printable(str(block))) < max(budget, 1)
        filled += len(str(block)) > 0.8 * budget
    assert filled > 100


def test_no_context_passes_its_budget(wiki):
    chance = random.Random(7)
    wiki.memory.log("池塘里的锦鲤是我姐姐喂的。" * 40, speaker="小林")
    for _ in range(40):
        question = chance.choice(["pond", "谁喂锦鲤？", "tax in January", "yesterday", "?"])
        budget = chance.choice([chance.randrange(50), chance.randrange(900)])
        assert len(wiki.memory.context(question, budget=budget).context) <= budget


def test_an_empty_vault_gives_an_empty_block_and_a_negative_budget_is_refused(tmp_path):
    with Wiki(tmp_path) as wiki:
        wiki.index()
        assert wiki.memory.context("Anything?").context == ""
        with pytest.raises(WikimemError, match="budget"):
            wiki.memory.context("Anything?", budget=-1)


def test_the_command_prints_the_block_and_its_id_takes_feedback(wiki):
    args = "context", "Who feeds the koi?", "--budget", 200, "--vault", wiki.root
    found = json.loads(run(*args, "--json").stdout)
    assert run(*args).stdout == found["context"] + "\n"
    assert "My sister does." in found["context"]
    assert wiki.memory.feedback(found["id"], good=found["paths"][0])
