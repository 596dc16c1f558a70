"""The one client for OpenAI-compatible endpoints. Importing it imports `openai`, which is slow."""

import ssl
from typing import Any
from urllib.parse import urlsplit

import openai

from wikimem.config import Endpoint, proxy_variable
from wikimem.errors import WikimemError
from wikimem.text.sentences import brief_reason

# A local server may have to load its model before it answers, but it accepts a connection at once.
CONNECT_SECONDS = 3
_TIMEOUT = openai.Timeout(120, connect=CONNECT_SECONDS)
_RETRIES = 2
# Left without a key, the library would send OPENAI_API_KEY to whatever server this is.
_NO_KEY = "no-key-was-set"
_HEADERS = (
    *("host", "accept", "accept-encoding", "connection", "user-agent", "authorization"),
    *("content-type", "content-length"),
)
"""The only ones that are sent."""


class ProxyError(WikimemError):
    """The environment names a proxy of a kind that is not known."""


def connect(endpoint: Endpoint) -> openai.OpenAI:
    """Make a client, which threads may share. Nothing is sent yet."""
    parts = urlsplit(endpoint.url)

    def only_ours(request: Any) -> None:
        """Drop what the library adds from OPENAI_* variables, which were set for another server."""
        for name in set(request.headers).difference(_HEADERS):
            del request.headers[name]
        if "authorization" in request.headers and not parts.username:
            request.headers["authorization"] = f"Bearer {endpoint.key or _NO_KEY}"

    try:
        http = openai.DefaultHttpxClient(
            trust_env=not endpoint.is_local,  # A proxy must not see what is meant for this machine.
            verify=ssl.create_default_context()
            if endpoint.is_local and parts.scheme == "https"
            else True,
            event_hooks={"request": [only_ours]},
        )
    except (ValueError, ImportError) as error:
        raise ProxyError(
            "The proxy cannot be used. Set ALL_PROXY and HTTPS_PROXY to an address that starts "
            "with http:// or socks5://, or unset them."
        ) from error
    return openai.OpenAI(
        base_url=endpoint.url,
        api_key=endpoint.key or _NO_KEY,
        timeout=_TIMEOUT,
        max_retries=_RETRIES,
        http_client=http,
    )


def is_transient(error: openai.APIError) -> bool:
    """Tell whether an error is transient: the server is down or busy, and a retry may work."""
    return isinstance(
        error, openai.APIConnectionError | openai.RateLimitError | openai.InternalServerError
    )


def describe(error: openai.APIError, endpoint: Endpoint) -> str:
    """Say in a sentence what went wrong, never with the key."""
    if isinstance(error, openai.APITimeoutError):
        return f"{endpoint.address} did not answer in time."
    if not isinstance(error, openai.APIStatusError):
        proxy = None if endpoint.is_local else proxy_variable()
        return f"Cannot reach {endpoint.address}{f' with the proxy in {proxy}' if proxy else ''}."
    if isinstance(error, openai.AuthenticationError | openai.PermissionDeniedError):
        # Servers quote part of the key that they refuse, so their message is left out.
        return f"{endpoint.address} refused the key (HTTP {error.status_code})."
    body = error.body[0] if isinstance(error.body, list) and error.body else error.body  # Gemini's.
    for key in ("error", "message"):
        body = body.get(key, body) if isinstance(body, dict) else body
    reason = str(body or "no reason").replace(endpoint.key or _NO_KEY, "***")
    return f"{endpoint.address} answered HTTP {error.status_code}: {brief_reason(reason)}."
