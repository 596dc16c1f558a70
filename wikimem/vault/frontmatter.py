"""Reading the properties at the top of a page, every value as the text that was written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import yaml
from frontmatter.default_handlers import SafeLoader, YAMLHandler

from wikimem.vault.limits import MAX_FRONT_MATTER, MAX_NAME, MAX_YAML_DEPTH

_FENCES = YAMLHandler(re.compile(r"^(?:-{3,}|\.{3})[ \t]*$", re.MULTILINE))
_KEY_LINE = re.compile(r"""["']?(\w[^:\n"']{0,80})["']?:(?:\s+|$)(.*)""")
_FIELD_LINE = re.compile(r"(?:- |  )?([^\W\d][\w./-]{0,59})::(?: (.*))?")
_ITEM = re.compile(r"\[\[[^\[\]]*\]\]|[^,\[\]]+")
# YAML would read an unquoted [[oak]] as a list in a list.
_BARE_LINKS = re.compile(
    r"^([ \t]*+(?:- +|[\w -]{1,80}: +))\[?((?:\[\[[^\[\]\n\"]++\]\][, ]*+)++)\]?$", re.MULTILINE
)


@dataclass(frozen=True, slots=True)
class Property:
    """One value of a key. A list gives several, and nested keys are joined by dots."""

    key: str
    value: str
    lines: tuple[int, int]
    """From the key's line to the value's last, counted from 0."""
    is_item: bool = False
    """Whether it is an item of a list."""


@dataclass(frozen=True, slots=True)
class FrontMatter:
    """What stands above a page's body."""

    properties: tuple[Property, ...] = ()
    body_line: int = 0
    """The first line of the body, counted from 0."""
    problem: str | None = None


@dataclass(slots=True)
class _Collection:
    """An open YAML mapping or list."""

    is_mapping: bool
    path: str
    line: int
    key: str | None = None


def read_front_matter(text: str, lines: list[str]) -> FrontMatter:
    """Read the YAML between dashes, then any ``key:: value`` lines that follow it."""
    matter = _read_yaml(text)
    start = matter.body_line
    while start < len(lines) and not lines[start].strip():
        start += 1
    fields: list[Property] = []
    for number in range(start, len(lines)):
        found = _FIELD_LINE.fullmatch(lines[number].rstrip())
        if not found or (fields and lines[number][0] == "-"):
            break
        fields.append(Property(found[1], (found[2] or "").strip(), (number, number)))
    if not fields:
        return matter
    return replace(matter, properties=(*matter.properties, *fields), body_line=start + len(fields))


def _read_yaml(text: str) -> FrontMatter:
    top = text[:MAX_FRONT_MATTER]
    stripped = top.lstrip()
    if not stripped.startswith("---") or not _FENCES.detect(stripped):
        return FrontMatter()
    try:
        source, _ = _FENCES.split(stripped)
    except ValueError:  # Never closed, so the dashes are a rule.
        return FrontMatter()
    first = top.count("\n", 0, len(top) - len(stripped))
    body_line = first + source.count("\n") + 1
    opening = next((line for line in source.split("\n") if line.strip()[:1] not in "#"), "")
    if source.strip() and not (_KEY_LINE.match(opening.strip()) or opening.startswith(("- ", "{"))):
        return FrontMatter()  # Prose between two rules.
    try:
        return FrontMatter(tuple(_properties(source, first)), body_line)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {first + mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        problem = (
            f"its front matter is not valid YAML{where} ({cause}), so it was read line by line"
        )
        return FrontMatter(tuple(_salvage(source, first)), body_line, problem)


def _properties(source: str, first: int) -> Iterator[Property]:
    """Follow the parser's events. They carry lines, and neither recurse nor expand aliases."""
    if "[[" in source:
        source = _BARE_LINKS.sub(lambda line: f'{line[1]}"{_escaped(line[2])}"', source)
    last = first + source.count("\n") - 1
    stack: list[_Collection] = []
    anchors: dict[str | None, str] = {}
    for event in yaml.parse(source, Loader=SafeLoader):
        if isinstance(event, yaml.CollectionEndEvent):
            stack.pop()
        if not isinstance(event, yaml.NodeEvent) or not event.start_mark or not event.end_mark:
            continue
        value = ""
        if isinstance(event, yaml.ScalarEvent):
            is_null = not event.style and event.value in ("null", "~")
            value = anchors[event.anchor] = "" if is_null else event.value
        elif isinstance(event, yaml.AliasEvent):
            value = anchors.get(event.anchor, "")[:MAX_NAME]
        path, line = _place(stack, value, min(first + event.start_mark.line, last))
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Collection(isinstance(event, yaml.MappingStartEvent), path or "", line))
            if len(stack) > MAX_YAML_DEPTH:
                raise yaml.YAMLError(f"nested over {MAX_YAML_DEPTH} deep")
        elif path is not None:
            end = first + event.end_mark.line - (event.end_mark.column == 0)
            is_item = bool(stack) and not stack[-1].is_mapping
            yield Property(path, value.strip(), (line, min(max(line, end), last)), is_item)


def _place(stack: list[_Collection], value: str, line: int) -> tuple[str | None, int]:
    """Return the key that the next node is a value of, or None if it is a key, and its line."""
    if not stack:
        return "", line
    parent = stack[-1]
    if not parent.is_mapping:
        return parent.path, parent.line
    if parent.key is None:
        parent.key, parent.line = value, line
        return None, line
    key, parent.key = parent.key, None
    return f"{parent.path}.{key}".strip(".")[:MAX_NAME], parent.line


def _escaped(value: str) -> str:
    return value.replace("\\", "\\\\")


def _salvage(source: str, first: int) -> Iterator[Property]:
    """Read broken YAML as its writer meant it: ``title: Plans: 2026`` is a title."""
    key, start = "", first + 1
    for number, line in enumerate(source.split("\n"), first):
        if found := _KEY_LINE.match(line):
            key, value, start = found[1].strip(), found[2].strip(), number
        else:
            value = line.strip().removeprefix("- ")
        is_list = value.startswith("[") and value.endswith("]") and not value.startswith("[[")
        for item in _ITEM.findall(value) if is_list else [value]:
            if (text := item.strip(" \"'")) not in ("", "|", ">", "|-", ">-"):
                yield Property(key, text, (start, number))
