"""Reads the properties at the top of a page, and from them its title, aliases and tags."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import yaml
from frontmatter.default_handlers import SafeLoader, YAMLHandler

from wikimem.vault import logseq
from wikimem.vault.blocks import Block, BodyParser
from wikimem.vault.discovery import Dialect
from wikimem.vault.inline import printable
from wikimem.vault.limits import MAX_FRONT_MATTER, MAX_NAME, MAX_YAML_DEPTH
from wikimem.vault.links import with_relation
from wikimem.vault.page import Span, join

_FENCES = YAMLHandler(re.compile(r"^(?:-{3,}|\.{3})[ \t]*$", re.MULTILINE))
_KEY_LINE = re.compile(r"""["']?(\w[^:\n"']{0,80})["']?:(?:\s+|$)(.*)""")
_FIELD_LINE = re.compile(r"(?:- |  )?([^\W\d][\w./-]{0,59})::(?: (.*))?")
_ITEM = re.compile(r"\[\[[^\[\]]*\]\]|[^,\[\]]+")
# YAML would read an unquoted [[oak]] as a list in a list.
_BARE_LINKS = re.compile(
    r"^([ \t]*+(?:- +|[\w -]{1,80}: +))\[?((?:\[\[[^\[\]\n\"]++\]\][, ]*+)++)\]?$", re.MULTILINE
)

_TOML = re.compile(r"\+\+\+[ \t]*\n(.*?)^\+\+\+[ \t]*$", re.DOTALL | re.MULTILINE)
_KEY = r"(\**[^\W\d][\w ./-]{0,59}\**)::(?: +|$)"
_INLINE_FIELD = re.compile(
    rf"\[{_KEY}((?:\[\[[^\[\]]*\]\]|[^\[\]\n])*)\]|\({_KEY}([^()\n]*)\)"
    rf"|^[ \t>]*(?:[-*+] +)?{_KEY}(.*)",
    re.MULTILINE,
)
_CODE_SPAN = re.compile(r"`[^`\n]*`")
_OF_THE_PAGE = re.compile(r"(?i)id|collapsed|wikimem|date|updated|modified|created|published|日期")

_ALIAS_KEYS = ("alias", "aliases")
_TAG_KEYS = ("tag", "tags")

# Keys for programs: identifiers, file dates, and the settings of editors and site generators.
_UNSEARCHED_KEY = re.compile(
    r"title|(?:.*[._-])?(?:id|uid|uuid|guid|key|hash|url|slug)|date|time|timestamps?|lastmod"
    r"|(?:date[ _-]?)?(?:created|updated|modified|published)(?:[ _-]?(?:at|on|date|time))?"
    r"|last[ _-].*|permalink|layout|template(?:id)?|css.*|nav_.*|sidebar.*|weight|order|toc|draft"
    r"|publish|color|banner.*|cover|image|(?:pods|config|hide|search)(?:\..*)?|airtableid"
    r"|(?:excalidraw|kanban)-.*|sr-.*|dg-.*"
)
_LOGSEQ_KEY = re.compile(logseq.BOOKKEEPING)
_UNSEARCHED_VALUE = re.compile(
    r"true|false|yes|no|none|\d{9,}|[0-9a-f-]{24,}|\d{4}-\d\d-\d\d[T ]\d\d:[\d:.+Z -]*"
    r"|(?:[~.]*/|[\w.-]+/).*\.(?:md|pdf|png|jpe?g|svg|json|ya?ml|txt|html?)"
    r"|[\w.-]+\.(?:md|pdf|png|jpe?g|svg|json|ya?ml|txt|html?)|[~.]*/\S*",
    re.IGNORECASE,
)
_WIKILINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]]+)\]\]")
_NUMERIC = re.compile(r"[\d\s.,:/+-]*")
_PLACEHOLDER = re.compile(r"\{\{|<%|\$\{|\$FOAM_")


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
    """The properties above a page's body, and a warning if their YAML was invalid."""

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
    matter = _read_toml(text) if text.startswith("+++") else _read_yaml(text)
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


def _read_toml(text: str) -> FrontMatter:
    """Read Hugo's front matter. TOML's parser gives no lines, so each value gets its key's."""
    if not (found := _TOML.match(text[:MAX_FRONT_MATTER])):
        return FrontMatter()
    import tomllib

    lines = found[0].split("\n")
    starts = {
        line.partition("=")[0].strip(" \"'"): at for at, line in reversed([*enumerate(lines)])
    }
    try:
        values = list(_flattened("", tomllib.loads(found[1]), False))
    except (ValueError, RecursionError) as error:
        return FrontMatter((), len(lines), f"its front matter is not valid TOML ({error})")
    places = (starts.get(key.rpartition(".")[2], 0) for key, *_ in values)
    properties = (
        Property(k, v, (at, at), is_item)
        for (k, v, is_item), at in zip(values, places, strict=True)
    )
    return FrontMatter(tuple(sorted(properties, key=lambda item: item.lines)), len(lines))


def _flattened(key: str, value: object, is_item: bool) -> Iterator[tuple[str, str, bool]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flattened(f"{key}.{name}".lstrip("."), inner, False)
    elif isinstance(value, list):
        for inner in value:
            yield from _flattened(key, inner, True)
    else:
        yield key, str(value).lower() if isinstance(value, bool) else str(value), is_item


def inline_fields(blocks: Sequence[Block], text: str) -> Iterator[tuple[str, str]]:
    """Yield the `key:: value` fields in a page's body, but for those that would name or date it."""
    for block in (each for each in blocks if each.kind != "code") if "::" in text else ():
        for found in _INLINE_FIELD.finditer(_CODE_SPAN.sub("", text[block.start : block.end])):
            key, value = (part.strip(" *") for part in found.groups() if part is not None)
            if value and not _OF_THE_PAGE.fullmatch(key):
                yield key, value


def _read_yaml(text: str) -> FrontMatter:
    top = text[:MAX_FRONT_MATTER]
    # If two clones make one page, git's diff3 style puts its marker above the front matter.
    stripped = (top.partition("\n")[2] if top.startswith("<<<<<<< ") else top).lstrip()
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
        return FrontMatter(tuple(_parse_yaml(source, first)), body_line)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {first + mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        problem = (
            f"its front matter is not valid YAML{where} ({cause}), so it was read line by line"
        )
        return FrontMatter(tuple(_parse_line_by_line(source, first)), body_line, problem)


def _parse_yaml(source: str, first: int) -> Iterator[Property]:
    """Read YAML from parser events, which carry lines and neither recurse nor expand aliases."""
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
        path, line = _locate_node(stack, value, min(first + event.start_mark.line, last))
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append(_Collection(isinstance(event, yaml.MappingStartEvent), path or "", line))
            if len(stack) > MAX_YAML_DEPTH:
                raise yaml.YAMLError(f"nested over {MAX_YAML_DEPTH} deep")
        elif path is not None:
            end = first + event.end_mark.line - (event.end_mark.column == 0)
            is_item = bool(stack) and not stack[-1].is_mapping
            yield Property(path, value.strip(), (line, min(max(line, end), last)), is_item)


def _locate_node(stack: list[_Collection], value: str, line: int) -> tuple[str | None, int]:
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


def _parse_line_by_line(source: str, first: int) -> Iterator[Property]:
    """Read invalid YAML as its writer meant it: ``title: Plans: 2026`` is a title."""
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


def title_of(properties: Sequence[Property]) -> str:
    """Return the title that the properties give, or an empty string."""
    titles = (_WIKILINK.sub(r"\1", _one_line(value)) for value in _values(properties, ("title",)))
    return next((title for title in titles if title.strip()), "")


def aliases_of(properties: Sequence[Property]) -> tuple[str, ...]:
    """Return the page's aliases. A single value is split at commas, and list items are not."""
    values = _values(properties, _ALIAS_KEYS)
    if _is_single_value(properties, _ALIAS_KEYS):
        values = logseq.names(values[0])
    names = (_one_line(value.removeprefix("[[").removesuffix("]]")) for value in values)
    return tuple(dict.fromkeys(filter(None, names)))


def tags_of(properties: Sequence[Property], dialect: Dialect) -> tuple[str, ...]:
    """Return the tags, without their ``#``. Outside Logseq, ``tags: a b`` is two of them."""
    values = _values(properties, _TAG_KEYS)
    if (
        dialect != "logseq"
        and _is_single_value(properties, _TAG_KEYS)
        and not {",", "["} & set(values[0])
    ):
        values = values[0].split()
    names = (name for value in values for name in logseq.names(value))
    return tuple(dict.fromkeys(filter(None, map(_one_line, names))))


def is_dendron(properties: Sequence[Property]) -> bool:
    """Tell a Dendron note by the keys that Dendron gives every note."""
    values = {item.key: item.value for item in properties}
    return "id" in values and "desc" in values and values.get("created", "").isdigit()


def searchable_blocks(properties: Sequence[Property], title: str, body: BodyParser) -> list[Block]:
    """Return a ``key: value`` block for each property that a person might search for."""
    blocks = []
    has_words = False
    for (key, first), group in groupby(properties, lambda item: (item.key, item.lines[0])):
        items = list(group)
        values = join(_searchable_spans(key.lower(), items, title, body), ", ")
        if values.plain:
            has_words = has_words or bool(values.links) or not _NUMERIC.fullmatch(values.plain)
            span = join([Span(_one_line(key)), values], ": ")
            end = body.starts[items[-1].lines[1] + 1] - 1
            blocks.append(Block("prose", span, body.starts[first], end))
    # Numbers and dates alone would make a passage that matches nothing well.
    return blocks if has_words else []


def _searchable_spans(
    key: str, items: list[Property], title: str, body: BodyParser
) -> Iterator[Span]:
    if key in _ALIAS_KEYS:
        yield from map(Span, aliases_of(items))
    elif key in _TAG_KEYS and body.dialect == "logseq":
        for item in items:
            yield with_relation(body.inline.read(logseq.as_tag_links(item.value)), key)
    elif key != "title":
        hidden = _UNSEARCHED_KEY.fullmatch(key) or (
            body.dialect == "logseq" and _LOGSEQ_KEY.fullmatch(key)
        )
        for item in items:
            span = body.inline.read(item.value.replace("\n", " "))
            if span.links:
                yield with_relation(span, key)
            elif not (hidden or span.plain == title or _is_machine_value(span.plain)):
                yield Span(span.plain)


def _is_machine_value(value: str) -> bool:
    return len(value) <= MAX_NAME and _UNSEARCHED_VALUE.fullmatch(value) is not None


def _values(properties: Sequence[Property], keys: tuple[str, ...]) -> list[str]:
    values = (item.value for item in properties if item.key.lower() in keys)
    return [value for value in values if value and not _PLACEHOLDER.search(value)]


def _is_single_value(properties: Sequence[Property], keys: tuple[str, ...]) -> bool:
    in_list = any(item.is_item for item in properties if item.key.lower() in keys)
    return not in_list and len(_values(properties, keys)) == 1


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())[:MAX_NAME].rstrip()
