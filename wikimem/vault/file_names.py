"""File names and links, where macOS and Windows have rules of their own."""

import os
import re
import stat
from contextlib import suppress
from pathlib import Path

from wikimem.text.folding import compose

# What Windows forbids in a file's name, and what would end or split a [[link]] to it.
_UNSAFE = re.compile(r'[\x00-\x1f\x7f-\x9f\ud800-\udfff/\\:*?"<>|#^\[\]%`\u202a-\u202e]+')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
_JUNCTION = 0xA0000003
"""The reparse tag of a Windows junction, which `is_symlink` does not count."""
_NAME_BYTES = 150
"""File systems stop at 255, and a name may yet gain a number and the mark of the archive."""


def file_name(name: str) -> str:
    """Turn any text into a safe file name, which is not hidden and cannot leave its folder."""
    safe = " ".join(_UNSAFE.sub(" ", compose(name)).split()).lstrip(". ")
    safe = safe.encode()[:_NAME_BYTES].decode(errors="ignore").rstrip(". ")
    return f"_{safe}" if _DEVICE.match(safe) else safe or "Untitled"


def is_link(path: str | Path) -> bool:
    """Tell whether a path is a symbolic link or a junction."""
    with suppress(OSError, ValueError):
        status = os.lstat(path)
        return stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION
    return False


class DiskSpelling:
    """Spells paths as a disk that ignores case takes them, on any disk, since vaults get synced."""

    def __init__(self, root: Path) -> None:
        self._root, self._names = root, dict[str, dict[str, str]]()

    def __call__(self, path: str) -> str:
        """Put in the spelling of each folder or file that is there in another case."""
        spelt = ""
        for part in path.split("/"):
            names = self._listing(spelt)
            spelt += f"{names.get(part) or names.get('/' + part.lower(), part)}/"
        return spelt[:-1]

    def _listing(self, folder: str) -> dict[str, str]:
        """Map each name to itself and, after a slash, its lower case to it."""
        if folder not in self._names:
            names = []
            with suppress(OSError):
                names = os.listdir(self._root / folder)  # noqa: PTH208 - it is several times faster.
            self._names[folder] = {f"/{n.lower()}": n for n in names} | {n: n for n in names}
        return self._names[folder]
