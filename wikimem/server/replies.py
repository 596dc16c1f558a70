"""Makes a tool's fields into a reply that fits a model's context."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import MISSING
from typing import Any, get_type_hints

from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel, create_model

MAX_CHARACTERS = 40_000
"""About 10,000 tokens of English, which is where clients start to warn."""

MAX_TEXT = 20_000
"""Of any one text in a reply, such as a page."""

_dump = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def typed(kind: Any) -> type[BaseModel]:
    """Give the schema of a dataclass's reply. The SDK would take its slots for default values."""
    hints = get_type_hints(kind)
    spelt: dict[str, Any] = {
        field.name: (hints[field.name], ... if field.default is MISSING else field.default)
        for field in dataclasses.fields(kind)
    }
    return create_model(kind.__name__, __doc__=kind.__doc__, **spelt, notices=(list[str], []))


def reply(fields: Mapping[str, Any], notices: Sequence[str]) -> CallToolResult:
    """Send fields as typed content and as text. What had to be cut is said in `notices`."""
    kept = dict(fields) | ({"notices": list(notices[:5])} if notices else {})
    if len(text := _dump(kept)) > MAX_CHARACTERS:
        kept = _shortened(kept)
        lists = [name for name, value in kept.items() if isinstance(value, list)]
        sizes = {name: len(kept[name]) for name in lists}
        # Room is left for the notices that follow.
        while lists and len(_dump(kept)) > MAX_CHARACTERS - 1000:
            name = max(lists, key=lambda name: len(_dump(kept[name])))
            if not kept[name]:
                break
            kept[name] = kept[name][: len(kept[name]) * 3 // 4]
        cuts = (
            f"Only the first {len(kept[name]):,} of {size:,} {name} fit. Ask for less."
            for name, size in sizes.items()
            if len(kept[name]) < size
        )
        kept["notices"] = [*kept.get("notices", ()), *cuts] or ["Long texts were cut at …"]
        text = _dump(kept)
    # A lone surrogate, as from a file's name, could not be sent.
    text = text.encode(errors="replace").decode()
    content = TextContent(type="text", text=text)
    return CallToolResult(content=[content], structured_content=json.loads(text))


def _shortened(value: Any, longest: int = MAX_TEXT) -> Any:
    """Cut overlong texts, and those inside lists to a tenth of that."""
    if isinstance(value, str):
        return value if len(value) <= longest else f"{value[:longest]}…"
    if isinstance(value, Mapping):
        return {name: _shortened(inner, longest) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_shortened(inner, MAX_TEXT // 10) for inner in value]
    return value
