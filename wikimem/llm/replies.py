"""Finds the JSON in what a language model wrote, and names the ways in which asking it fails."""

import json
import re
from collections.abc import Mapping

from wikimem.errors import WikimemError


class LlmError(WikimemError):
    """The language model is not set up, or gave nothing that can be used."""


class UnusableReplyError(LlmError):
    """The server works, so another question may fare better."""


class BusyError(LlmError):
    """The server is down, slow or overloaded. `wait` is the seconds that it asked for."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


Reply = Mapping[str, object]
Shape = Mapping[str, Mapping[str, object]]
"""The JSON Schema of each field of a reply."""

_LANDMARK = re.compile(r'<(?P<closes>/?)(?:think|thinking|reasoning)>|\{(?=\s*["}])', re.IGNORECASE)
# Models put real line breaks in strings.
_DECODER = json.JSONDecoder(strict=False)
# Far beyond any useful reply. It bounds the search, which starts again at each brace.
_LONGEST = 100_000


def objects_in(text: str) -> list[Reply]:
    """Give the JSON objects in a text, last first, without those that the model only thought."""
    text = text[-_LONGEST:]
    found: list[Reply] = []
    thinking, position = False, 0
    while landmark := _LANDMARK.search(text, position):
        position = landmark.end()
        if landmark["closes"]:
            # Some servers open the block in the prompt, so a reply may hold only its end.
            thinking, found = False, []
        elif landmark[0] != "{":
            thinking = True
        elif not thinking:
            try:
                value, position = _DECODER.raw_decode(text, landmark.start())
                # Half of an escaped emoji is valid JSON, but can be neither printed nor stored.
                found.append(json.loads(quoted(value)))
            except (ValueError, RecursionError):
                continue
    return found[::-1]


def quoted(value: object) -> str:
    """Write a value as JSON that UTF-8 can carry, with Chinese as it is."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
