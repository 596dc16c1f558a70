"""How the command line finds a running server and asks it, without loading anything slow."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from xxhash import xxh3_64_hexdigest

from wikimem.config import state_file
from wikimem.progress import log
from wikimem.results import Answer, Excerpt, Listing, Result, Step
from wikimem.version import VERSION

if TYPE_CHECKING:
    from wikimem.wiki import Wiki

Finding = Literal["ask", "search", "related"]

_HELLO_SECONDS = 1.0
"""A server that takes longer to say who it is has hung."""
_ANSWER_SECONDS = 60.0


@dataclass(frozen=True, slots=True)
class Finder:
    """Has a running server find pages or, if there is none that fits, the `local` vault."""

    root: Path
    scope: str | None
    local: Callable[[], "Wiki"]
    uses_server: bool

    def find(self, method: Finding, text: str, /, **options: Any) -> Answer:
        """Call a method of `Wiki`. A failure is met again here, so its message is the same."""
        call = {"method": method, "text": text, "options": options, "scope": self.scope}
        for file in address_files(self.root) if self.uses_server else ():
            with suppress(OSError, ValueError, LookupError, TypeError):
                reply = _ask_server(file, self.root, call)
                answer = _answer(**reply["answer"])
                for level, notice in reply["notices"]:
                    log.log(level, "%s", notice)
                return answer
        found: Answer = getattr(self.local(), method)(text, **options)
        return found


def token_file(root: Path) -> Path:
    """Give the file of a vault's token. It is in the user's own folder, and not in the vault."""
    name = xxh3_64_hexdigest(os.fsencode(root))
    return state_file("servers") / f"{name}.token"


def address_files(root: Path) -> list[Path]:
    """List the files beside it, one for each server of the vault that has not said goodbye."""
    token = token_file(root)
    return sorted(token.parent.glob(f"{token.stem}.*.address"))


def proof(token: str, *about: str) -> str:
    """Show that one has the token, without giving it away."""
    import hashlib  # With no server, `ask` has no need of it.

    text = "\n".join(about).encode(errors="replace")
    return hashlib.blake2b(text, key=token.encode()[:64], digest_size=16).hexdigest()


def circumstances(root: Path) -> str:
    """Name all that must be alike for a server to answer as this process would."""
    names = "WIKIMEM_CACHE", "WIKIMEM_CONFIG", "WIKIMEM_EMBED_URL"
    return repr((VERSION, str(root), time.strftime("%z"), *map(os.environ.get, names)))


def _ask_server(file: Path, root: Path, call: object) -> Any:
    """A dead server's port may be anyone's now. So it gets no secret until it has proved itself."""
    address, token = json.loads(file.read_bytes()), token_file(root).read_text("ascii")
    place, nonce = (address["host"], address["port"]), os.urandom(16).hex()
    try:
        hello = _post(place, "/cli/hello", f"Proof {nonce} {proof(token, 'client', nonce)}", {})
    except ConnectionRefusedError:
        file.unlink()
        raise
    if hello["proof"] != proof(token, "server", nonce, circumstances(root)):
        raise ValueError("another server")
    return _post(place, "/cli/find", f"Bearer {token}", call, _ANSWER_SECONDS)


def _post(
    place: tuple[str, int], path: str, credentials: str, body: object, wait: float = _HELLO_SECONDS
) -> Any:
    """Speak HTTP/1.0. To import `http.client` would take longer than the whole answer."""
    import socket

    data, host = json.dumps(body).encode(), f"[{place[0]}]" if ":" in place[0] else place[0]
    head = f"POST {path} HTTP/1.0\r\nHost: {host}:{place[1]}\r\nAuthorization: {credentials}\r\n"
    with socket.create_connection(place, wait) as connection, connection.makefile("rb") as reply:
        connection.sendall(f"{head}Content-Length: {len(data)}\r\n\r\n".encode() + data)
        if reply.readline().split()[1] != b"200":
            raise ValueError("refused")
        return json.loads(reply.read().partition(b"\r\n\r\n")[2])


def _answer(results: list[dict[str, Any]], **fields: Any) -> Answer:
    kind = Listing if "total" in fields else Answer
    return kind(results=tuple(_result(**each) for each in results), **fields)


def _result(passages: list[dict[str, Any]], route: list[dict[str, Any]], **fields: Any) -> Result:
    excerpts = tuple(Excerpt(lines=tuple(each.pop("lines")), **each) for each in passages)
    return Result(passages=excerpts, route=tuple(Step(**each) for each in route), **fields)
