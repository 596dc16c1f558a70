"""A page that holds the question's identifier, address, error or quotation comes first."""

import pytest
from support import write_vault

from wikimem import Wiki

FILES = {
    "garden.md": "The tomatoes need staking in June, and the beans want water twice a week.",
    "threads.md": "# Threads\n\nA thread can wait on a condition. See [[condition variables]].",
    "condition variables.md": "A pthread waits on a cond until it is told to stop waiting.",
    "bug.md": "# Tuesday's crash\n\nThe logger hung.\n\n## Cause\n\nA late `pthread_cond_wait`.",
    "u1.md": "Ordered the part from https://www.brindlewick.example/valves/relief last week.",
    "u2.md": "Ordered the part from <https://www.ostrava-tools.example/gaskets> last week.",
    "u3.md": "Ordered the part from [this shop](https://kelmscott.example/hoses) last week.",
    "u4.md": "Ordered the relief valves and hoses from Brindlewick and Kelmscott last week.",
    "u5.md": "The long hoses are at https://kelmscott.example/hoses/long now.",
    "book.md": "---\nisbn: 978-0-14-118776-1\nurl: https://shelf.example/b/77\n---\nA bleak novel.",
    "r1.md": "Release 1.3.2 fixed a crash in the importer.",
    "r2.md": "Release 2.3.10 fixed a crash in the importer.",
    "r3.md": "Release v2.3.1 fixed a crash in the importer.",
    "r4.md": "Release v2.1.3 fixed a crash in the importer.",
    "deploy.md": "Friday.\n\n```\nfatal: refusing to merge unrelated histories in this tree\n```",
    "merging.md": "# Merging histories\n\nGit is refusing a merge if the histories are unrelated.",
    "poem.md": "She wrote that the water wants the beans, which made us laugh.",
    "dose.md": "The trial gave 0.9-1.5 mg, and was signed off on 2021-06-22.",
    "doses.md": "I mention 0.9 mg or 1.5 mg here, in 2021, on 22 of 06 days.",
    "Valves stick in hard water.md": "Lime builds up on the seat.",
    "upkeep.md": "Remember that [[Valves stick in hard water]], so free the valves each spring.",
    "shed.md": "§ Rules for the shed.",
    "诗.md": "他说山上的星星比城里多。",
    "星星.md": "城里的星星少，山上的多。星星在山上比城里亮。",
    "mail.md": "Write to [the office](mailto:kit.ames@harbour.example) about moorings.",
}


@pytest.fixture(scope="module")
def wiki(tmp_path_factory):
    with Wiki(write_vault(tmp_path_factory.mktemp("exact"), FILES)) as wiki:
        wiki.index(encoder="all-MiniLM-L6-v2")
        yield wiki


@pytest.mark.parametrize(
    ("question", "path", "shown"),
    [
        ("pthread_cond_wait", "bug.md", "pthread_cond_wait"),
        ("Why does a thread block in pthread_cond_wait()?", "bug.md", "pthread_cond_wait"),
        ("https://www.brindlewick.example/valves/relief", "u1.md", "brindlewick.example/valves"),
        ("ostrava-tools.example/gaskets", "u2.md", "ostrava-tools.example/gaskets"),
        ("https://kelmscott.example/hoses", "u3.md", "https://kelmscott.example/hoses"),
        ("What is at https://shelf.example/b/77?", "book.md", "https://shelf.example/b/77"),
        ("9780141187761", "book.md", "978-0-14-118776-1"),
        ("kit.ames@harbour.example", "mail.md", "kit.ames@harbour.example"),
        ("What did 2.3.1 fix?", "r3.md", "v2.3.1"),
        ("What did v1.3.2 fix?", "r1.md", "1.3.2"),
        ("I get fatal: refusing to merge unrelated histories in git", "deploy.md", "fatal: ref"),
        ('Who said "water wants the beans"?', "poem.md", "water wants the beans"),
        ("“星星比城里”是谁说的", "诗.md", "星星比城里"),
        ("Where do I mention 0.9-1.5?", "dose.md", "0.9-1.5"),
        ("Where do I mention 2021-06-22?", "dose.md", "2021-06-22"),
        ("valves stick in hard water", "Valves stick in hard water.md", "Lime"),
        ("§", "shed.md", "§"),
    ],
)
def test_the_holder_is_first_and_its_passage_shows_the_text(wiki, question, path, shown):
    answer = wiki.ask(question, verbatim=True)
    best = answer.results[0]
    assert (best.path, answer.found) == (path, True)
    assert shown in best.passages[0].plain
    assert [step.via for step in best.route] == ["match"]


@pytest.mark.parametrize(
    "question", ["ISBN 978-0-14-118776-2", "bo.ames@harbour.example", "https://shelf.example/b/78"]
)
def test_an_identifier_that_no_page_holds_is_not_answered_by_a_like_one(wiki, question):
    assert not wiki.ask(question, verbatim=True).found


def test_a_quotation_is_no_follow_up(wiki):
    wiki.ask("When do the tomatoes need staking?", episode="quoting")
    answer = wiki.ask('"until it is told to"', episode="quoting")
    assert (answer.rewritten, answer.results[0].path) == (None, "condition variables.md")


def test_an_identifier_of_common_words_is_found_among_their_passages(tmp_path):
    files = {f"{n}.md": f"System prompts, draft {n}." for n in range(300)}
    files["link.md"] = "Seen [here](https://code.example/System_Prompts/a.py), long ago."
    with Wiki(write_vault(tmp_path, files)) as wiki:
        wiki.index()
        assert wiki.ask("system_prompts").results[0].path == "link.md"


def test_quotes_are_no_operator(wiki):
    assert wiki.ask('"staking the tomatoes" -beans').results[0].path == "garden.md"


def test_a_filter_leaves_the_holder_out(wiki):
    answer = wiki.ask("pthread_cond_wait", path="!bug.md")
    assert "bug.md" not in [result.path for result in answer.results]


def test_a_changed_address_is_found_by_the_next_question(tmp_path):
    files = {"a.md": "---\nurl: https://old.example/x\n---\nA shop.", "b.md": "A new example."}
    with Wiki(write_vault(tmp_path, files)) as wiki:
        wiki.index()
        write_vault(tmp_path, {"a.md": files["a.md"].replace("old.", "new-shop.")})
        [best] = wiki.ask("https://new-shop.example/x", k=1).results
    assert (best.path, best.passages[0].lines) == ("a.md", (2, 2))
