"""The MCP server, started as a client starts it and driven by the SDK's own client."""

import json
import os
import shutil
import sys
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from support import EXAMPLES, failure, run_json, start, write_vault

from wikimem.server.host import MAX_BYTES

pytestmark = pytest.mark.slow

QUESTION = "Where was the designer of the Heron pump born?"
LONG = "".join(f"Line {number} of the long ledger. {'-' * 80}\n" for number in range(1, 601))


class Connection:
    def __init__(self, portal, client, vault):
        self.portal, self.client, self.vault, self.progress = portal, client, vault, []

    def result(self, tool, **arguments):
        async def note(progress, total, message):
            self.progress.append((progress, message))

        return self.portal.call(
            lambda: self.client.call_tool(tool, arguments, progress_callback=note)
        )

    def __call__(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def error(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error
        return result.content[0].text

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}


@contextmanager
def connected(vault, *options, mode="auto"):
    args = ["-m", "wikimem", "mcp", "--vault", str(vault), *options]
    server = StdioServerParameters(command=sys.executable, args=args, env=dict(os.environ))
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server, mode=mode)) as client,
    ):
        yield Connection(portal, client, vault)


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    """A server on a vault that was never indexed, after its first question."""
    vault = tmp_path_factory.mktemp("mcp") / "vault"
    shutil.copytree(EXAMPLES / "vault", vault, ignore=shutil.ignore_patterns(".wikimem"))
    others = {".env": "KEY=1", ".gitignore": "private.md", "private.md": "No.", "ledger.md": LONG}
    write_vault(vault, others | {"../outside.md": "No."})
    (vault / "way out.md").symlink_to(vault.parent / "outside.md")
    with connected(vault) as connection:
        connection("ask", question=QUESTION)
        yield connection


def test_a_vault_that_was_never_indexed_is_indexed_with_progress(call):
    figures = [figure for figure, _ in call.progress]
    assert figures
    assert figures == sorted(set(figures))
    assert call("status")["stale"] == 0


def test_ask_gives_what_the_command_gives(call):
    expected = run_json("ask", QUESTION, "-k", 3, "--path", "people", "--vault", call.vault)
    assert call("ask", question=QUESTION, k=3, path="people") == expected
    assert expected["results"][0]["path"] == "people/Mira Holt.md"


def test_every_tool_is_described_typed_and_hinted(call):
    tools = call.tools()
    assert all(tool.description and tool.output_schema for tool in tools.values())
    assert {name for name, tool in tools.items() if tool.annotations.read_only_hint} == {
        *("ask", "read", "links", "status", "memories", "profile", "context", "experience_recall"),
        *("search", "related", "open", "page_list"),
    }
    assert tools["forget"].annotations.destructive_hint


def test_a_note_saved_a_moment_ago_is_found_read_and_linked(call):
    write_vault(call.vault, {"新.md": "The zeppelin carries a [[Heron pump]]."})
    assert call("ask", question="zeppelin")["results"][0]["path"] == "新.md"
    assert call("read", path="新")["text"] == "The zeppelin carries a [[Heron pump]]."
    assert "新.md" in [link["path"] for link in call("links", path="Heron pump")["backlinks"]]


@pytest.mark.parametrize("path", ["../outside.md", ".env", "private.md", "way out.md", "{outside}"])
def test_read_gives_no_file_but_an_indexed_page(call, path):
    message = call.error("read", path=path.format(outside=call.vault.parent / "outside.md"))
    assert "No." not in message
    assert "KEY" not in message


def test_a_long_page_comes_in_parts_that_add_up(call):
    parts = [call("read", path="ledger.md")]
    while (last := parts[-1]["lines"][1]) < parts[-1]["total_lines"]:
        assert f'lines="{last + 1}:"' in parts[-1]["notices"][0]
        parts.append(call("read", path="ledger.md", lines=f"{last + 1}:"))
    assert len(parts) > 1
    assert "\n".join(part["text"] for part in parts).strip() == LONG.strip()


def test_a_huge_answer_is_cut_and_says_so(call):
    write_vault(call.vault, {f"bulk/{n}.md": f"Quartz {'grain ' * 150}{n}." for n in range(60)})
    result = call.result("ask", question="quartz", k=1000)
    assert len(result.content[0].text) <= MAX_BYTES
    assert "results fit" in result.structured_content["notices"][-1]
    shutil.rmtree(call.vault / "bulk")


def test_a_mistake_is_an_error_that_names_its_cause(call):
    assert "ambiguous" in call.error("ask", question="pump", since="01/02/2026")
    assert "Mira Holt" in call.error("read", path="Mira Hollt")
    assert "nothing" in call.error("forget", id="nothing")


def test_a_fact_lives_its_whole_life(call):
    old = call("remember", text="The depot is in Lisbon.", date="2025-01-01")
    new = call("remember", text="The depot is in Porto.")
    assert (new["action"], new["replaces"]) == ("update", [old["id"]])
    then = call("ask", question="Where is the depot?", as_of="2025-06-01")
    assert then["results"][0]["passages"][0]["id"] == old["id"]
    call("forget", id=new["id"])
    assert call("memories")["memories"] == []
    assert call("restore", id=new["id"])["state"] == "current"
    assert "Porto" in call("context", question="Where is the depot?", budget=500)["context"]


def test_conversations_feedback_and_experience_are_served(call):
    call("log", text="I love birdwatching on the marsh.", speaker="user")
    call("consolidate")
    assert "birdwatching" in json.dumps(call("profile"))
    asked = call("ask", question="Who keeps the workshop tidy?")
    call("feedback", ask_id=asked["id"], good=(chosen := asked["results"][-1]["path"]))
    assert call("ask", question=asked["question"])["results"][0]["path"] == chosen
    assert "reward" in call.error("feedback", episode="run 1")
    steps = [{"role": "fitter", "text": "Bleed the line."}]
    call("experience_add", task="Prime a dry pump", success=True, steps=steps)
    assert call("experience_recall", task="prime the pump")["episodes"][0]["steps"] == steps


def test_an_llm_answers_and_its_conclusion_is_kept(own_example, llm):
    llm.reply = lambda request: {"answer": "In Skerrow [1].", "citations": [1]}
    with connected(own_example) as call:
        assert call("ask", question=QUESTION, answer=True)["citations"] == ["people/Mira Holt.md"]
        kept = call("conclude", question=QUESTION)["remembered"]
        assert [fact["id"] for fact in call("memories")["memories"]] == [kept]


def test_the_handshake_comes_before_any_model_and_stdout_holds_only_the_protocol(own_example):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    env = {"PYTHONPROFILEIMPORTTIME": 1}
    with (own_example.parent / "log").open("w+") as log:
        server = start("mcp", "--read-only", "--vault", own_example, env=env, stderr=log)

        def send(method, **fields):
            print(json.dumps({"jsonrpc": "2.0", "method": method} | fields), file=server.stdin)
            server.stdin.flush()
            return json.loads(server.stdout.readline()) if "id" in fields else None

        assert send("initialize", id=1, params=hello)["result"]["serverInfo"]["name"] == "wikimem"
        assert "onnxruntime" not in (own_example.parent / "log").read_text()
        send("notifications/initialized")
        tools = send("tools/list", id=2)["result"]["tools"]
        assert all(tool["annotations"]["readOnlyHint"] for tool in tools)
        asked = {"name": "ask", "arguments": {"question": QUESTION}}
        assert send("tools/call", id=3, params=asked)["result"]["structuredContent"]["results"]
        assert server.communicate(timeout=60)[0] == ""
    assert server.returncode == 0


def test_the_server_never_guesses_its_vault(tmp_path):
    assert "--vault" in failure("mcp", cwd=tmp_path)


def test_an_unknown_argument_is_refused_and_nothing_is_written(call):
    assert "'user_id'" in call.error("remember", text="Oswin keeps goats.", user_id="oswin")
    assert "goats" not in str(call("memories"))


def test_a_call_names_its_scope_unless_the_server_is_held_to_one(tmp_path):
    with connected(tmp_path) as free:
        free("remember", text="I live in Oulu.", scope="a")
        free("remember", text="I live in Riga.", scope="b")
        assert free("memories")["memories"] == []
    with connected(tmp_path, "--scope", "a") as held:
        assert [fact["text"] for fact in held("memories")["memories"]] == ["I live in Oulu."]
        assert "held to one scope" in held.error("memories", scope="b")
        assert "Riga" not in str(held("ask", question="Where do I live?"))


def test_a_tool_set_writes_a_wiki_and_answers_in_short(own_example):
    with connected(own_example, "--tools", "wiki") as call:
        assert not {"remember", "feedback", "status"} & call.tools().keys()
        call("page_write", path="wiki/Oak.md", text="Oaks drop acorns.")
        made = call("page_write", path="wiki/Jay.md", text="A jay feeds on the [[Oak]].")
        assert call("page_move", path="Oak", new="wiki/Red oak")["mended"] == ["wiki/Jay.md"]
        stale = {"path": "Jay", "text": "Loud.", "version": made["version"]}
        assert "has changed" in call.error("page_append", **stale)
        short, full = (call("ask", question=QUESTION, **more) for more in ({}, {"compact": False}))
    assert len(str(short)) < len(str(full))
    assert [r["passages"][0] for r in short["results"]] == [
        r["passages"][0] for r in full["results"][: len(short["results"])]
    ]


def test_log_takes_many_turns_all_or_none(tmp_path):
    with connected(tmp_path) as call:
        turns = [{"text": "Hello.", "speaker": "user"}, {"text": "Hi.", "speaker": "assistant"}]
        assert "empty" in call.error("log", turns=[*turns, {"text": " ", "speaker": "user"}])
        logged = call("log", turns=turns, date="2026-03-01")
    page = (tmp_path / logged["path"]).read_text(encoding="utf-8")
    assert [line[-9:] for line in page.splitlines() if line.startswith("- ")] == logged["ids"]
