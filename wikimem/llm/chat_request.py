"""One request for a chat completion, within a time limit. Importing this imports `openai`."""

import threading
from concurrent.futures import Future
from itertools import product
from typing import Any

import openai

from wikimem.config import Endpoint
from wikimem.llm.replies import BusyError, LlmError, Shape, UnusableReplyError
from wikimem.openai_client import CONNECT_SECONDS, ProxyError, connect, describe, is_transient

_SHORTEST_SECRET = 12
"""A shorter key is not masked: local servers get a word such as "ollama", which answers may use."""
_BAD_REQUEST = openai.BadRequestError, openai.UnprocessableEntityError
"""The server works, but rejects this request."""


class Completions:
    """The chat API of one endpoint."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        try:
            self._client = connect(endpoint).with_options(max_retries=0)
        except ProxyError as error:
            raise LlmError(str(error)) from error
        self._refused: set[tuple[str, bool]] = set()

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
        """Ask in the strictest format that the server takes, at temperature 0 if it takes that."""
        formats, refused = _formats(shape), set(self._refused)
        for name, is_cold in list(product(formats, (True, False)))[:-1]:
            if (name, is_cold) in refused:
                continue
            try:
                options = formats[name] | ({"temperature": 0} if is_cold else {})
                text = self._send(system, user, options, seconds)
                break
            except _BAD_REQUEST as error:
                refused.add((name, is_cold))
                if "temperature" in (reason := str(error.body).lower()):
                    refused.update(product(formats, [True]))
                elif "format" in reason or "schema" in reason:
                    refused.add((name, False))
        else:
            text = self._send(system, user, {}, seconds)
        self._refused |= refused  # Only a success shows that an option was at fault.
        return text

    def _send(self, system: str, user: str, options: dict[str, Any], seconds: float) -> str:
        try:
            completion = self._client.chat.completions.create(
                model=self._endpoint.model,
                messages=[{"role": "system", "content": system}, {"role": "user", "content": user}],
                timeout=openai.Timeout(seconds, connect=CONNECT_SECONDS),
                **options,
            )
            if completion.choices[0].finish_reason == "length":
                raise UnusableReplyError(
                    f"The reply of {self._endpoint.model} was cut off at the end of its context. "
                    "Give the model a longer one: for Ollama, with OLLAMA_CONTEXT_LENGTH."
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
    """Give the options that keep a reply well formed, the strictest first.

    Anthropic's endpoint takes only a strict schema, and LM Studio no `json_object`.
    """
    formats: dict[str, dict[str, Any]] = {}
    if shape is not None:
        schema = {"type": "object", "properties": shape, "required": list(shape)}
        named = {"name": "reply", "schema": schema | {"additionalProperties": False}}
        formats["strict"] = {"type": "json_schema", "json_schema": named | {"strict": True}}
        formats["schema"] = {"type": "json_schema", "json_schema": named}
    formats["object"] = {"type": "json_object"}
    return {name: {"response_format": each} for name, each in formats.items()} | {"text": {}}
