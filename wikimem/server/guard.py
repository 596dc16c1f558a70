"""Keeps everybody else out of the HTTP server: other users, other sites, and oversized bodies."""

import ipaddress
from collections.abc import Collection
from dataclasses import dataclass
from hmac import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wikimem.server.client import proof

MAX_BODY = 1_000_000
"""Bytes. Room for a page of 300,000 Chinese characters."""

_LIBRARY_STYLES = (
    "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=' "
    "'sha256-jtRRMYY2VbEXuBKbHvqM1/fPT8vazFrEooXdvwUK4y8=' "
    "'sha256-9xjtvxMT1ApHlgn9ohbh2FNfvK5Tqtzy94BjfXBeMSY='"
)
"""The style elements that force-graph adds: empty, and then with each of its two sheets."""
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    f"style-src 'self' {_LIBRARY_STYLES}; img-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True, slots=True)
class Guard:
    """ASGI middleware that answers a request itself unless it may pass."""

    app: ASGIApp
    token: str
    names: Collection[str]
    """Those by which the server may be called. Any other could be a stranger's, aimed here."""
    is_public: bool
    """Whether it listens on more than loopback, and so may be called by any of its addresses."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Handle one request."""

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif refusal := self._refusal(scope):
            await refusal(scope, receive, with_headers)
        else:
            await self.app(scope, receive, with_headers)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers, path = Headers(scope=scope), scope["path"]
        if not self._is_own(host := headers.get("host", "")):
            return _error(403, "This server does not go by that name.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return _error(403, "Other sites may not call this server.")
        is_static = scope["method"] in ("GET", "HEAD") and (path == "/" or path[:8] == "/static/")
        if not (is_static or self._is_authorised(path, headers.get("authorization", ""))):
            refusal = _error(401, "Send the token that `wikimem serve` printed, as a bearer token.")
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        if int(headers.get("content-length", 0)) > MAX_BODY:
            return _error(413, f"The body is over the limit of {MAX_BODY:,} bytes.")
        return None

    def _is_own(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return "@" not in host and (
                name in self.names or (self.is_public and bool(ipaddress.ip_address(name)))
            )
        except ValueError:
            return False

    def _is_authorised(self, path: str, credentials: str) -> bool:
        match credentials.split():
            case [scheme, given] if scheme.lower() == "bearer":
                wanted = self.token
            case ["Proof", nonce, given] if path == "/cli/hello":
                wanted = proof(self.token, "client", nonce)
            case _:
                return False
        return compare_digest(given.encode(), wanted.encode())


def _error(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)
