"""`serve`: listens on a port, and tells the user and the command line where."""

import errno
import ipaddress
import json
import logging
import re
import secrets
import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import ASGIApp

from wikimem.errors import WikimemError
from wikimem.progress import log
from wikimem.server.client import token_file
from wikimem.server.guard import MAX_BODY, Guard
from wikimem.server.host import Host
from wikimem.server.json_api import JsonApi
from wikimem.server.mcp_server import Offer, ToolServer
from wikimem.store.layout import write_atomically

PORT = 8765
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_GRACE_SECONDS = 1
"""How long open requests may take once the server is told to stop."""


def serve_http(
    folder: str, offer: Offer, name: str, port: int | None, announce: Callable[[str, str], None]
) -> None:
    """Serve until a signal stops it. `announce` gets the URL and the token."""
    host = Host(folder, offer.writable, watches=True)
    try:
        with closing(_listen(name, port)) as listener:
            bound, port = listener.getsockname()[:2]
            address, token = ipaddress.ip_address(bound), _token(host.wiki.root)
            if not address.is_loopback:
                log.warning("Other machines can reach it, and the token travels unencrypted.")
            names = {*_LOOPBACK, bound, name.lower()}
            names |= {socket.gethostname().lower()} if address.is_unspecified else set()
            app = Guard(_app(host, offer, token), token, names, not address.is_loopback)
            reached = _LOOPBACK[1 + (address.version == 6)] if address.is_unspecified else bound
            # uvicorn raises the signal again once it has stopped, and the address must go first.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with _published(host.wiki.root, reached, port), suppress(KeyboardInterrupt):
                host.warm_up()
                announce(f"http://{f'[{reached}]' if ':' in reached else reached}:{port}", token)
                _run(app, listener)
    finally:
        host.stop()


def _app(host: Host, offer: Offer, token: str) -> ASGIApp:
    tools = ToolServer(host, offer)
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)  # `Guard` does it.
    app = tools.streamable_http_app(max_request_body_size=MAX_BODY, transport_security=unchecked)
    app.router.routes += JsonApi(host, tools, offer, token).all()
    return app


def _run(app: ASGIApp, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        interface="asgi3",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    logging.getLogger("uvicorn.error").setLevel(logging.ERROR)
    uvicorn.Server(config).run([listener])


def _listen(name: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in name else socket.AF_INET
    try:
        listener = socket.create_server((name, PORT if port is None else port), family=family)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise WikimemError(f"Cannot listen on {name}: {error.strerror}.") from error
        if port is not None:
            raise WikimemError(f"Port {port} is in use. Give another, or no --port.") from error
        return _listen(name, 0)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)  # Or replies wait 40 ms.
    return listener


def _token(root: Path) -> str:
    """Give the vault's token. It is kept, so that bookmarks and clients outlive a restart."""
    file = token_file(root)
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    file.touch(0o600)
    file.chmod(0o600)
    if not re.fullmatch(r"[\w-]{32,64}", token := file.read_text("ascii", "replace")):
        write_atomically(file, (token := secrets.token_urlsafe(32)).encode())
    return token


@contextmanager
def _published(root: Path, name: str, port: int) -> Iterator[None]:
    file = (token := token_file(root)).with_suffix(f".{port}.address")
    write_atomically(file, json.dumps({"host": name, "port": port}).encode(), token)
    try:
        yield
    finally:
        file.unlink(missing_ok=True)
