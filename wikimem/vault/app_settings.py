"""Reads what Obsidian's and Logseq's own settings say of a vault: hidden files, journal titles."""

import json
import re
from contextlib import suppress
from datetime import date
from pathlib import Path

from wikimem.text.time_phrases import MONTHS, WEEKDAYS

# Two keys are read before every question, and an EDN parser takes longer to import than that.
_STRING = r'"((?:[^"\\]|\\.)*)"'
_COMMENT = re.compile(rf"({_STRING})|;.*")
_HIDDEN = re.compile(rf":hidden\s+\[((?:[\s,]|{_STRING})*)\]")
_JOURNAL_FORMAT = re.compile(rf":(?:journal/page-title-format|date-formatter)\s+{_STRING}")
_JOURNAL_FILE = re.compile(r"(?:^|/)(\d{4})[_-](\d\d)[_-](\d\d)\.md$")
_DATE_FIELD = re.compile("E+|y+|M+|do|d+")


def hidden_paths(root: Path) -> list[re.Pattern[str]]:
    """Give patterns for the paths that the app leaves out. A folder's path ends in a slash."""
    listed = _HIDDEN.search(_logseq_config(root))
    starts = (path.lstrip("/") for path in re.findall(_STRING, listed[1] if listed else ""))
    patterns = [re.compile(f"^{re.escape(start)}") for start in starts if start]
    for entry in _obsidian_filters(root):
        with suppress(re.error):  # JavaScript's dialect is not quite Python's.
            is_regex = len(entry) > 2 and entry[0] == entry[-1] == "/"
            source = entry[1:-1] if is_regex else f"^{re.escape(entry)}"
            patterns.append(re.compile(source, re.IGNORECASE))
    return patterns


def journal_format(root: Path) -> str:
    """Give the format of Logseq's journal titles, such as "EEEE, yyyy/MM/dd", if one is set."""
    return found[1] if (found := _JOURNAL_FORMAT.search(_logseq_config(root))) else ""


def journal_title(path: str, form: str) -> str:
    """Give the title by which links name a journal's file, or an empty string."""
    try:
        day = date(*map(int, found.groups())) if (found := _JOURNAL_FILE.search(path)) else None
    except ValueError:
        day = None
    return _DATE_FIELD.sub(lambda field: _spelt(field[0], day), form) if day else ""


def _spelt(field: str, day: date) -> str:
    if field == "do":
        ending = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
        return f"{day.day}{ending}"
    if field[0] == "y":
        return str(day.year)[-2:] if field == "yy" else str(day.year)
    if field[0] == "E" or field.startswith("MMM"):
        name = (WEEKDAYS[day.weekday()] if field[0] == "E" else MONTHS[day.month - 1]).title()
        return name if len(field) > 3 else name[:3]
    return str(day.month if field[0] == "M" else day.day).zfill(len(field))


def _logseq_config(root: Path) -> str:
    return _COMMENT.sub(lambda found: found[1] or "", _read(root / "logseq/config.edn"))


def _obsidian_filters(root: Path) -> list[str]:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        entries = json.loads(_read(root / ".obsidian/app.json"))["userIgnoreFilters"]
        return [entry.strip() for entry in entries if isinstance(entry, str) and entry.strip()]
    return []


def _read(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            return file.read_text("utf-8-sig", errors="replace")
    return ""
