"""Users and projects share a vault, and never see or change each other's memories."""

import json

import pytest
from support import run

from wikimem import Wiki, WikimemError

PRIVATE = ("Turku", "zeppelin", "marzipan")


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    """A note, a shared fact, and one scope with every kind of memory."""
    folder = tmp_path_factory.mktemp("scopes")
    (folder / "Harbour.md").write_text("The harbour has a crane. See [[Quillfeather (facts)]].\n")
    with Wiki(folder) as wiki:
        shared = wiki.memory.remember("The office is in Bergen.")
        own = wiki.within("ann").memory
        private = own.remember("I live in Turku, by the Harbour.", pin=True)
        own.remember("Quillfeather owns a zeppelin.")
        own.log("I love marzipan.", speaker="user")
        own.consolidate()
        steps = [{"role": "pilot", "text": "Moored the zeppelin."}]
        own.add_experience(
            "Land at the harbour", success=True, steps=steps, insights=["Fly by Turku."]
        )
        wiki.within("ann").ask("Who owns a zeppelin?")
        own.feedback(question="Where do I live?", good=[private.path, private.id])
        yield wiki, shared, private


def all_that_is_shown(wiki):
    questions = (
        "Where do I live?",
        "harbour crane",
        "Who owns an airship?",
        "zepelin",
        "zeppel",
        "and since when?",
    )
    for question in questions:
        for method in ("wfm", "hybrid", "bm25", "dense", "ppr"):
            yield wiki.ask(question, k=50, method=method, archived=True)
        yield wiki.memory.context(question)
    yield from (wiki.memory.memories(archived=True), wiki.memory.profile(), wiki.memory.context())
    yield from (
        wiki.graph(),
        wiki.links("Harbour"),
        wiki.export("html", ask="harbour"),
        wiki.doctor(),
    )
    yield wiki.memory.recall_experience("Land at the harbour")


@pytest.mark.parametrize("scope", [None, "bob", "Ann", "ann "])
def test_no_way_in_shows_another_scopes_memory(vault, scope):
    shown = str(list(all_that_is_shown(vault[0].within(scope))))
    assert "Bergen" in shown
    assert [word for word in (*PRIVATE, "scopes/") if word in shown] == []


def test_a_scope_sees_its_own_the_shared_and_the_notes(vault):
    shown = str(list(all_that_is_shown(vault[0].within("ann"))))
    assert [word for word in (*PRIVATE, "Bergen", "crane") if word not in shown] == []
    scopes = {fact.text: fact.scope for fact in vault[0].within("ann").memory.memories()}
    assert (scopes["The office is in Bergen."], scopes["I love marzipan."]) == (None, "ann")


@pytest.mark.parametrize("scope", [None, "bob"])
def test_a_path_or_an_id_of_another_scope_is_refused(vault, scope):
    wiki, private = vault[0].within(scope), vault[2]
    for attempt in (
        lambda: wiki.read(private.path),
        lambda: wiki.links(private.path),
        lambda: wiki.memory.forget(private.id),
        lambda: wiki.memory.forget(private.id, purge=True),
        lambda: wiki.memory.restore(private.id),
        lambda: wiki.memory.remember("I live in Oulu.", replaces=private.id),
        lambda: wiki.memory.feedback(question="home", good=private.id),
    ):
        with pytest.raises(WikimemError, match=r"No (indexed page|memory)"):
            attempt()


def test_a_scope_changes_only_its_own(vault):
    wiki, shared, _ = vault
    before = {page: page.read_bytes() for page in wiki.root.rglob("*.md")}
    own = wiki.within("cy").memory
    assert own.remember("The office is in Bergen.").action == "skip"
    assert [r.id for r in own.remember("The office moved to Oslo.").rivals] == [shared.id]
    assert own.remember("I live in Oulu.").action == "new"
    own.consolidate(now="2040-01-01")
    with pytest.raises(WikimemError, match="scope's own"):
        own.forget(shared.id)
    assert {page: page.read_bytes() for page in before} == before


def test_the_option_the_variable_and_a_batch_line_name_the_scope(tmp_path):
    lines = [
        {"text": "I live in Oulu."},
        {"text": "I live in Riga.", "scope": "../b"},
        {"text": "x", "scope": ""},
    ]
    (batch := tmp_path / "facts.jsonl").write_text("\n".join(map(json.dumps, lines)))
    run("remember", "--batch", batch, "--scope", "a", "--vault", tmp_path, code=1)

    def listed(*args, **env):
        printed = run("memories", "--json", "--vault", tmp_path, *args, env=env).stdout
        return [json.loads(line)["text"] for line in printed.splitlines()]

    assert listed() == []
    assert listed(WIKIMEM_SCOPE="a") == ["I live in Oulu."]
    assert listed("--scope", "../b") == ["I live in Riga."]
