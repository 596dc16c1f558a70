"""One request for a chat completion, within a time limit. Importing this imports `openai`."""

import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import openai

from wikimem.config import Endpoint
from wikimem.llm.replies import BusyError, LlmError, Shape, UnusableReplyError
from wikimem.openai_client import CONNECT_SECONDS, connect, describe, is_transient

_SHORTEST_SECRET = 12
"""A shorter key is not masked: local servers get a word such as "ollama", which answers may use."""
_BAD_REQUEST = openai.BadRequestError, openai.UnprocessableEntityError
"""The server works, but rejects this request."""


class Completions:
    """The chat API of one endpoint."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._client = connect(endpoint).with_options(max_retries=0)
        self._refused: set[str] = set()

    def complete(self, system: str, user: str, shape: Shape | None, seconds: float) -> str:
        """Give the model's text, which is empty if it wrote none."""
        # The library's timeout starts again with every byte, and busy servers send blank lines.
        reply: Future[str] = Future()

        def fetch() -> None:
            try:
                reply.set_result(self._fetch(system, user, shape, seconds))
            except Exception as error:
                reply.set_exception(error)

        threading.Thread(target=fetch, daemon=True).start()
        try:
            text = reply.result(seconds)
        except (TimeoutError, openai.APITimeoutError):
            raise BusyError(
                f"The LLM at {self._endpoint.address} did not answer in time. "
                "Check the server, or allow it more seconds with WIKIMEM_LLM_TIMEOUT."
            ) from None
        except openai.APIError as error:
            raise self._to_llm_error(error) from None
        key = self._endpoint.key
        return text.replace(key, "***") if len(key) >= _SHORTEST_SECRET else text

    def _fetch(self, system: str, user: str, shape: Shape | None, seconds: float) -> str:
        """Ask in the strictest format that the server takes."""
        refused = set()
        for name, options in _formats(shape).items():
            if name not in self._refused:
                with suppress(*_BAD_REQUEST):
                    text = self._send(system, user, options, seconds)
                    break
                refused.add(name)
        else:
            text = self._send(system, user, {}, seconds)
        self._refused |= refused  # Only a success shows that the format was at fault.
        return text

    def _send(self, system: str, user: str, options: dict[str, Any], seconds: float) -> str:
        try:
            completion = self._client.chat.completions.create(
                model=self._endpoint.model,
                messages=[{"role": "system", "content": system}, {"role": "user", "content": user}],
                timeout=openai.Timeout(seconds, connect=CONNECT_SECONDS),
                **options,
            )
            content = completion.choices[0].message.content or ""
            if isinstance(content, str):
                return content
            return "".join(part["text"] for part in content if part["type"] == "text")
        except (AttributeError, LookupError, TypeError, ValueError):  # `openai` validates nothing.
            raise BusyError(
                f"{self._endpoint.address} did not answer as an LLM does. "
                "Check that WIKIMEM_LLM_URL ends in /v1."
            ) from None

    def _to_llm_error(self, error: openai.APIError) -> LlmError:
        """Classify an error of the library, and add advice to its message."""
        cause = describe(error, self._endpoint)
        if isinstance(error, _BAD_REQUEST):
            return UnusableReplyError(f"{cause} Check WIKIMEM_LLM_MODEL and its server's settings.")
        if not is_transient(error):
            return LlmError(
                f"{cause} Check WIKIMEM_LLM_URL, WIKIMEM_LLM_MODEL and WIKIMEM_LLM_KEY."
            )
        headers = error.response.headers if isinstance(error, openai.APIStatusError) else None
        wait = headers.get("Retry-After", "") if headers else ""
        return BusyError(
            f"{cause} Start the LLM's server or try later, or check WIKIMEM_LLM_URL.",
            float(wait) if wait.isdecimal() else 0,
        )


def _formats(shape: Shape | None) -> dict[str, dict[str, Any]]:
    """Give the options that keep a reply well formed and repeatable, the strictest first."""
    formats: list[dict[str, Any]] = [{"type": "json_object"}]
    if shape is not None:
        schema = {"type": "object", "properties": shape, "required": list(shape)}
        named = {"name": "reply", "schema": schema | {"additionalProperties": False}}
        formats.insert(0, {"type": "json_schema", "json_schema": named})
    return {each["type"]: {"response_format": each, "temperature": 0} for each in formats}
