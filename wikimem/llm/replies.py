"""The errors of asking a language model, and the parsing of JSON out of its replies."""

import json
import re
from collections.abc import Mapping

from wikimem.errors import WikimemError

Reply = Mapping[str, object]
Shape = Mapping[str, Mapping[str, object]]
"""The JSON Schema of each field of a reply."""

_TAG_OR_OBJECT = re.compile(
    r'<(?P<closes>/?)(?:think|thinking|reasoning)>|\{(?=\s*["}])', re.IGNORECASE
)
# Models put real line breaks in strings.
_DECODER = json.JSONDecoder(strict=False)
# Far beyond any useful reply. It bounds the search, which starts again at each brace.
_MAX_CHARACTERS = 100_000


class LlmError(WikimemError):
    """The language model is not set up, or gave nothing that can be used."""


class UnusableReplyError(LlmError):
    """This reply cannot be used, but the server works, so another request may succeed."""


class BusyError(LlmError):
    """The server is down, slow or overloaded. `wait` is the seconds that it asked for."""

    def __init__(self, message: str, wait: float = 0) -> None:
        super().__init__(message)
        self.wait = wait


def json_objects(text: str) -> list[Reply]:
    """Give the JSON objects in a text, last first, without those inside reasoning tags."""
    text = text[-_MAX_CHARACTERS:]
    found: list[Reply] = []
    thinking, position = False, 0
    while match := _TAG_OR_OBJECT.search(text, position):
        position = match.end()
        if match["closes"]:
            # Some servers open the block in the prompt, so a reply may hold only its end.
            thinking, found = False, []
        elif match[0] != "{":
            thinking = True
        elif not thinking:
            try:
                value, position = _DECODER.raw_decode(text, match.start())
                # Half of an escaped emoji is valid JSON, but can be neither printed nor stored.
                found.append(json.loads(to_json(value)))
            except (ValueError, RecursionError):
                continue
    return found[::-1]


def to_json(value: object) -> str:
    """Write a value as JSON that UTF-8 can carry, with Chinese as it is."""
    return json.dumps(value, ensure_ascii=False).encode(errors="replace").decode()
