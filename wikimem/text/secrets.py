"""Recognises keys and passwords by their form. The memory model knows those told in plain words."""

import re

MASK = "[masked]"

# In each alternative, the one group is the secret.
_SECRET = re.compile(
    r"(-----BEGIN [A-Z ]*PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\Z))"
    r"|://[^\s/:@]*:([^\s/@]+)@"
    r"|\b((?:[sprw]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|AKIA|AIza|eyJ)"
    r"(?=[\w-]*[A-Z\d])[\w-]{12,}(?:\.[\w-]{8,})*)"
    r"|(?<![\w/-])(?=\w*[a-z])(?=\w*[A-Z])(?=(?:[A-Za-z]*\d){3})([A-Za-z\d]{24,})\b"
    r"|\b(?:Bearer|Authorization: Basic) (?=\S*[\d=])([\w.~+/=-]{12,})"
    r"|(?:PASSWORD|PASSWD|SECRET|TOKEN|_KEY)=[\"']?([^\s\"'$<{][^\s\"']{3,})"
    r"|(?i:(?:pass(?:word|wd|phrase|code)|\bpin\b|secret|token|密码|口令|密钥"
    r"|(?:api|access|secret|private)[ _-]?key)(?: for [\w .-]{1,30}?)?"
    r"[\"']? *(?:[:=：是为]|\bis\b) *(?=[!-~]*[\d_!@#$%])([!-~]{4,}))",
    re.ASCII,
)


def holds_secret(text: str) -> bool:
    """Tell whether a text has something shaped like a key, or a value given as a password."""
    return bool(_SECRET.search(text))


def masked(text: str) -> str:
    """Put a mark in place of each such key or value."""

    def mask(found: re.Match[str]) -> str:
        start, end = found.span(found.lastindex or 0)
        return text[found.start() : start] + MASK + text[end : found.end()]

    return _SECRET.sub(mask, text)
