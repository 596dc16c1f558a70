"""Reads a vault's own settings. A vault may be untrusted, so no setting names a server or code."""

from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path, PureWindowsPath

from wikimem.errors import WikimemError
from wikimem.progress import log

VERSION = 1

HOME = ".wikimem"
FILE = f"{HOME}/config.toml"

FILE_TYPES = ("mdx", "qmd", "canvas", "pdf", "txt")
"""By their endings. The last is read only if the settings ask for it."""

_TYPE_DESCRIPTIONS = {
    str: "a name in quotes",
    int: "a whole number, 0 or more",
    bool: "true or false",
    list: "a list in brackets",
}


@dataclass(frozen=True, slots=True)
class Settings:
    """What `.wikimem/config.toml` holds."""

    encoder: str = ""
    """The encoder that the user chose. Without one, wikimem picks by the language of the notes."""
    memory_folder: str = "memory"
    fade_days: int = 90
    """The unit of time of the forgetting curve. With 0, nothing fades."""
    keep_questions: bool = True
    """Whether `ask` writes to the journal."""
    file_types: list[str] = field(default_factory=lambda: list(FILE_TYPES[:-1]))
    """The kinds of file that are read. Markdown always is."""


def read_settings(root: Path) -> Settings:
    """Read the settings, or give the defaults if there are none."""
    if not (file := root / FILE).exists():
        return Settings()
    import tomllib

    try:
        values = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise WikimemError(f"{file} is not valid TOML: {error}. Correct it.") from error
    if str(values.get("version", VERSION)) != str(VERSION):
        raise WikimemError(f"{file} has a newer format than this one. Upgrade wikimem.")
    defaults = asdict(Settings())
    if unknown := tuple(name for name in values if name not in (*defaults, "version")):
        _warn_of_unknown(file, unknown)
    known = {name: values.get(name, default) for name, default in defaults.items()}
    for name, value in known.items():
        kind = type(defaults[name])
        if type(value) is not kind or (kind is int and value < 0):
            raise WikimemError(f"In {file}, `{name}` must be {_TYPE_DESCRIPTIONS[kind]}.")
    if wrong := [kind for kind in known["file_types"] if kind not in ("md", *FILE_TYPES)]:
        raise WikimemError(
            f"In {file}, `file_types` has {wrong[0]!r}. It takes {', '.join(FILE_TYPES)}."
        )
    folder = PureWindowsPath(known["memory_folder"])  # It takes both kinds of slash.
    if folder.anchor or not folder.parts or any(part[0] == "." for part in folder.parts):
        raise WikimemError(f"In {file}, `memory_folder` must be a visible folder in the vault.")
    return replace(Settings(**known), memory_folder=folder.as_posix())


@cache
def _warn_of_unknown(file: Path, names: tuple[str, ...]) -> None:
    """Warn once, although the settings are read for every question."""
    log.warning(
        "%s has %s, which wikimem ignores. It takes %s, above any [table]. "
        "Servers, keys and `writable` go in your own config.toml.",
        file,
        ", ".join(f"`{name}`" for name in names),
        ", ".join(asdict(Settings())),
    )
