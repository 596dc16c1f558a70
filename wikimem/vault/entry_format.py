"""Reads and writes the entries of a memory page: one bullet each, in this form.

    - 2026-03-01 13:56: **Speaker:** The text, with [[links]]. ^3f9a1c07
        - key:: value

Only the text is required, so that a bullet which a person types is an entry too.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from xxhash import xxh32_hexdigest

from wikimem.text.dates import format_time
from wikimem.vault.conflicts import CONFLICT_MARKER, original_path

FORMAT = 1
"""The version of this format, stored in each page's front matter as `wikimem-format`."""

_PUNCTUATION = r"[!-/:-@\[-`{-~]"
_CODE = r"(?<!`)(?P<ticks>`+)(?!`)(?:(?!<br>).)+?(?<!`)(?P=ticks)(?!`)"
# Escape only what would hide text, or load a file when the page is rendered.
_TO_ESCAPE = re.compile(
    rf"{_CODE}|(?P<sign>\\(?={_PUNCTUATION}|$)|<(?=[A-Za-z!/?])|(?<=%)%|%(?=%)|!(?=\[))"
)
_ESCAPED = re.compile(rf"{_CODE}|\\(?P<sign>{_PUNCTUATION})|(?P<break><br>)")
# At the start, these would be read as a date, a speaker, a heading, a list, a task or a field.
_OPENING = re.compile(r"\d+(?=-\d\d-\d\d|[.)](?: |$))|(?=[-#>*+=~_]|\[.\] )|[\w./-]+(?=::(?: |$))")
_BULLET = re.compile(r"(?:[-*+]|\d{1,3}[.)])[ \t]+(?=\S)")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?)?)(?::? +|： *)(?=\S)", re.ASCII)
_SPEAKER = re.compile(r"\*\*((?:\\.|[^*\\])+):\*\* +(?=\S)")
_ID = re.compile(r"\s\^([A-Za-z0-9-]+)$")
_OUR_ID = re.compile(r"\s\^([0-9a-z]{9}(?:-[0-9a-f]{4})?|[0-9a-f]{8})(?![0-9A-Za-z-])")
"""An id that wikimem made, which is still known if a person types after it."""
_FIELD = re.compile(r"[ \t]+(?:[-*+] +)?([a-z][a-z-]*)::(?: +(.*))?")
_HEADING = re.compile(r"#{1,6} +(.*)")
_WIKILINK = re.compile(rf"{_CODE}|\[\[(?! )(?:[^\[\]|]*\|)?(?P<label>[^\[\]]+)\]\]")
_OFTEN_ALIKE = ("pinned", "category", "term", "verbatim", "stored", "archived", "reason")
_FIRST_STOP = re.compile(r"(?<=\w{3}\.) |(?<=。)")
_RESTYLED = re.compile(r"[*_\\]|[.。]$")
"""What a formatter may change, and the stop that may go when words are added."""
_CONTROL = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")
"""Control characters and whole ANSI colour codes, since agents store the output of their tools."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A fact, a turn, a line of a summary or a step: one bullet, and one passage."""

    id: str
    text: str
    """As it was given, with any [[links]], and without the escapes of the page."""
    date: datetime | None = None
    speaker: str = ""
    fields: tuple[tuple[str, str], ...] = ()
    """Its `key:: value` sub-bullets, in order. Each value is one line."""
    heading: str = field(default="", compare=False)
    lines: tuple[int, int] = field(default=(0, 0), compare=False)
    """The first and last, counted from 1, if it was read from a page."""
    copied_id: str = field(default="", compare=False)
    """The id on its line, if a person copied that with another entry's line, and changed it."""

    @property
    def plain(self) -> str:
        """The text, with each link as its label, unless its brackets may be code."""
        if self.speaker or self.get("verbatim"):
            return self.text
        return _WIKILINK.sub(lambda found: found["label"] or found[0], self.text)

    def get(self, key: str) -> str:
        """Give a field's value, or an empty string."""
        return next((value for name, value in self.fields if name == key), "")

    def with_fields(self, **values: str) -> "Entry":
        """Set fields, each in the place that it had. An empty value removes one."""
        kept = [(key, values.pop(key, value)) for key, value in self.fields]
        return replace(self, fields=tuple(pair for pair in (*kept, *values.items()) if pair[1]))


def normalise_text(text: str) -> str:
    """Normalise a text to what a page can store: no control characters or trailing spaces."""
    lines = _CONTROL.sub("", "\n".join(text.splitlines())).split("\n")
    return "\n".join(line.rstrip() for line in lines).strip()


def markdown(entry: Entry) -> str:
    """Format an entry's speaker and text as one line of escaped Markdown."""
    text = "<br>".join(_TO_ESCAPE.sub(_escape, line) for line in entry.text.split("\n"))
    if entry.speaker:
        speaker = re.sub(r"([\\*<%`!\[])", r"\\\1", entry.speaker)
        return f"**{speaker}:** {text}"
    opening = _OPENING.match(text)
    return f"{text[: opening.end()]}\\{text[opening.end() :]}" if opening else text


def format_entry(entry: Entry) -> list[str]:
    """Format an entry as the lines of its bullet. Its text must be normalised."""
    date = f"{format_time(entry.date)}: " if entry.date else ""
    return [f"- {date}{markdown(entry)} ^{entry.id}", *_field_lines(entry)]


def format_edited_entry(lines: Sequence[str], old: Entry, new: Entry) -> list[str]:
    """Format an edited entry. If only its fields changed, the layout of its `lines` is kept."""
    if replace(old, fields=new.fields) != new:
        return format_entry(new)
    kept = [line.rstrip() for line in lines if not _FIELD.fullmatch(line.rstrip())]
    while not kept[-1]:
        kept.pop()
    if old.copied_id:
        kept = [line.replace(f"^{old.copied_id}", f"^{new.id}") for line in kept]
    elif not any(_ID.search(line) or _OUR_ID.search(line) for line in kept):
        kept[0] += f" ^{new.id}"
    return [*kept, *_field_lines(new)]


def read_entries(lines: Sequence[str], start: int, path: str) -> Iterator[Entry]:
    """Read the bullets of a page, from the line after its front matter."""
    found, sided = list(_read_bullets(lines, start, path)), _fields_by_side(lines, start, path)
    if sided:
        found = [replace(e, fields=sided.get(e.lines[0], e.fields)) for e in found]
    # A line that is doubled in place comes between the original and its fields.
    copied = {entry.copied_id: entry.fields for entry in found if entry.copied_id}
    # Git keeps a run of fields once if two sides have it, and the first side's `end` follows it.
    # An `end` that comes after the entry's own has strayed, and shares nothing.
    shared = {
        value: [pair for pair in entry.fields[:at] if pair[0] in _OFTEN_ALIKE]
        for entry in found
        for at, (key, value) in enumerate(entry.fields)
        if key == "end" and value != entry.id and ("end", entry.id) not in entry.fields[:at]
    }
    for entry in found:
        fields = entry.fields or copied.get(entry.id, ())
        if entry.id in shared and entry.get("end") != entry.id:
            fields += tuple(pair for pair in shared[entry.id] if not entry.get(pair[0]))
        yield entry if fields == entry.fields else replace(entry, fields=fields)


def _fields_by_side(
    lines: Sequence[str], start: int, path: str
) -> dict[int, tuple[tuple[str, str], ...]]:
    """Give the fields of each entry that starts within conflict markers, by its first line.

    Git leaves a line that both sides have outside the markers, so an entry can lie in two
    conflicts. Its fields are read as its own side has them.
    """
    if not any(line.startswith("<<<<<<<") for line in lines):
        return {}
    sides, side = [], ""
    for line in lines:
        if CONFLICT_MARKER.match(line):
            side = line[0].strip(">")
        sides.append(side)
    fields = {}
    for side in "<|=":
        own = [line * (at in ("", side)) for line, at in zip(lines, sides, strict=True)]
        for entry in (e for e in _read_bullets(own, start, path) if sides[e.lines[0] - 1] == side):
            is_whole = entry.get("end") in ("", entry.id)  # Or it ends in another's fields.
            fields[entry.lines[0]] = tuple(
                f for f in entry.fields if is_whole or f[0] in _OFTEN_ALIKE
            )
    return fields


def _read_bullets(lines: Sequence[str], start: int, path: str) -> Iterator[Entry]:
    heading, fenced, at = "", False, start
    texts: dict[str, str] = {}
    while at < len(lines):
        line, end = lines[at], at + 1
        if line.startswith(("```", "~~~")):
            fenced = not fenced
        elif not fenced and (title := _HEADING.match(line)):
            heading = title[1].strip()
        # A block that was never closed does not swallow the entries below it.
        elif (bullet := _BULLET.match(line)) and (not fenced or _OUR_ID.search(line)):
            end = _bullet_end(lines, at)
            entry = _parse_entry(line[bullet.end() :], lines[at + 1 : end], path)
            if not are_versions(texts.setdefault(entry.id, entry.text), entry.text):
                entry = replace(entry, id=id_for_copy(entry), copied_id=entry.id)
            yield replace(entry, heading=heading, lines=(at + 1, end))
        at = end


def are_versions(text: str, other: str) -> bool:
    """Tell whether two texts with one id are one entry: alike, but for words added at an end."""
    if _FIRST_STOP.split(text)[0] == _FIRST_STOP.split(other)[0]:
        return True
    return holds_words(*sorted((text, other), key=len))


def holds_words(part: str, whole: str) -> bool:
    """Tell whether a text stands in another, whatever a formatter did to them."""
    short, long = sorted((" ".join(_RESTYLED.sub("", t).split()) for t in (part, whole)), key=len)
    return bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(short)}(?![A-Za-z0-9])", long))


def id_for_copy(entry: Entry) -> str:
    """Make an id for a line that has another entry's. Every machine makes the same."""
    return xxh32_hexdigest(f"{entry.id}\n{entry.text}".encode())


def is_typed_id(entry_id: str) -> bool:
    """Tell whether an id was made from a line's text, so that typing it again gives the same."""
    return bool(re.fullmatch("[0-9a-f]{8}", entry_id))


def _bullet_end(lines: Sequence[str], at: int) -> int:
    """Find the line after a bullet's last. As in Markdown, blank lines do not end a bullet."""
    end = at + 1
    for below in range(at + 1, len(lines)):
        if lines[below].strip() and not CONFLICT_MARKER.match(lines[below]):
            if lines[below][0] not in " \t":
                break
            end = below + 1
    return end


def _parse_entry(first: str, below: Sequence[str], path: str) -> Entry:
    """Parse one bullet. Wrapped lines and sub-bullets that are not fields are part of its text."""
    fields, texts, entry_id = [], [], ""
    for line in (first, *(line for line in below if line.strip() and line[0] in " \t")):
        if found := _FIELD.fullmatch(line.rstrip()):
            fields.append((found[1], found[2] or ""))
            continue
        text = line.strip()
        if not entry_id and (found := _ID.search(text) or _last(_OUR_ID, text)):
            text, entry_id = text[: found.start()].rstrip() + text[found.end() :], found[1]
        texts.append(text)
    text, date, speaker = "<br>".join(texts), None, ""
    if found := _DATE.match(text):
        with suppress(ValueError):
            text, date = text[found.end() :], datetime.fromisoformat(found[1])
    if found := _SPEAKER.match(text):
        text, speaker = text[found.end() :], re.sub(r"\\(.)", r"\1", found[1])
    entry_id = entry_id or xxh32_hexdigest(f"{original_path(path)}\n{first.strip()}".encode())
    return Entry(entry_id, _ESCAPED.sub(_unescape, text), date, speaker, tuple(fields))


def _last(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return max(pattern.finditer(text), key=re.Match.start, default=None)


def _field_lines(entry: Entry) -> list[str]:
    return [f"    - {key}:: {' '.join(value.split())}" for key, value in entry.fields]


def _escape(found: re.Match[str]) -> str:
    return f"\\{found[0]}" if found["sign"] else found[0]


def _unescape(found: re.Match[str]) -> str:
    return "\n" if found["break"] else found["sign"] or found[0]
