"""The errors that callers catch."""

import sys


class WikimemError(Exception):
    """A failure that the user can act on. Its message names the cause and the next step."""


class EncoderUnavailableError(WikimemError):
    """The encoder is unavailable for now. Keyword and graph search can go on without it."""


def missing_extra(what: str, extra: str) -> str:
    """Say how to add an extra, by the tool that this copy was installed with."""
    from pathlib import Path

    command = f'pip install ".[{extra}]"'
    if Path(sys.prefix, "uv-receipt.toml").exists():
        command = f'uv tool install --force ".[{extra}]"'
    elif Path(sys.prefix, "pipx_metadata.json").exists():
        command = f'pipx install --force ".[{extra}]"'
    return f"{what} needs the extra `{extra}`. Run `{command}` in a clone of wikimem."
