"""Logseq's ``key:: value`` properties."""

import re

from wikimem.vault.discovery import Dialect

BOOKKEEPING = (
    r"id|collapsed|heading|background-\w+|(?:created|updated)[-_]at|card-[\w-]+|query-[\w-]+"
    r"|logseq\.[\w.-]+|template-including-parent|ls-type|hl-\w+|filters|icon|public|todo|doing"
    r"|done|now|later|exclude-from-graph-view"
)
"""The properties that Logseq writes for its own use."""

_LOGBOOK = r"^[ \t]*:LOGBOOK:(?:\n[ \t]*(?:CLOCK:|\* State|:END:).*)*"
_OWN_LINES = re.compile(rf"^[ \t]*(?:{BOOKKEEPING})::.*|{_LOGBOOK}", re.MULTILINE)
# Pages copied out of Logseq keep these, while a Dataview user's "done:: Friday" is content.
_UNMISTAKABLE = re.compile(
    rf"^[ \t]*(?:id:: [0-9a-f-]{{36}}|collapsed:: \w+)$|{_LOGBOOK}", re.MULTILINE
)
_TAGS_LINE = re.compile(r"^([ \t]*tags:: )(.*)", re.MULTILINE | re.IGNORECASE)
_NAME = re.compile(r"#?\[\[([^\[\]]+)\]\]|((?:[^,，\[#]|(?<=\S)#)+)")


def without_bookkeeping(source: str, dialect: Dialect) -> str:
    """Blank the lines of a block that Logseq does not show."""
    return (_OWN_LINES if dialect == "logseq" else _UNMISTAKABLE).sub("", source)


def names(value: str) -> list[str]:
    """Split a value such as ``elm, [[wild cherry]] #oak`` into its names."""
    found = ((bracketed or bare).strip(' \t"') for bracketed, bare in _NAME.findall(value))
    return [name for name in found if name]


def as_tag_links(value: str) -> str:
    """Spell out that in Logseq every tag is a link to a page."""
    return ", ".join(f"#[[{name}]]" for name in names(value))


def with_tag_links(source: str) -> str:
    """Apply `as_tag_links` to the ``tags::`` line of a block."""
    return _TAGS_LINE.sub(lambda line: line[1] + as_tag_links(line[2]), source)
