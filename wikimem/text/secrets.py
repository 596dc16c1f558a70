"""Recognises keys and passwords by their form. The memory model knows those told in plain words."""

import re

_SECRET = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY|://[^\s/:@]+:[^\s/@]+@"
    r"|\b(?:[sprw]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|AKIA|AIza|eyJ)"
    r"(?=[\w-]*[A-Z\d])[\w-]{12,}"
    r"|(?<![\w/-])(?=\w*[a-z])(?=\w*[A-Z])(?=(?:[A-Za-z]*\d){3})[A-Za-z\d]{24,}\b"
    r"|(?i:(?:pass(?:word|wd|phrase|code)|\bpin\b|secret|token|api[ _-]?key|密码|口令|密钥)"
    r"(?: for [\w .-]{1,30}?)?[\"']? *(?:[:=：是为]|\bis\b) *(?=[!-~]*[\d_!@#$%])[!-~]{4,})",
    re.ASCII,
)


def holds_secret(text: str) -> bool:
    """Tell whether a text has something shaped like a key, or a value given as a password."""
    return bool(_SECRET.search(text))
