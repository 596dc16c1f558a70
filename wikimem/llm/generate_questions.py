"""Has the LLM write questions that each note answers, for `train --generate`."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from wikimem.engine import Engine
from wikimem.llm.client import required_chat
from wikimem.llm.replies import Reply, UnusableReplyError, to_json
from wikimem.progress import log
from wikimem.retrieve.evaluation import Labelled
from wikimem.store.schema import PLAIN
from wikimem.store.snapshot import Snapshot
from wikimem.text.sentences import one_line, truncate

_QUESTIONS = 5
_INSTRUCTION = f"""Write {_QUESTIONS} questions that this page answers, as people would type them \
into a search box before they have seen it: {{"questions": ["..."]}}
Use the language of the page. Describe a need or a problem in everyday words, do not copy the \
page's sentences, and never say "this page"."""
_SHAPE = {"questions": {"type": "array", "items": {"type": "string"}, "maxItems": _QUESTIONS}}

_LONGEST_PAGE = 3000
"""The characters of a page that are sent."""
_LONGEST_QUESTION = 240
_MAX_FAILURES = 10
"""In a row. A model that fails so often is not worth paying for the rest of the vault."""

_NOTES = f"""SELECT path, title, {PLAIN} FROM pages
    JOIN passages ON passages.id BETWEEN pages.id AND pages.id + size - 1
    WHERE length(packed_plain) > 0 AND passages.id NOT IN (SELECT passage FROM entries)
    ORDER BY path, passages.id"""


def generated_questions(engine: Engine, *, ask: bool) -> list[Labelled]:
    """Give the questions on file for the notes as they are. With `ask`, first get the missing."""
    pages, file = engine.read(_notes, refresh=False), engine.layout.generated
    keys = {path: xxh3_64_hexdigest(to_json(page).encode()) for path, page in pages.items()}
    engine.layout.make_cache()
    known = dict(_read(file))
    if ask and (missing := {key: pages[path] for path, key in keys.items() if key not in known}):
        for key, questions in _ask_each(engine, missing):
            known[key] = questions
            with file.open("a", encoding="utf-8") as lines:
                lines.write(f"\n{to_json([key, questions])}")
    return [Labelled(text, (path,)) for path, key in keys.items() for text in known.get(key, ())]


def _notes(index: Snapshot) -> dict[str, dict[str, str]]:
    pages: dict[str, dict[str, str]] = {}
    for path, title, plain in index.select(_NOTES):
        page = pages.setdefault(path, {"title": title, "text": ""})
        page["text"] = f"{page['text']}\n{plain}".lstrip()[:_LONGEST_PAGE]
    return pages


def _read(file: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield each page's key and questions. A line that a kill cut short is passed over."""
    for line in file.read_bytes().splitlines() if file.is_file() else ():
        with suppress(ValueError, TypeError):
            key, questions = json.loads(line)
            yield str(key), _parse_questions({"questions": questions})


def _ask_each(
    engine: Engine, pages: Mapping[str, Mapping[str, str]]
) -> Iterator[tuple[str, list[str]]]:
    chat, in_a_row = required_chat(), 0
    log.info("Writing questions with %s: one call a page, %s in all.", chat.model, len(pages))
    for done, (key, page) in enumerate(pages.items(), 1):
        try:
            yield key, chat.ask(_INSTRUCTION, page, _parse_questions, _SHAPE)
            in_a_row = 0
        except UnusableReplyError:
            if (in_a_row := in_a_row + 1) == _MAX_FAILURES:
                raise
        engine.progress("Writing questions", done, len(pages))


def _parse_questions(reply: Reply) -> list[str]:
    items = reply.get("questions")
    texts = [item for item in items if isinstance(item, str)] if isinstance(items, list) else []
    worded = (one_line(text) for text in texts if any(map(str.isalpha, text)))
    if not (questions := [truncate(text, _LONGEST_QUESTION) for text in worded]):
        raise ValueError('it has no list of "questions"')
    return list(dict.fromkeys(questions))[:_QUESTIONS]
