"""A scripted OpenAI-compatible server on loopback. Its fixture is `llm`.

def test_something(llm):
    llm.say({"answer": 42}, "no JSON", Status(429), HANG)  # One for each request, in order.
    llm.reply = lambda request: {"echo": request.data}  # Used once those have run out.
    ...
    assert llm.requests[0].data == {...}
"""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

KEY = "sk-secret-0123456789"
HANG = object()
"""Sends nothing until the test ends. Set WIKIMEM_LLM_TIMEOUT with it."""
TRICKLE = object()
"""Sends blank lines until the test ends."""


@dataclass(frozen=True)
class Status:
    """A raw HTTP reply. The body is bytes, or what JSON can hold."""

    code: int
    body: object = field(default_factory=lambda: {"error": {"message": "scripted failure"}})
    headers: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    body: dict
    authorization: str
    headers: dict

    @property
    def instruction(self):
        return self.body["messages"][0]["content"]

    @property
    def data(self):
        return json.loads(self.body["messages"][-1]["content"])


class Script:
    """A reply is the model's text, an object that it writes as JSON, a Status, HANG or TRICKLE."""

    def __init__(self):
        self.requests = []
        self.reply = lambda request: Status(404, {"error": {"message": "the script has run out"}})
        self.ended = threading.Event()
        self._queued = deque()

    def say(self, *replies):
        self._queued.extend(replies)

    def reply_to(self, request):
        self.requests.append(request)
        with suppress(IndexError):
            return self._queued.popleft()
        return self.reply(request)


def completion(content, finish_reason="stop"):
    choice = {
        "index": 0,
        "finish_reason": finish_reason,
        "message": {"role": "assistant", "content": content},
    }
    return Status(200, {"object": "chat.completion", "choices": [choice]})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        script = self.server.script
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = script.reply_to(Request(body, self.headers["Authorization"], dict(self.headers)))
        with suppress(ConnectionError):
            if reply is HANG:
                script.ended.wait()
            elif reply is TRICKLE:
                self.send(Status(200, b""))
                while not script.ended.wait(0.02):
                    self.wfile.write(b"\n")
            elif isinstance(reply, Status):
                self.send(reply)
            else:
                self.send(completion(reply if isinstance(reply, str) else json.dumps(reply)))

    def send(self, reply):
        self.send_response(reply.code)
        for name, value in ({"Content-Type": "application/json"} | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        body = reply.body
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def llm(monkeypatch):
    """The script of a server that WIKIMEM_LLM_* name, here and in commands that a test starts."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        http.script = Script()
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("WIKIMEM_LLM_URL", f"http://127.0.0.1:{http.server_port}/v1")
        monkeypatch.setenv("WIKIMEM_LLM_MODEL", "scripted")
        monkeypatch.setenv("WIKIMEM_LLM_KEY", KEY)
        yield http.script
        http.script.ended.set()
        http.shutdown()
