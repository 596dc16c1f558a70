"""Cutting out what a note stores for programs and not for people. Line numbers are kept."""

import re

_DATA_URI = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=%]{40,}+(?:\n[A-Za-z0-9+/=]{40,}+)*+")
# No word is 200 letters long, and no prose has eight lines on end without a space.
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{200,}+=*")
_WRAPPED_BASE64 = re.compile(
    r"\n(?:[ \t]*+[A-Za-z0-9+/]{60,}+=*\n){8,}+(?:[A-Za-z0-9+/]*+=+$)?", re.M
)
_DRAWING = re.compile(
    r"(?:```(?:compressed-json|excalidraw|tldraw|handdrawn-ink|handwritten-ink)"
    r"|```json(?= !!!_START_OF_TLDRAW|\s{1,9}\{\s{0,9}\"type\": ?\"excalidraw\"))"
    r"(?P<blob>(?:[^`]++|`(?!``))*+)"
)
_SVG = re.compile(r"<svg\s(?:[^<`]++|<(?!/?svg))*+</svg>")


def without_blobs(text: str) -> str:
    """Return the text without its base64, drawings and inline SVG."""
    text = _DRAWING.sub(lambda found: "```" + _line_breaks(found), text)
    for blob in (_SVG, _DATA_URI, _WRAPPED_BASE64, _BASE64):
        text = blob.sub(_line_breaks, text)
    return text


def _line_breaks(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n")
