"""`index --extract`: what is asked, what is kept, and what it does to the graph."""

import json
import shutil

import pytest
from llm_server import HANG, KEY, Status
from support import run, run_json, start, write_vault

from wikimem import Wiki, WikimemError
from wikimem.llm.extract_triples import erase_stale_triples

pytestmark = pytest.mark.slow

# Only a name in lower case joins the first two, and only an LLM can tell that it is a name.
NOTES = {
    "Kestrel.md": "The Kestrel kiln is lined with ganister brick.",
    "Quarry.md": "Oswin Tarn, a retired violinist from Leeds, sells ganister brick.",
    "窑.md": "这座窑用耐火黏土砌成。",
    "Empty.md": "",
} | {f"Oven {n}.md": f"Who supplies oven number {n}? A baker does, with logs." for n in range(8)}
PASSAGES = len(NOTES) - 1
TRIPLES = {
    "Kestrel": [["Kestrel", "lined with", "ganister brick"]],
    "Quarry": [["Oswin Tarn", "sells", "ganister brick"]],
    "窑": [["这座窑", "材料", "耐火黏土"]],
}
QUESTION = "Who supplies the lining of the Kestrel kiln?"


def knowing(request):
    return {"triples": TRIPLES.get(request.data["title"], [])}


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    with Wiki(write_vault(tmp_path_factory.mktemp("kilns"), NOTES)) as wiki:
        wiki.index(encoder="all-MiniLM-L6-v2")
        return wiki.root


@pytest.fixture
def wiki(indexed, tmp_path, llm):
    llm.reply = knowing
    with Wiki(shutil.copytree(indexed, tmp_path / "vault")) as opened:
        opened.index()
        yield opened


def stored(wiki):
    lines = (wiki.root / ".wikimem/triples.jsonl").read_text(encoding="utf-8").splitlines()
    return sorted(triple for line in lines for triple in json.loads(line)["triples"])


def answers(wiki):
    return [wiki.ask(QUESTION, k=12, method=method).results for method in ("wfm", "ppr")]


def quarry(results):
    return next((result for result in results if result.path == "Quarry.md"), None)


def test_triples_lift_a_page_and_name_the_step_to_it(wiki):
    before = answers(wiki)
    wiki.extract()
    after = answers(wiki)
    for old, new in zip(before, after, strict=True):
        assert quarry(new).score > (quarry(old).score if quarry(old) else 0)
    first, step = quarry(after[0]).route
    assert first.path == "Kestrel.md"
    assert (step.via, step.entity, step.relation) == ("mention", "ganister brick", "lined with")


def test_nothing_is_paid_for_twice(wiki, llm):
    report = wiki.extract()
    assert (report.extracted, report.triples, len(llm.requests)) == (PASSAGES, 3, PASSAGES)
    (wiki.root / "sub").mkdir()
    (wiki.root / "Quarry.md").rename(wiki.root / "sub/Quarry.md")
    write_vault(wiki.root, {"Oven 1.md": "Closed."})
    assert wiki.extract().cached == PASSAGES - 1
    assert [request.data["text"] for request in llm.requests[PASSAGES:]] == ["Closed."]


def test_an_updated_index_answers_as_a_fresh_one_with_no_call(wiki, llm):
    without = answers(wiki)
    wiki.extract()
    (wiki.root / "Quarry.md").unlink()
    wiki.index()
    write_vault(wiki.root, NOTES)
    updated = answers(wiki)
    wiki.close()
    shutil.rmtree(wiki.root / ".wikimem/cache")
    wiki.index()
    assert answers(wiki) == updated != without
    assert len(llm.requests) == PASSAGES
    (wiki.root / ".wikimem/triples.jsonl").unlink()
    wiki.index()
    assert answers(wiki) == without


def test_only_what_the_passage_bears_out_is_kept(wiki, llm):
    proposed = [
        {"subject": "kestrel", "predicate": "lined\twith\n", "object": "Ganister Brick"},
        {"head": "Kestrel", "relation": "is a", "tail": "kiln"},
        ["Kestrel", "owned by", "Oswin Tarn"],
        ["Kestrel", "holds", "rick"],
        ["Kestrel", "is", "the Kestrel"],
        ["Kestrel", "built in", 1984],
        ["Kestrel", "", "kiln"],
        ["Kestrel", "kiln"],
        None,
    ]
    llm.reply = lambda request: {"triples": proposed}
    wiki.extract()
    assert stored(wiki) == [
        ["Kestrel", "is a", "kiln"],
        ["kestrel", "lined with", "Ganister Brick"],
    ]


@pytest.mark.parametrize(
    "fault",
    ["No.", {"triples": ["lined"]}, {"triples": [["subject", "relation", "object"]]}, Status(400)],
)
def test_a_failed_passage_is_asked_again_by_the_next_run(wiki, llm, fault):
    llm.reply = lambda request: fault if request.data["title"] == "Kestrel" else knowing(request)
    report = wiki.extract()
    assert (report.extracted, report.failed) == (PASSAGES - 1, 1)
    llm.reply = knowing
    assert (wiki.extract().extracted, len(stored(wiki))) == (1, 3)


@pytest.mark.parametrize(("fault", "calls"), [("No.", 30), (Status(401), 1)])
def test_a_model_that_always_fails_is_given_up(wiki, llm, fault, calls):
    llm.reply = lambda request: fault
    with pytest.raises(WikimemError, match="WIKIMEM_LLM_"):
        wiki.extract()
    assert len(llm.requests) == calls


def test_a_killed_run_resumes_and_a_second_one_is_refused_meanwhile(wiki, llm):
    def five_then_silence(request):
        if len(llm.requests) <= 5:
            return knowing(request)
        try:
            with pytest.raises(WikimemError, match="is running"):
                wiki.extract()
            refused.append(True)
        finally:
            process.kill()
        return HANG

    llm.reply, refused = five_then_silence, []
    with start("index", wiki.root, "--extract") as process:
        assert f"{PASSAGES} calls to scripted" in process.communicate()[1]
    assert refused
    with (wiki.root / ".wikimem/triples.jsonl").open("ab") as file:
        file.write('{"version": 1, "triples": [["窑'.encode()[:-1])
    llm.reply = knowing
    report = run_json("index", wiki.root, "--extract")["extraction"]
    assert (report["cached"], report["extracted"]) == (5, PASSAGES - 5)
    assert wiki.extract().cached == PASSAGES
    assert not any(KEY.encode() in f.read_bytes() for f in wiki.root.rglob("*") if f.is_file())


def test_with_no_endpoint_the_notes_are_still_indexed(wiki):
    write_vault(wiki.root, {"New.md": "A new note."})
    done = run("index", wiki.root, "--extract", code=1, env={"WIKIMEM_LLM_URL": None})
    assert "Set WIKIMEM_LLM_URL" in done.stderr
    assert wiki.status().stale == 0


def test_a_newer_file_is_refused(wiki, llm):
    write_vault(wiki.root, {".wikimem/triples.jsonl": '{"version": 2}\n'})
    with pytest.raises(WikimemError, match="newer wikimem"):
        wiki.extract()
    assert llm.requests == []


def test_nothing_is_written_through_a_link(wiki, tmp_path):
    (wiki.root / ".wikimem/triples.jsonl").symlink_to(tmp_path / "outside")
    with pytest.raises(WikimemError, match="symbolic link"):
        wiki.extract()
    assert not (tmp_path / "outside").exists()


def test_the_archive_is_not_sent_and_an_erased_fact_loses_its_triples(wiki, llm):
    facts = "---\nwikimem: facts\n---\n- Ada keeps bees. ^aaaa1111\n"
    archive = "---\nwikimem: facts\narchive: true\n---\n- Ada keeps wasps. ^cccc3333\n"
    secret = "- Ada keeps hornets. ^bbbb2222\n"
    write_vault(wiki.root, {"memory/Ada.md": facts + secret, "memory/archive/Ada.md": archive})
    insects = [["Ada", "keeps", name] for name in ("bees", "hornets", "wasps")]
    llm.reply = lambda request: {"triples": insects + knowing(request)["triples"]}
    wiki.extract()
    assert "wasps" not in str(llm.requests)
    assert stored(wiki)[:2] == insects[:2]
    write_vault(wiki.root, {"memory/Ada.md": facts, "Kestrel.md": "Pulled down."})
    wiki.index()
    erase_stale_triples(wiki._engine)
    assert [triple[2] for triple in stored(wiki)] == ["bees", *["ganister brick"] * 2, "耐火黏土"]
