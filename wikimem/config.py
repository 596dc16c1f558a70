"""The user's settings (a config.toml, overridden by WIKIMEM_* variables) and their machine.

Endpoints and keys are read here and never from a vault, because a vault may be untrusted.
"""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from wikimem.errors import WikimemError

VERSION = 1

Purpose = Literal["embed", "llm"]
"""The name of a table in the file, and of a group of variables: `[embed]`, WIKIMEM_EMBED_*."""

# The index records its own encoder, so `[embed]` names no model.
_SETTINGS = {"embed": ("url", "key"), "llm": ("url", "key", "model")}


@dataclass(frozen=True, slots=True)
class Endpoint:
    """An OpenAI-compatible server. The key and model are empty where none is set."""

    url: str = field(repr=False)
    key: str = field(default="", repr=False)
    model: str = ""

    @property
    def address(self) -> str:
        """The URL for messages, without the parts that can hold a secret."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def is_local(self) -> bool:
        """Whether it is on this machine."""
        from ipaddress import ip_address

        name = (urlsplit(self.url).hostname or "").rstrip(".")
        with suppress(ValueError):
            return ip_address(name).is_loopback or ip_address(name).is_unspecified
        return name == "localhost" or name.endswith(".localhost")


def endpoint(purpose: Purpose) -> Endpoint | None:
    """Give the user's endpoint for a purpose, if they have named one."""
    stored = {name: text.strip() for name, text in _read(config_file()).get(purpose, {}).items()}
    variables = {
        name: value.strip()
        for name in _SETTINGS[purpose]
        if (value := os.environ.get(f"WIKIMEM_{purpose}_{name}".upper()))
    }
    if "url" in stored and variables.get("url", stored["url"]) != stored["url"]:
        stored.pop("key", None)  # It was issued for the file's server, not for this one.
    settings = stored | variables
    if not settings.get("url"):
        return None
    found = Endpoint(**settings)
    places = f"Check WIKIMEM_{purpose.upper()}_* and [{purpose}] in {config_file()}."
    if not _is_web_address(found.url):
        raise WikimemError(f"The endpoint's URL is not like http://localhost:11434/v1. {places}")
    if not (found.key.isascii() and found.key.isprintable()):
        raise WikimemError(f"The endpoint's key has a character that cannot be sent. {places}")
    return found


def proxy_variable() -> str | None:
    """Name a variable that sets a proxy. Its value may hold a password."""
    names = (name for name, value in os.environ.items() if value)
    return next((n for n in names if n.lower() in ("https_proxy", "all_proxy", "http_proxy")), None)


def writable_folders() -> list[str] | None:
    """Give the folders that the user has opened to the page commands, if they have named any."""
    folders: list[str] | None = _read(config_file()).get("writable")
    return folders


def config_file() -> Path:
    """Give the place of the user's config.toml, which need not exist."""
    if file := os.environ.get("WIKIMEM_CONFIG"):
        return Path(file).expanduser()
    from platformdirs import user_config_path

    return user_config_path("wikimem", appauthor=False) / "config.toml"


def cache_folder() -> Path:
    """Give the cache folder that all vaults share. Everything in it can be fetched again."""
    if folder := os.environ.get("WIKIMEM_CACHE"):
        return Path(folder).expanduser()
    from platformdirs import user_cache_path

    return user_cache_path("wikimem", appauthor=False)


def state_file(name: str) -> Path:
    """Give the path of one of the files that last from one command to the next."""
    from platformdirs import user_state_path

    return user_state_path("wikimem", appauthor=False) / name


def cores() -> int:
    """Count the cores that this process may use, which in a container can be few."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        has_server = bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return has_server and parts.scheme in {"http", "https"} and url.isprintable()


def _read(file: Path) -> dict[str, Any]:
    import tomllib

    from bs4 import UnicodeDammit

    if not file.exists() and not os.environ.get("WIKIMEM_CONFIG"):
        return {}
    try:
        text = UnicodeDammit(file.read_bytes(), user_encodings=["utf-8"]).unicode_markup
        tables = tomllib.loads(text or "")
    except OSError as error:
        raise WikimemError(f"Cannot read {file}: {error.strerror}. Check the path.") from error
    except tomllib.TOMLDecodeError as error:
        raise WikimemError(f"{file} is not valid TOML: {error}. Correct that line.") from error

    if str(version := tables.pop("version", VERSION)) != str(VERSION):
        raise WikimemError(
            f"{file} has version {version!r}, and this wikimem reads {VERSION}. Upgrade wikimem."
        )
    folders = tables.pop("writable", None)
    if folders is not None and not (
        isinstance(folders, list) and all(isinstance(folder, str) for folder in folders)
    ):
        raise WikimemError(f'In {file}, `writable` must be a list of folders, such as ["wiki"].')
    for table, settings in tables.items():
        if table not in _SETTINGS or not isinstance(settings, dict):
            known = " or ".join(f"[{name}]" for name in _SETTINGS)
            raise WikimemError(f"{file} has an unknown entry {table!r}. Settings go under {known}.")
        for name, value in settings.items():
            if name not in _SETTINGS[table] or not isinstance(value, str):
                raise WikimemError(
                    f"{file} cannot have this {name!r} under [{table}]. "
                    f"That table takes {', '.join(_SETTINGS[table])}, each in quotes."
                )
    return tables | {"writable": folders}
