"""The server's JSON routes: the tools under /api, and those of the command line and the web page.

Only /api is a contract. The others change with the code that calls them.
"""

import json
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass
from importlib.resources import files
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult
from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from wikimem import search
from wikimem.errors import WikimemError
from wikimem.explore.export import scene
from wikimem.explore.html_page import as_html
from wikimem.results import Answer, Result, is_properties
from wikimem.retrieve.hop_labels import HopLabel
from wikimem.server.client import Finding, circumstances, proof
from wikimem.server.guard import MAX_BODY
from wikimem.server.host import Host
from wikimem.server.mcp_server import Offer, ToolServer
from wikimem.text.words import STOP_WORDS, words
from wikimem.wiki import Wiki

_Body = dict[str, Any]
_Handler = Callable[[Request, _Body], Awaitable[object]]
_SHOWN = 8
"""The results, and the related pages, that the web page lists."""
_EXCERPT = 400


class _TooLargeError(WikimemError):
    pass


@dataclass(frozen=True, slots=True)
class JsonApi:
    """The handlers, bound to a vault."""

    host: Host
    tools: ToolServer
    offer: Offer
    token: str

    def all(self) -> list[BaseRoute]:
        """List every route."""
        shipped = Path(str(files("wikimem"))) / "shipped"
        handlers: dict[str, _Handler]
        views: dict[str, Callable[..., _Body]]
        handlers = {"/api/{tool}": self._tool, "/cli/hello": self._hello, "/cli/find": self._find}
        views = {"scene": self._scene, "find": _found, "page": _page, "facts": _facts}
        handlers |= {f"/view/{name}": self._view(view) for name, view in views.items()}
        return [
            Route("/", lambda _: FileResponse(shipped / "web/index.html")),
            Mount("/static/picture", StaticFiles(directory=shipped / "picture")),
            Mount("/static/web", StaticFiles(directory=shipped / "web")),
            *(Route(path, _json(handler), methods=["POST"]) for path, handler in handlers.items()),
        ]

    async def _tool(self, request: Request, body: _Body) -> object:
        try:
            result = await self.tools.call_tool(request.path_params["tool"], body)
        except ToolError as error:
            cause = error.__cause__
            if isinstance(cause, ValidationError):
                faults = (f"{each['loc'][0]}: {each['msg']}." for each in cause.errors())
                raise WikimemError(" ".join(faults)) from error
            raise WikimemError(str(cause if isinstance(cause, ToolError) else error)) from error
        return result.structured_content if isinstance(result, CallToolResult) else {}

    async def _hello(self, request: Request, _: _Body) -> object:
        nonce = request.headers["authorization"].split()[1]
        return {"proof": proof(self.token, "server", nonce, circumstances(self.host.wiki.root))}

    async def _find(self, _: Request, body: _Body) -> object:
        if body["method"] not in get_args(Finding) or self.offer.scope not in (None, body["scope"]):
            raise WikimemError("This server does not answer that.")

        def find(wiki: Wiki) -> Answer:
            method = getattr(wiki.within(body["scope"]), body["method"])
            found: Answer = method(body["text"], **body["options"])
            return found

        done = await self.host.call(None, find, writes=False)
        return {"answer": asdict(done.result), "notices": done.notices}

    def _view(self, view: Callable[..., _Body]) -> _Handler:
        async def handler(_: Request, body: _Body) -> object:
            def run(wiki: Wiki) -> _Body:
                return view(wiki.within(self.offer.scope), **body)

            done = await self.host.call(None, run, writes=False)
            return done.result | {"notices": [text for _, text in done.notices]}

        return handler

    def _scene(self, wiki: Wiki) -> _Body:
        graph = wiki.graph()
        return scene(wiki.root.name, graph, None) | {
            "tools": self.tools.names(),
            "scope": self.offer.scope,
        }


def _json(handler: _Handler) -> Callable[[Request], Awaitable[Response]]:
    """Give an endpoint that takes a JSON object and returns one, or `{"error"}`."""

    async def endpoint(request: Request) -> Response:
        try:
            status, reply = 200, await handler(request, await _body(request))
        except WikimemError as error:
            status, reply = 413 if isinstance(error, _TooLargeError) else 400, {"error": str(error)}
        except (TypeError, KeyError, AttributeError) as error:
            status, reply = 400, {"error": f"The request's fields are wrong: {error}"}
        return Response(json.dumps(reply), status, media_type="application/json")

    return endpoint


async def _body(request: Request) -> _Body:
    data = bytearray()
    async for chunk in request.stream():  # A body that is sent in chunks names no length.
        if len(data := data + chunk) > MAX_BODY:
            raise _TooLargeError(f"The body is over the limit of {MAX_BODY:,} bytes.")
    try:
        body = json.loads(data or b"{}")
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise WikimemError('Send a JSON object, such as {"question": "…"}.')
    return body


def _found(wiki: Wiki, question: str) -> _Body:
    """Half-typed words are no questions, so they are not recorded, and recall nothing."""
    query = search.Query(question, _SHOWN, rewrite="spelling")
    answer = search.search(wiki._engine, query, refresh=True)
    cards = [_card(result) for result in answer.results]
    telling = [word for word in words(answer.rewritten or question) if word not in STOP_WORDS]
    return {
        "found": answer.found,
        "rewritten": answer.rewritten,
        "words": telling,
        "results": cards,
    }


def _card(result: Result) -> _Body:
    best = min(result.passages, key=is_properties)
    return {
        "path": result.path,
        "title": result.title,
        "score": result.score,
        "linked": result.linked,
        "heading": best.heading,
        "line": best.lines[0],
        "text": best.plain[:_EXCERPT],
        "id": best.id,
        "route": [{"path": step.path, "title": step.title} for step in result.route],
        "hops": [asdict(HopLabel.between(*pair)) for pair in pairwise(result.route)],
    }


def _page(wiki: Wiki, path: str) -> _Body:
    page = wiki.read(path)
    links, near = wiki.links(page.path), wiki.related(page.path, k=_SHOWN)
    return {
        "path": page.path,
        "title": page.title,
        "html": wiki._engine.read(lambda index: as_html(index, page), refresh=False),
        "obsidian": wiki.open(page.path, app="obsidian", start=False).url,
        "backlinks": [asdict(link) for link in links.backlinks],
        "related": [_card(result) for result in near.results],
    }


def _facts(wiki: Wiki) -> _Body:
    facts, scope = wiki.memory.memories(archived=True), wiki._engine.scope
    return {"facts": [asdict(fact) | {"own": bool(fact.scope) == bool(scope)} for fact in facts]}
