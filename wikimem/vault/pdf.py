"""Extracts the text of a PDF's pages, in a process of its own.

A small file can unpack to gigabytes, or crash or hang the library. So this module also runs as a
script, within limits, and imports nothing of wikimem's.
"""

import json
import subprocess
import sys
from contextlib import suppress

_MAX_PAGES = 3000
_MAX_CHARACTERS = 5_000_000
_MAX_MEMORY = 1 << 30
_MAX_SECONDS = 30


class UnreadablePdfError(Exception):
    """Says why a PDF gives no text."""


def page_texts(data: bytes) -> list[str]:
    """Give the text of each page."""
    command = [sys.executable, "-P", __file__]  # -P keeps this folder's modules off the path.
    try:
        done = subprocess.run(
            command, input=data, capture_output=True, timeout=_MAX_SECONDS, check=True
        )
    except subprocess.TimeoutExpired:
        raise UnreadablePdfError(f"a PDF that takes over {_MAX_SECONDS} seconds to read") from None
    except subprocess.CalledProcessError:
        raise UnreadablePdfError("a PDF that is damaged, or needs too much memory") from None
    if isinstance(pages := json.loads(done.stdout), str):
        raise UnreadablePdfError(pages)
    return list(map(str, pages))


def _extract(data: bytes) -> list[str] | str:
    """Give the pages' texts, or the reason why not."""
    import pypdfium2  # type: ignore[import-untyped]

    try:
        document = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        is_locked = "password" in str(error).lower() or "security" in str(error).lower()
        return "an encrypted PDF; save a copy with no password" if is_locked else "a damaged PDF"
    if len(document) > _MAX_PAGES:
        return f"a PDF of over {_MAX_PAGES:,} pages; split it"
    texts, size = [], 0
    for page in document:
        texts.append(page.get_textpage().get_text_bounded())
        page.close()
        if (size := size + len(texts[-1])) > _MAX_CHARACTERS:
            return f"a PDF of over {_MAX_CHARACTERS:,} characters; split it"
    return (
        texts if any(map(str.strip, texts)) else "a PDF with no text, such as a scan; run OCR on it"
    )


if __name__ == "__main__":
    with suppress(ImportError, ValueError):  # Windows has no such limit, and macOS may refuse it.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY, _MAX_MEMORY))
    json.dump(_extract(sys.stdin.buffer.read()), sys.stdout)
