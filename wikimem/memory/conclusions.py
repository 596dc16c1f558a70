"""Saves a written answer as a conclusion, with its evidence, so that it can be found again."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time

from wikimem.engine import Engine
from wikimem.graph.names import name_key
from wikimem.memory.facts.records import stale_ids
from wikimem.memory.facts.remember import facts_location
from wikimem.memory.facts.replace import FiledEntry
from wikimem.memory.ids import new_id
from wikimem.memory.pages import PageTransaction, link
from wikimem.memory.store import MemoryStore
from wikimem.memory.visibility import UNTRUE
from wikimem.results import Evidence, WrittenAnswer
from wikimem.store.entries import passage_digest
from wikimem.text.dates import format_time, start_or_now
from wikimem.text.scripts import is_chinese
from wikimem.text.sentences import one_line
from wikimem.vault.entry_format import Entry, normalise_text

_SUBJECT = "Conclusions"
"""The subject of the page of facts that holds all conclusions."""
_CITATIONS = re.compile(r"(?: |(?<![A-Za-z_\]]))(?:\[[1-9]\d?\])+(?!\()")
"""Marks such as "[1][2]", which mean nothing away from their list of sources."""
_LINK = re.compile(r"\[\[.*?\]\]")


def conclude(store: MemoryStore, written: WrittenAnswer) -> WrittenAnswer:
    """Save an answer whose evidence is all current, and set `remembered` to its id."""
    is_past = any(each.passage.archived in UNTRUE for each in written.evidence)
    if written.error or not written.answer or not written.evidence or is_past:
        return written
    question = one_line(written.rewritten or written.question)
    answer = _CITATIONS.sub("", written.answer)
    text = (
        f"问：{question}\n答：{answer}" if is_chinese(question) else f"Q: {question}\nA: {answer}"
    )
    with store.transaction() as pages:
        kept = _save(store.engine, pages, Entry(new_id(), normalise_text(text)), written.evidence)
    return replace(written, remembered=kept)


def _save(
    engine: Engine, pages: PageTransaction, new: Entry, cited: Sequence[Evidence]
) -> str | None:
    """Add a conclusion, or renew or replace an earlier answer to its question. Give its id."""
    fact_pages = pages.pages("facts")
    known = {
        e.id: FiledEntry(page.path, e)
        for page in fact_pages
        for e in page.entries
        if e.get("evidence")
    }
    old = next(
        (filed for filed in known.values() if _question_key(filed.entry) == _question_key(new)),
        None,
    )
    old_id = old.entry.id if old else ""
    if not (others := [each for each in cited if each.passage.id != old_id]):
        return old_id
    # What a cited conclusion rests on, this one rests on too.
    cited_conclusions = [known[each.passage.id].entry for each in cited if each.passage.id in known]
    outdated = stale_ids(engine, cited_conclusions)
    cited_conclusions = [
        entry for entry in cited_conclusions if entry.id != old_id or old_id not in outdated
    ]
    if (fields := _evidence_fields(engine, others, cited_conclusions)) is None:
        return None
    now = start_or_now(None)
    if old and name_key(old.entry.plain) == name_key(new.plain):
        pages.put(old.path, old.entry.with_fields(**fields, stale=""))
        return old_id
    new = replace(new, date=now if old else datetime.combine(now, time.min))
    path = pages.add(facts_location(_SUBJECT), [new.with_fields(**fields)])
    if old:
        ended = old.entry.with_fields(until=format_time(now), by=link(path, new.id))
        pages.archive(old.path, ended, "replaced", now)
    return new.id


def _evidence_fields(
    engine: Engine, cited: Sequence[Evidence], cited_conclusions: Sequence[Entry]
) -> dict[str, str] | None:
    """Give the fields `from` and `evidence`, or None if a passage changed since the LLM read it."""
    found = engine.read(
        lambda index: [passage_digest(index, each.path, each.passage.text) for each in cited],
        refresh=False,
    )
    if None in found:
        return None
    digests = [f"{digest:x}" for digest in found]
    links = [link(each.path, each.passage.id or "") for each in cited]
    for entry in cited_conclusions:
        links += _LINK.findall(entry.get("from"))
        digests += entry.get("evidence").split()
    return {"from": " ".join(dict.fromkeys(links)), "evidence": " ".join(dict.fromkeys(digests))}


def _question_key(conclusion: Entry) -> str:
    return name_key(conclusion.plain.partition("\n")[0])
