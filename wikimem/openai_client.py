"""The one client for OpenAI-compatible endpoints. Importing it imports `openai`, which is slow."""

import openai

from wikimem.config import Endpoint
from wikimem.text.sentences import brief_reason

# A local server may have to load its model before it answers, but it accepts a connection at once.
CONNECT_SECONDS = 3
_TIMEOUT = openai.Timeout(120, connect=CONNECT_SECONDS)
_RETRIES = 2
# Left without a key, the library would send OPENAI_API_KEY to whatever server this is.
_NO_KEY = "no-key-was-set"


def connect(endpoint: Endpoint) -> openai.OpenAI:
    """Make a client, which threads may share. Nothing is sent yet."""
    return openai.OpenAI(
        base_url=endpoint.url,
        api_key=endpoint.key or _NO_KEY,
        timeout=_TIMEOUT,
        max_retries=_RETRIES,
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
        return f"Cannot reach {endpoint.address}."
    if isinstance(error, openai.AuthenticationError | openai.PermissionDeniedError):
        # Servers quote part of the key that they refuse, so their message is left out.
        return f"{endpoint.address} refused the key (HTTP {error.status_code})."
    body = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
    reason = str(body or "no reason").replace(endpoint.key or _NO_KEY, "***")
    return f"{endpoint.address} answered HTTP {error.status_code}: {brief_reason(reason)}."
