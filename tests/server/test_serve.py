"""`serve`: the JSON API, MCP over HTTP, who gets in, and the command line beside it."""

import asyncio
import json
import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
from filelock import FileLock
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from served import serving
from support import failure, run, run_json, write_vault

from wikimem.server.client import address_files, token_file
from wikimem.store.layout import Layout

pytestmark = pytest.mark.slow

QUESTION = "Where was the designer of the Heron pump born?"
IMPORTS = {"PYTHONPROFILEIMPORTTIME": 1}


@pytest.fixture(scope="module")
def server(example, tmp_path_factory):
    vault = shutil.copytree(example, tmp_path_factory.mktemp("served") / "vault")
    with serving(write_vault(vault, {".env": "KEY=1"})) as served:
        yield served


def test_the_api_and_mcp_give_what_the_command_gives(server):
    async def over_mcp():
        headers = {"Authorization": f"Bearer {server.token}"}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(streamable_http_client(f"{server.url}/mcp", http_client=http)) as client,
        ):
            return (await client.call_tool("ask", {"question": QUESTION})).structured_content

    found = server("ask", question=QUESTION)
    assert found == asyncio.run(over_mcp()) == run_json("ask", QUESTION, "--vault", server.vault)


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("/", None, {"Authorization": None}, 200),
        ("/api/ask", {}, {"Authorization": None}, 401),
        ("/mcp", {}, {"Authorization": "Bearer é"}, 401),
        ("/view/scene", {}, {"Authorization": "Proof a b"}, 401),
        ("/cli/hello", {}, {"Authorization": "Proof a b"}, 401),
        ("/", None, {"Host": "evil.example"}, 403),
        ("/mcp", {}, {"Origin": "http://evil.example"}, 403),
        ("/api/status", {}, {"Origin": "http://127.0.0.1:1"}, 403),
        ("/api/ask", "", {"Content_Length": "999999999"}, 413),
        ("/api/ask", "[", {}, 400),
        ("/api/ask", {"question": 3}, {}, 400),
        ("/api/none", {}, {}, 400),
        ("/api/read", {"path": ".env"}, {}, 400),
        ("/view/page", {"path": "../../etc/passwd"}, {}, 400),
        ("/static/web/../../config.py", None, {}, 404),
    ],
)
def test_a_request_that_may_not_pass_is_refused(server, path, body, headers, status):
    assert server.request(path, body, **headers)[0] == status


def test_questions_run_side_by_side_while_a_writer_waits(server):
    expected = server("ask", question=QUESTION, verbatim=True)
    with ThreadPoolExecutor(9) as pool, FileLock(Layout(server.vault).memory_lock):
        writer = pool.submit(server, "consolidate")
        asked = [pool.submit(server, "ask", question=QUESTION, verbatim=True) for _ in range(40)]
        assert [each.result() for each in asked] == [expected] * 40
        assert not writer.done()
    assert writer.result()["actions"] == []


def test_it_follows_changed_notes_and_outlives_its_index(server):
    write_vault(server.vault, {"New.md": "The zeppelin is moored."})
    assert server("ask", question="zeppelin")["results"][0]["path"] == "New.md"
    assert server("status")["stale"] == 0
    shutil.rmtree(server.vault / ".wikimem")
    assert server("ask", question="zeppelin")["results"][0]["path"] == "New.md"


def test_the_command_line_uses_it_with_the_same_output_and_falls_back(own_example):
    vault = "--vault", own_example
    run("log", "My locker is number 41.", "--speaker", "ana", "--scope", "ana", *vault)
    commands = [
        ("ask", QUESTION, "--verbatim", *vault),
        ("ask", "locker number", "--verbatim", "--json", "--scope", "ana", *vault),
        ("search", "locker OR pump", "-k", 2, *vault),
        ("related", "Heron pump", "--json", *vault),
    ]
    alone = [run(*command).stdout for command in commands]
    with serving(own_example) as served:
        beside = [run(*command, env=IMPORTS) for command in commands]
        assert [each.stdout for each in beside] == alone
        assert not any("numpy" in each.stderr for each in beside)
        assert "not a date" in failure("ask", "pump", "--since", "never", *vault)
        assert os.name == "nt" or not token_file(own_example).stat().st_mode & 0o077
        served.process.kill()
    assert address_files(own_example)
    assert (run(*commands[0]).stdout, address_files(own_example)) == (alone[0], [])


def test_a_stranger_on_a_dead_servers_port_learns_nothing(own_example):
    with serving(own_example) as served:
        served.process.kill()
    port = int(served.url.rpartition(":")[2])
    with socket.create_server(("127.0.0.1", port)) as listener, ThreadPoolExecutor() as pool:

        def overhear():
            listener.settimeout(60)
            with listener.accept()[0] as connection:
                heard = connection.recv(9999).decode()
                connection.sendall(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps({"proof": ""}).encode())
            return heard

        heard = pool.submit(overhear)
        assert run_json("ask", QUESTION, "--vault", own_example)["found"]
        assert served.token not in heard.result()
        assert "Heron" not in heard.result()
        assert "in use" in failure("serve", "--vault", own_example, "--port", port)
