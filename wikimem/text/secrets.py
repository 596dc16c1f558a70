"""Recognises keys and passwords by their form. The memory model knows those told in plain words."""

import re

MASK = "[masked]"

_NAME = (
    r"(?i:pass(?:word|wd|phrase|code)|_pass\b|_pwd\b|\bpin\b|secret|token|密码|口令|密钥"
    r"|(?:api|access|secret|private)[ _-]?key)"
)
_PASSWORD = r"(?i:pass(?:word|wd|phrase))"
# In each form, the one group is the secret.
_FORMS = (
    r"(-----BEGIN [A-Z ]*PRIVATE KEY(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\Z))",
    r"://[^\s/:@]*:([^\s/]+)@",
    r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/([\w/-]+)",
    r"\b((?:[sprw]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hf_|npm_|AKIA|AIza|eyJ)"
    r"(?=[\w-]*[A-Z\d])[\w-]{12,}(?:\.[\w-]{8,})*)",
    r"(?<![\w/-])(?=\w*[a-z])(?=\w*[A-Z])(?=(?:[A-Za-z]*\d){3})([A-Za-z\d]{24,})\b",
    r"\b(?:Bearer|Authorization: Basic) (?=\S*[\d=])([\w.~+/=-]{12,})",
    # In files and commands.
    rf"{_NAME}[\"']? *[:=] *[\"']([^\"'\n$<{{][^\"'\n]{{3,200}})[\"']",
    r"(?:PASS(?:WORD|WD)?|SECRET|TOKEN|_KEY)=([^\s\"'$<{][^\s\"']{3,})",
    rf"<{_NAME}>([^<\n]+)<",
    rf"--(?:{_PASSWORD}|token|api-key)[ =]([^\s$<-]\S*)",
    r"\bmysql\w* [^\n]{0,200}?(?<= )-p(\S+)",
    r"\bcurl [^\n]{0,200}?(?<= )(?:-u|--user) [^\s:]+:(\S+)",
    rf"(?m:{_PASSWORD}: +(?!str|bool|int)([A-Za-z]{{8,}})$)",
    # In prose, where only a value with a digit or a sign can be told from a word.
    rf"{_NAME}(?: for [\w .-]{{1,30}}?)?[\"'*]* *(?:[:=：是为]|\bis\b)[ *`]*"
    r"(?=[!-~]*[\d_!@#$%])([!-_a-~]{4,})",
)
_SECRET = re.compile("|".join(_FORMS), re.ASCII)


def holds_secret(text: str) -> bool:
    """Tell whether a text has something shaped like a key, or a value given as a password."""
    return bool(_SECRET.search(text))


def masked(text: str) -> str:
    """Put a mark in place of each such key or value."""

    def mask(found: re.Match[str]) -> str:
        start, end = found.span(found.lastindex or 0)
        return text[found.start() : start] + MASK + text[end : found.end()]

    return _SECRET.sub(mask, text)
