"""What the inside of a link names."""

import re
from urllib.parse import unquote

from wikimem.vault.discovery import Dialect
from wikimem.vault.limits import MAX_NAME

# Wikilinks leave out ".md", so only a known ending marks an attachment: [[Vue.js]] is a note.
_ATTACHMENT = re.compile(
    r"\.(?:png|jpe?g|gif|bmp|svg|webp|avif|heic|tiff?|ico|mp[34]|wav|m4[av]|og[gv]|flac|3gp|webm"
    r"|mov|mkv|avi|pdf|epub|canvas|base|docx?|xlsx?|pptx?|od[tsp]|csv|zip|gz|drawio|txt)\Z",
    re.IGNORECASE,
)
_OTHER_FILE = re.compile(r"\.(?!(?:md|markdown|html?)\Z)[a-z][a-z0-9]{0,9}\Z|\.3gp\Z", re.I)
_EXTERNAL = re.compile(r"[a-z][a-z0-9+.-]*:|//|www\.", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{\{|<%|\$\{|\{%|\$FOAM_")
_DENDRON_VAULT = re.compile(r"^dendron://[^/]*/")
_UNPRINTABLE = re.compile(r"[\x00-\x1f]")
_MAX_DESTINATION = 9 * MAX_NAME  # Percent-encoded, a Chinese character takes nine.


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
    name = name.partition("^")[0].strip()
    headings = [anchor.strip(" :") for anchor in anchors if anchor[:1] not in ("", "^", "*")]
    label = label or " > ".join(filter(None, [name, *headings]))
    is_note = "://" not in name and (dialect == "dendron" or not is_attachment(name))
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
