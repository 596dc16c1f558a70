"""Parses the target and the relation of a link, and resolves it to a page.

A handle is one way to address a page, such as its path, title or alias. A page has a set of
handles, and a link tries a list of them in order of preference. The index stores only keys, which
are shortened handles, so a link shares a key with every page that it could resolve to.
"""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from typing import Literal
from urllib.parse import unquote

from wikimem.text.folding import fold_link
from wikimem.text.time_phrases import MONTHS
from wikimem.vault.discovery import Dialect
from wikimem.vault.limits import MAX_NAME
from wikimem.vault.page import Link, Span

# Wikilinks leave out ".md", so only a known ending marks an attachment: [[Vue.js]] is a note.
_ATTACHMENT = re.compile(
    r"\.(?:png|jpe?g|gif|bmp|svg|webp|avif|heic|tiff?|ico|mp[34]|wav|m4[av]|og[gv]|flac|3gp|webm"
    r"|mov|mkv|avi|pdf|epub|canvas|base|docx?|xlsx?|pptx?|od[tsp]|csv|zip|gz|drawio|txt)\Z",
    re.IGNORECASE,
)
_OTHER_FILE = re.compile(
    r"\.(?!(?:mdx?|qmd|markdown|html?|pdf|canvas|txt)\Z)[a-z][a-z0-9]{0,9}\Z|\.3gp\Z", re.I
)
_EXTERNAL = re.compile(r"[a-z][a-z0-9+.-]*:|//|www\.", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{\{|<%|\$\{|\{%|\$FOAM_")
_DENDRON_VAULT = re.compile(r"^dendron://[^/]*/")
_UNPRINTABLE = re.compile(r"[\x00-\x1f]")
_MAX_DESTINATION = 9 * MAX_NAME  # Percent-encoded, a Chinese character takes nine.

_KEY = r"(?P<key>\w[\w ./-]{0,59}?) ?(?P<colons>::)(?=\s|$)"
_FIELD = re.compile(rf"^{_KEY}|(?<=\[){_KEY.replace('?P<', '?P<square_')}"
                    rf"|(?<=\(){_KEY.replace('?P<', '?P<round_')}", re.MULTILINE)  # fmt: skip
_FIELD_ENDS = {"": "\n", "square_": "]", "round_": ")"}

# "- part_of [[x]]", '- "grows near" [[x]]' and "- designer: [[x]]", but not "- prune [[x]]".
_BULLET_KEY = re.compile(
    r'(?:([^\W_]+(?:_[^\W_]+)+):?|"([^"]+)"|(\w[\w-]*(?: [\w-]+){0,2})[:：]) ?'
)
_BULLET_VERB = re.compile(r"(\w[\w-]*(?: [\w-]+){0,2}) ")
_BULLET_TAIL = re.compile(r"[.。]?$| ?[(（—–,，、;]| - | and ")
_MAX_KEY = 60

_Handle = tuple[Literal["path", "folder", "name", "title", "alias", "slug"], str]

_NOTE_SUFFIX = re.compile(r"\.(?:mdx?|qmd|markdown)\Z", re.IGNORECASE)
_DOCUMENT = re.compile(r"\.(?:pdf|canvas|txt)\Z", re.IGNORECASE)
"""Links name these with their ending."""
_BLOCK = re.compile(r"\^[\w-]{3,}\Z|\A\^.*")
"""In "oak^b1c2d3", and not in "Area in m^2"."""
_SITE_SUFFIX = re.compile(r"(?:(?:^|(?<=/))index)?\.html?\Z")
_SEPARATORS = re.compile(r"[\s_-]+")
_JOURNAL = re.compile(r"([0-9]{4})[_-](0[1-9]|1[0-2])[_-]([0-3][0-9])")
_INDEX_NAMES = ("index", "readme", "_index")


@dataclass(frozen=True, slots=True)
class PageNames:
    """A page that a link might lead to."""

    path: str
    title: str
    aliases: tuple[str, ...]
    kind: str = ""
    """The kind of memory page, or ``archive``. Empty for the user's own notes."""

    @property
    def names(self) -> tuple[str, ...]:
        """Its aliases without the ids of its Logseq blocks, by which only links find it."""
        return tuple(alias for alias in self.aliases if not alias.startswith("(("))


def wiki_target(inside: str, dialect: Dialect) -> tuple[str | None, str]:
    """Return the note that ``[[inside]]`` names, if it names one, and the words shown for it."""
    if _PLACEHOLDER.search(inside):
        return None, ""
    address, bar, label = (part.strip() for part in inside.replace("\\|", "|").partition("|"))
    if bar and (dialect == "dendron" or label.startswith("dendron://")):
        address, label = label, address
    address = _DENDRON_VAULT.sub("", address)
    # Logseq has no links to headings, so there [[C#]] is a whole name.
    name, *anchors = [address] if dialect == "logseq" else address.split("#")
    if len(anchors) == 1 and not anchors[0]:
        name = address
    name = _BLOCK.sub("", name).strip()
    headings = [anchor.strip(" :") for anchor in anchors if anchor[:1] not in ("", "^", "*")]
    label = label or " > ".join(filter(None, [name, *headings]))
    is_note = "://" not in name and (
        dialect == "dendron" or is_document(name) or not is_attachment(name)
    )
    return (name if is_note and name and len(name) <= MAX_NAME else None), label


def markdown_target(destination: str) -> str | None:
    """Return the note that ``[label](destination)`` names, if it names one."""
    if len(destination) > _MAX_DESTINATION or _EXTERNAL.match(destination):
        return None
    path = unquote(destination.partition("#")[0].partition("?")[0]).replace("\\", "/").strip()
    if _OTHER_FILE.search(path) or _PLACEHOLDER.search(path) or _UNPRINTABLE.search(path):
        return None
    return path if path and len(path) <= MAX_NAME and not path.startswith("((") else None


def is_attachment(name: str) -> bool:
    """Tell whether a name is that of a picture, a recording or a document."""
    return _ATTACHMENT.search(name) is not None


def is_document(name: str) -> bool:
    """Tell whether a name is that of an attachment which may be a page too."""
    return _DOCUMENT.search(name) is not None


def with_relation(span: Span, key: str) -> Span:
    """Give every link of a span the relation ``key``."""
    relation = key.strip().lower()[:_MAX_KEY] or "link"
    return replace(span, links=tuple(replace(link, relation=relation) for link in span.links))


def with_fields(span: Span) -> Span:
    """Read ``key:: value`` fields, whole lines and bracketed, and show them as ``key: value``."""
    if "::" not in span.plain:
        return span
    plain, links = span.plain, list(span.links)
    starts = [link.offset for link in links]
    dropped: list[int] = []
    fields = list(_FIELD.finditer(plain))
    for field, following in zip(fields, [*fields[1:], None], strict=False):
        form = (field.lastgroup or "").removesuffix("colons")
        colon = field.end() - 1
        first = bisect_left(starts, colon + 1)
        if first and starts[first - 1] + len(links[first - 1].label) > colon:
            continue
        dropped.append(colon)
        position, limit = colon, following.start() if following else len(plain)
        for index in range(first, bisect_left(starts, limit)):
            if _FIELD_ENDS[form] in plain[position : starts[index]]:
                break
            links[index] = replace(links[index], relation=field[f"{form}key"].lower())
            position = starts[index] + len(links[index].label)
    edges = zip([-1, *dropped], [*dropped, len(plain)], strict=True)
    moved = (
        replace(link, offset=link.offset - bisect_left(dropped, link.offset)) for link in links
    )
    return Span("".join(plain[start + 1 : end] for start, end in edges), tuple(moved), span.tags)


def with_bullet_key(span: Span, heading: str) -> Span:
    """Read a list item that is a key and then links. Under "Relations", any short phrase is one."""
    if not span.links or span.links[0].relation != "link" or span.links[0].offset > _MAX_KEY:
        return span
    first = span.links[0]
    lead = span.plain[: first.offset]
    key = _BULLET_KEY.fullmatch(lead)
    if not key and heading.lower() == "relations":
        key = _BULLET_VERB.fullmatch(lead)
    if not key or not _BULLET_TAIL.match(span.plain, first.offset + len(first.label)):
        return span
    count, end = 0, first.offset
    for link in span.links:
        if span.plain[end : link.offset].strip(" ,，、;") not in ("", "and"):
            break
        count, end = count + 1, link.offset + len(link.label)
    named = with_relation(Span(links=span.links[:count]), key[key.lastindex or 0])
    return replace(span, links=named.links + span.links[count:])


def page_keys(path: str, title: str, aliases: Iterable[str]) -> set[str]:
    """Return the keys under which links look for this page."""
    return {_key(value) for _, value in _page_handles(path, title, tuple(aliases))}


def link_keys(link: Link, source_path: str) -> set[str]:
    """Return the keys of every page that this link could lead to."""
    return {_key(value) for _, value in _link_handles(link, source_path)}


def resolve(link: Link, source_path: str, candidates: Iterable[PageNames]) -> str | None:
    """Return the path that a link leads to, which may be its own page's."""
    if len(matches := best_matches(link, source_path, candidates)) < 2:
        return next(iter(matches), None)
    folder = posixpath.dirname(source_path)
    spelling = _NOTE_SUFFIX.sub("", posixpath.basename(link.target))

    def preference(path: str) -> tuple[bool, bool, int, bool, str]:
        parent, name = posixpath.split(path)
        exact = _NOTE_SUFFIX.sub("", name) == spelling
        return parent != folder, not exact, path.count("/"), name != "index.md", path

    return min(matches, key=preference)


def best_matches(link: Link, source_path: str, candidates: Iterable[PageNames]) -> list[str]:
    """Return the paths of all pages that match a link best. The user's notes beat memory pages."""
    pages = [
        (page, _page_handles(page.path, page.title, tuple(page.aliases))) for page in candidates
    ]
    wanted = _link_handles(link, source_path) if pages else []
    for in_memory, handle in product((False, True), wanted):
        if fit := [p.path for p, has in pages if bool(p.kind) == in_memory and handle in has]:
            return fit
    return []


def file_title(path: str) -> str:
    """Return a file's name as a title, undoing Logseq's spelling of slashes and punctuation."""
    name = posixpath.basename(path)
    name = (_DOCUMENT if is_document(name) else _NOTE_SUFFIX).sub("", name)
    return unquote(name.removesuffix(".excalidraw").replace("___", "/"))


@lru_cache(maxsize=1 << 17)
def _page_handles(path: str, title: str, aliases: tuple[str, ...]) -> frozenset[_Handle]:
    """Return every handle by which a link can address this page."""
    stem = fold_link(_NOTE_SUFFIX.sub("", path))
    folder, name = posixpath.split(stem)
    handles: set[_Handle] = {("path", f"/{stem}")}
    handles.update(("name", ending) for ending in _path_suffixes(stem))
    if is_document(path):
        return frozenset(handles)
    handles.add(("name", fold_link(file_title(path))))
    if name in _INDEX_NAMES:
        handles.add(("folder", f"/{folder}"))
        handles.update(("folder", ending) for ending in _path_suffixes(folder) if ending)
    handles.add(("title", fold_link(title)))
    handles.update(("alias", fold_link(alias)) for alias in (*aliases, *_journal_names(name)))
    handles.update(("slug", _slug(fold_link(words))) for words in (name, title, *aliases))
    return frozenset(handles)


def _link_handles(link: Link, source_path: str) -> list[_Handle]:
    """List the handles that a link tries, in order of preference."""
    written = fold_link(link.target)
    target = _NOTE_SUFFIX.sub("", written)
    names_file = target != written
    if link.style == "markdown" and not names_file:
        target = _SITE_SUFFIX.sub("", target) or "."
    source = fold_link(_NOTE_SUFFIX.sub("", source_path))
    here = posixpath.dirname(source)
    anchored = target.startswith(("/", "./", "../")) or target in (".", "..")

    if target.startswith("/"):
        bases = [""]
    elif link.style == "markdown":
        # Site generators serve a/b.md as a/b/, so their links climb one folder more.
        bases = [here] + [""] * (not anchored) + [source] * (not names_file)
    else:
        bases = [here] if anchored else ["", here] if "/" in target else []
    places = [place for base in bases if (place := _join(base, target)) is not None]
    kinds: tuple[Literal["path", "folder"], ...] = ("path",) if names_file else ("path", "folder")
    wanted: list[_Handle] = [(kind, place) for place in places for kind in kinds]
    if target.endswith("/") and places:
        wanted.insert(0, ("folder", places[0]))
    if anchored:
        return wanted + [("title", written)] * (link.style == "wiki")
    name = target.rstrip("/")
    if link.style == "markdown":
        return [*wanted, ("name", name)]
    # A page about the file CLAUDE.md is called CLAUDE.md.md.
    wanted += [("name", name), ("name", written), ("title", written), ("alias", written)]
    wanted += [("folder", name), ("slug", _slug(name))]
    return wanted + [("name", name.partition("#")[0])] * ("#" in name[1:])


def _join(base: str, target: str) -> str | None:
    """Return a path from the vault's root, or nothing if it leaves the vault."""
    path = posixpath.normpath(posixpath.join(base, target.lstrip("/")))
    if path == ".." or path.startswith("../"):
        return None
    return "/" if path == "." else f"/{path}"


def _path_suffixes(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _journal_names(name: str) -> tuple[str, ...]:
    """List the names of a Logseq journal page: 2024_03_01.md is linked as [[Mar 1st, 2024]]."""
    if not (date := _JOURNAL.fullmatch(name)):
        return ()
    year, month, day = date[1], MONTHS[int(date[2]) - 1], int(date[3])
    nth = f"{day}{'th' if 10 < day < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"
    return (
        f"{month[:3]} {nth}, {year}",
        f"{month} {nth}, {year}",
        f"{nth} {month[:3]} {year}",
        date.expand(r"\1/\2/\3"),
        date.expand(r"\1年\2月\3日"),
    )


def _slug(text: str) -> str:
    return _SEPARATORS.sub(" ", text)


def _key(value: str) -> str:
    """Shorten a handle to its last two path segments, enough to tell one README from the others."""
    return _slug("/".join(value.split("/")[-2:]))
