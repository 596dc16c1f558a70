"""Keeps the citations of passages that the model was shown, and drops all others."""

import re
from collections.abc import Iterator

from wikimem.answer.evidence import Shown
from wikimem.answer.written import Evidence

_ID = re.compile(r"E?(\d{1,4})", re.IGNORECASE)
_SEPARATOR = r"\s*[,;，；、]\s*"
_NAMES = rf"E\d+(?:{_SEPARATOR}E?\d+)*|\d\d?|[^][【】\n]{{1,300}}\.(?:md|markdown)"
_CODE = r"```.*?```|`[^`\n]*`|[A-Za-z_](?:\[\d+\])+|\[\[[^]\n]*\]\]"
# Code, `items[0]` and wikilinks are matched first, so that they are left alone.
_MARKER = re.compile(rf"{_CODE}|(?P<gap> ?)[\[【]\^?(?P<names>{_NAMES})[\]】](?!\()", re.DOTALL)
_REPEATED = re.compile(r"(\[\d+\])(?: ?\1)+")
_NAMING_FIELDS = ("id", "path", "source", "page", "title")


def cite(text: str, listed: object, shown: Shown) -> tuple[str, tuple[Evidence, ...]]:
    """Give the text with its markers numbered by page, and the passages cited there or `listed`."""
    cited: dict[Evidence, None] = {}

    def number(evidence: Evidence) -> str:
        cited[evidence] = None
        paths = list(dict.fromkeys(each.path for each in cited))
        return f"[{paths.index(evidence.path) + 1}]"

    def renumbered(marker: re.Match[str]) -> str:
        if not (names := marker["names"]):
            return marker[0]
        numbers = "".join(dict.fromkeys(map(number, _resolve(names, shown))))
        return numbers and marker["gap"] + numbers

    text = _REPEATED.sub(r"\1", _MARKER.sub(renumbered, text))
    cited.update(dict.fromkeys(_resolve(listed, shown)))
    return text.strip(), tuple(cited)


def _resolve(citation: object, shown: Shown) -> Iterator[Evidence]:
    """Yield the passages that an id, a path or a title stands for, however it is wrapped."""
    if isinstance(citation, list):
        for each in citation:
            yield from _resolve(each, shown)
    elif isinstance(citation, dict):
        names = (citation[field] for field in _NAMING_FIELDS if field in citation)
        yield from _resolve(next(names, None), shown)
    elif type(citation) in (str, int):
        name = str(citation).strip("[]【】 ")
        ids = [_ID.fullmatch(piece) for piece in re.split(_SEPARATOR, name)]
        if all(ids):
            yield from filter(None, (shown.get(f"E{int(each[1])}") for each in ids if each))
        else:
            yield from (each for each in shown.values() if name in (each.path, each.title))
