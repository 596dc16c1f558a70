"""Facts under kills, rival writers, lost caches, hand edits and odd folders."""

import json
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
from support import PATIENCE, start, write_vault

from wikimem import Wiki, WikimemError
from wikimem.errors import EncoderUnavailableError
from wikimem.memory.facts import fact_index

pytestmark = pytest.mark.slow

# Forks one writer for each point at which a file is renamed or deleted, and kills it there.
KILLER = """
import os, shutil, signal, sys
import wikimem.memory.facts.remember, wikimem.memory.facts.purge, wikimem.index.indexer
from wikimem import Wiki

def kill_at(point, real):
    def call(*args, **options):
        if os.path.exists(args[0]):
            steps.append(args)
        if len(steps) == point:
            os.kill(os.getpid(), signal.SIGKILL)
        return real(*args, **options)
    return call

for point in range(1, 100):
    vault, steps = shutil.copytree(sys.argv[1], f"{sys.argv[1]}-{point}"), []
    if not os.fork():
        with Wiki(vault) as wiki, wiki.memory.batch():
            wiki.memory.remember("Tomas keeps bees.")
            os.replace, os.unlink = kill_at(point, os.replace), kill_at(point, os.unlink)
            eval(f"wiki.memory.{sys.argv[2]}")
            os._exit(0)
    if not os.wait()[1]:
        break
"""


@pytest.fixture
def wiki(tmp_path):
    with Wiki(write_vault(tmp_path / "vault", {"Note.md": "Bees like clover."})) as opened:
        yield opened


def port(number):
    return f"The staging database runs on port {number}."


def states(wiki):
    return sorted((fact.text, fact.state) for fact in wiki.memory.memories(archived=True))


def killed_during(wiki, call):
    """Give a copy of the vault for each step of a call, as a kill at that step left it."""
    if sys.platform == "win32":
        pytest.skip("It forks.")
    wiki.close()
    subprocess.run([sys.executable, "-c", KILLER, wiki.root, call], check=True, timeout=PATIENCE)
    killed = list(wiki.root.parent.glob("vault-*"))
    assert len(killed) > 4
    return killed


def test_a_kill_at_any_step_of_an_update_loses_nothing(wiki):
    wiki.memory.remember(port(5433), date="2024-01-01")
    for vault in killed_during(wiki, f"remember({port(6000)!r}, date='2024-06-01')"):
        with Wiki(vault) as after:
            assert {port(5433), "Tomas keeps bees."} <= {text for text, _ in states(after)}
            after.memory.remember(port(6000), date="2024-06-01")
            assert states(after) == [
                (port(5433), "replaced"),
                (port(6000), "current"),
                ("Tomas keeps bees.", "current"),
            ]


def test_a_purge_that_is_killed_at_any_step_can_be_run_again(wiki):
    secret = wiki.memory.remember("The safe's password is quorzlapt.")
    wiki.memory.log("The safe's password is quorzlapt!", speaker="Ana")
    wiki.ask("What is quorzlapt?")
    for vault in killed_during(wiki, f"forget({secret.id!r}, purge=True)"):
        with Wiki(vault) as after:
            with suppress(WikimemError):  # The last copy is that of the purge which got to its end.
                after.memory.forget(secret.id, purge=True)
            assert states(after) == [("Tomas keeps bees.", "current")]
        files = (file for file in vault.rglob("*") if file.is_file())
        assert [file for file in files if b"quorzlapt" in file.read_bytes()] == []


def batch(numbers):
    facts = ({"text": f"Is {number} metres long.", "about": f"Pipe {number}"} for number in numbers)
    return "".join(f"{json.dumps(fact)}\n" for fact in facts)


def test_what_a_killed_batch_acknowledged_is_there(wiki):
    with start("remember", "--batch", "-", "--vault", wiki.root) as agent:
        agent.stdin.write(batch(range(200)))
        agent.stdin.close()
        acknowledged = {json.loads(agent.stdout.readline())["id"] for _ in range(10)}
        agent.kill()
    assert acknowledged <= {fact.id for fact in wiki.memory.memories()}
    assert wiki.memory.remember("Is 3 metres long.", about="Pipe 3").action == "skip"


def test_two_agents_at_once_lose_nothing_and_store_one_copy(wiki):
    agents = [start("remember", "--batch", "-", "--vault", wiki.root) for _ in range(2)]
    for agent, own in zip(agents, (range(100, 110), range(200, 210)), strict=True):
        agent.stdin.write(batch([*range(20), *own]))
        agent.stdin.flush()
    results = [agent.communicate(timeout=PATIENCE)[0].splitlines() for agent in agents]
    assert [agent.returncode for agent in agents] == [0, 0]
    stored = [fact.id for fact in wiki.memory.memories(archived=True)]
    assert len(stored) == 40
    assert {json.loads(line)["id"] for lines in results for line in lines} == set(stored)


def test_a_large_memory_still_sees_other_writers_and_hand_edits(wiki, monkeypatch):
    monkeypatch.setattr(fact_index, "_FEW_PAGES", -1)
    monkeypatch.setattr(fact_index, "_REST", 10**9)
    stored = wiki.memory.remember(port(5433))
    with Wiki(wiki.root) as other:
        other.memory.remember("Tomas keeps bees.")
    assert wiki.memory.remember("Tomas keeps bees.").action == "skip"
    page = wiki.root / stored.path
    page.write_text(page.read_text().replace("5433", "6000"))
    assert wiki.memory.remember(port(5433)).action == "update"
    assert (port(6000), "replaced") in states(wiki)


def test_deleting_the_cache_loses_nothing(wiki):
    old = wiki.memory.remember(port(5433))
    shutil.rmtree(wiki.root / ".wikimem/cache")
    assert wiki.memory.remember(port(5433)).action == "skip"
    shutil.rmtree(wiki.root / ".wikimem/cache")
    with Wiki(wiki.root) as cold:
        assert cold.memory.remember(port(6000)).replaces == (old.id,)


def test_a_hand_edit_survives_and_a_typed_bullet_is_a_fact(wiki):
    page = wiki.root / wiki.memory.remember("The staging database is slow.").path
    edited = page.read_text().replace("is slow", "is fast") + f"\nMy own words.\n\n* {port(5433)}\n"
    page.write_bytes(b"\xef\xbb\xbf" + edited.replace("\n", "\r\n").encode())
    assert wiki.memory.remember(port(5433)).action == "skip"
    assert wiki.memory.remember(port(6000)).action == "update"
    assert "My own words." in page.read_text()
    assert ("The staging database is fast.", "current") in states(wiki)


@pytest.mark.parametrize("about", ["../../x", "/etc/x", "..", "CON", "a\nb: [[c]]", "长" * 100])
def test_any_subject_makes_a_harmless_name(wiki, about):
    stored = wiki.memory.remember("Weighs 14 kg.", about=about)
    [file] = set(wiki.root.parent.rglob("*.md")) - {wiki.root / "Note.md"}
    assert (file.parent, file.name[-11:]) == (wiki.root / "memory/facts", " (facts).md")
    assert wiki.memory.remember("Weighs 14 kg.", about=about).id == stored.id


def test_a_users_page_at_our_path_is_left_alone(wiki):
    theirs = {"memory/facts/Tomas (facts).md": "- Tomas keeps bees.\n"}
    write_vault(wiki.root, theirs)
    stored = wiki.memory.remember("Tomas keeps bees.")
    assert (stored.action, stored.path) == ("new", "memory/facts/Tomas (facts) 2.md")
    wiki.memory.forget(stored.id, purge=True)
    assert {path: (wiki.root / path).read_text() for path in theirs} == theirs


def test_another_memory_folder_works_even_if_git_ignores_it(wiki):
    settings = {".wikimem/config.toml": 'memory_folder = "agent/mind"\n', ".gitignore": "agent/\n"}
    write_vault(wiki.root, settings)
    wiki.memory.remember(port(5433))
    with Wiki(wiki.root) as cold:
        stored = cold.memory.remember(port(6000))
        assert (stored.action, stored.path[:17]) == ("update", "agent/mind/facts/")
        assert cold.ask("staging port").results[0].path == stored.path


def test_an_encoder_that_fails_leaves_the_words_to_compare_by(wiki, monkeypatch):
    def fail(*_):
        raise EncoderUnavailableError("It is down.")

    stored = wiki.memory.remember(port(5433))
    monkeypatch.setattr(type(wiki._engine.encoder()), "encode", fail)
    assert wiki.memory.remember("Tomas keeps bees.").action == "new"
    assert wiki.memory.remember(port(5433)).id == stored.id
