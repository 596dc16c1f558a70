"""Keeps a written answer with its evidence, so that it need not be reasoned out again."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, time

from wikimem.engine import Engine
from wikimem.graph.names import name_key
from wikimem.memory.facts.records import stale_ids
from wikimem.memory.facts.remember import place_of
from wikimem.memory.facts.replace import FiledEntry
from wikimem.memory.ids import new_id
from wikimem.memory.pages import PageTransaction, link
from wikimem.memory.store import MemoryStore
from wikimem.memory.visibility import UNTRUE
from wikimem.results import Evidence, WrittenAnswer
from wikimem.store.entries import passage_digest
from wikimem.text.dates import moment, spell
from wikimem.text.scripts import is_chinese
from wikimem.text.sentences import one_line
from wikimem.vault.entry_format import Entry, tidy

_SUBJECT = "Conclusions"
_CITATIONS = re.compile(r"(?: |(?<![A-Za-z_\]]))(?:\[[1-9]\d?\])+(?!\()")
_LINK = re.compile(r"\[\[.*?\]\]")


def conclude(shelf: MemoryStore, written: WrittenAnswer) -> WrittenAnswer:
    """Keep an answer that current notes vouch for, and set `remembered` to its id."""
    is_past = any(each.passage.archived in UNTRUE for each in written.evidence)
    if written.error or not written.answer or not written.evidence or is_past:
        return written
    question = one_line(written.rewritten or written.question)
    answer = _CITATIONS.sub("", written.answer)
    text = (
        f"问：{question}\n答：{answer}" if is_chinese(question) else f"Q: {question}\nA: {answer}"
    )
    with shelf.change() as change:
        kept = _keep(shelf.engine, change, Entry(new_id(), tidy(text)), written.evidence)
    return replace(written, remembered=kept)


def _keep(
    engine: Engine, change: PageTransaction, new: Entry, cited: Sequence[Evidence]
) -> str | None:
    pages = change.pages("facts")
    known = {
        e.id: FiledEntry(page.path, e) for page in pages for e in page.entries if e.get("evidence")
    }
    old = next((held for held in known.values() if _question(held.entry) == _question(new)), None)
    own = old.entry.id if old else ""
    if not (others := [each for each in cited if each.passage.id != own]):
        return own
    # What a cited conclusion rests on, this one rests on too.
    beneath = [known[each.passage.id].entry for each in cited if each.passage.id in known]
    outdated = stale_ids(engine, beneath)
    beneath = [entry for entry in beneath if entry.id != own or own not in outdated]
    if (fields := _grounds(engine, others, beneath)) is None:
        return None
    now = moment(None)
    if old and name_key(old.entry.plain) == name_key(new.plain):
        change.put(old.path, old.entry.with_fields(**fields, stale=""))
        return own
    new = replace(new, date=now if old else datetime.combine(now, time.min))
    path = change.add(place_of(_SUBJECT), [new.with_fields(**fields)])
    if old:
        ended = old.entry.with_fields(until=spell(now), by=link(path, new.id))
        change.archive(old.path, ended, "replaced", now)
    return new.id


def _grounds(
    engine: Engine, cited: Sequence[Evidence], beneath: Sequence[Entry]
) -> dict[str, str] | None:
    """Give the fields `from` and `evidence`, unless a passage changed while the LLM read it."""
    found = engine.read(
        lambda index: [passage_digest(index, each.path, each.passage.text) for each in cited],
        refresh=False,
    )
    if None in found:
        return None
    digests = [f"{digest:x}" for digest in found]
    links = [link(each.path, each.passage.id or "") for each in cited]
    for entry in beneath:
        links += _LINK.findall(entry.get("from"))
        digests += entry.get("evidence").split()
    return {"from": " ".join(dict.fromkeys(links)), "evidence": " ".join(dict.fromkeys(digests))}


def _question(conclusion: Entry) -> str:
    return name_key(conclusion.plain.partition("\n")[0])
