"""Has the LLM state each passage's facts as triples, and joins them to the graph."""

import random
from collections.abc import Iterator
from functools import partial

from wikimem.engine import Engine
from wikimem.graph.edges import MAX_TRIPLES, Triple, supported_triples
from wikimem.graph.passage_parts import FIRST_SENTENCE, HEADING, TITLE, Parts
from wikimem.llm.client import Chat, required_chat
from wikimem.llm.replies import LlmError, Reply, UnusableReplyError
from wikimem.progress import log
from wikimem.reports import ExtractReport
from wikimem.store.triples import Extracted, TripleFile, extractable, live_digests, passage_parts

_INSTRUCTION = f"""List the facts that the text states, as triples for a knowledge graph:
{{"triples": [["subject", "relation", "object"]]}}
Subject and object are names of people, places, things or concepts, copied exactly from the text \
or its title, and never pronouns, numbers or dates. The relation is one to four words in the \
language of the text. Give at most {MAX_TRIPLES} triples, or an empty list."""

_TRIPLE = {"type": "array", "items": {"type": "string"}, "minItems": 3, "maxItems": 3}
_SHAPE = {"triples": {"type": "array", "items": _TRIPLE, "maxItems": MAX_TRIPLES}}
_FIELD_NAMES = (
    ("subject", "relation", "object"),
    ("subject", "predicate", "object"),
    ("head", "relation", "tail"),
)
"""The keys that models use when they give a triple as an object."""
_MAX_FAILURES = 10
"""In a row. A model that fails so often is not worth paying for the rest of the vault."""


def extract(engine: Engine) -> ExtractReport:
    """Extract the triples of each passage that has none on file yet, and index them."""
    file = TripleFile(engine.layout)
    engine.indexer().index()
    with file.extracting():
        wanted = engine.read(extractable, refresh=False)
        pending = list(wanted - file.read().keys())
        cached = len(wanted) - len(pending)
        try:
            counts = list(_extract_each(engine, pending, cached)) if pending else []
        except LlmError:
            engine.indexer().index()  # Index the triples that were already paid for.
            raise
    engine.indexer().index()
    done = [count for count in counts if count is not None]
    return ExtractReport(len(done), sum(done), cached, len(counts) - len(done))


def erase_stale_triples(engine: Engine) -> None:
    """Erase the triples of all memory passages that have left the index, as after a purge."""
    if engine.layout.triples.exists():
        file = TripleFile(engine.layout)
        with file.writing():
            file.erase(engine.read(live_digests, refresh=False, whole=True))


def _extract_each(engine: Engine, pending: list[int], cached: int) -> Iterator[int | None]:
    """Yield the number of triples of each passage, or None if the model failed on it."""
    chat = required_chat()
    plan = f"{len(pending):,} call{'s' * (len(pending) != 1)} to {chat.model}, one a passage"
    log.info("Extracting triples: %s (%s done before).", plan, f"{cached:,}")
    random.shuffle(pending)  # Or passages that always fail would stop every run at its start.
    in_a_row = 0
    for done, digest in enumerate(pending):
        engine.progress("Extracting", done, len(pending))
        try:
            yield _extract_one(engine, chat, digest)
            in_a_row = 0
        except UnusableReplyError:
            if (in_a_row := in_a_row + 1) == min(_MAX_FAILURES, len(pending)):
                raise
            yield None
    engine.progress("Extracting", len(pending), len(pending))


def _extract_one(engine: Engine, chat: Chat, digest: int) -> int:
    # A run takes long, and what is purged or archived meanwhile must be neither sent nor kept.
    look_up = partial(engine.read, partial(passage_parts, digest=digest), refresh=False)
    if (found := look_up()) is None:
        return 0
    parts, is_memory = found
    triples = supported_triples(
        chat.ask(_INSTRUCTION, _passage_json(parts), _parse_triples, _SHAPE), parts
    )
    file = TripleFile(engine.layout)
    with file.writing():
        if not is_memory or look_up():
            file.append(Extracted(digest, chat.model, is_memory, triples))
    return len(triples)


def _passage_json(parts: Parts) -> dict[str, str]:
    texts = parts.texts()
    title, heading, text = texts[TITLE], texts[HEADING], "".join(texts[FIRST_SENTENCE:])
    return {"title": title.strip(), "heading": heading.strip(), "text": text}


def _parse_triples(reply: Reply) -> list[Triple]:
    items = reply.get("triples")
    if not isinstance(items, list):
        raise ValueError('it has no list of "triples"')
    triples = [triple for item in items if (triple := Triple.read(_as_list(item)))]
    if items and set(triples) <= set(
        _FIELD_NAMES
    ):  # None is well formed, or the example is copied.
        raise ValueError("each triple must be a list of three short strings about the text")
    return triples


def _as_list(item: object) -> object:
    """Convert a triple that came as an object to a list, and its numbers to strings."""
    if isinstance(item, dict):
        item = next(
            ([item[n] for n in names] for names in _FIELD_NAMES if item.keys() >= {*names}), None
        )
    if isinstance(item, list):
        return [str(field) if isinstance(field, int | float) else field for field in item]
    return item
