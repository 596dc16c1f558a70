"""Generates queries from a vault's own words, and answers them by a plain scan of its files."""

import re
import unicodedata
from random import Random

HAN = "\u4e00-\u9fff"


def has(text, term, *, is_prefix=False):
    """Tell whether a text holds a term as whole words, by walking through its occurrences."""

    def is_letter(char):
        return char.isalnum() and unicodedata.east_asian_width(char) != "W"

    at = text.find(term)
    while at >= 0:
        before, after = text[at - 1 : at] or " ", text[at + len(term) :][:1] or " "
        starts = not (is_letter(term[0]) and is_letter(before))
        if starts and (is_prefix or not (is_letter(term[-1]) and is_letter(after))):
            return True
        at = text.find(term, at + 1)
    return False


class PlainScan:
    def __init__(self, root, paths, seed):
        self.random, self.texts = Random(seed), {}
        for path in paths:
            text = unicodedata.normalize("NFC", (root / path).read_text(encoding="utf-8-sig"))
            name = path.rpartition("/")[2].rpartition(".")[0]
            self.texts[path] = " ".join(f"{text} \0 {name}".lower().split())

    def query(self, depth=0):
        """Give a query, and the paths that meet it."""
        kind = self.random.choice(["term"] * (1 + 2 * depth) + ["and", "or", "not"])
        if kind == "term":
            return self.term()
        (one, ones), (other, others) = self.query(depth + 1), self.query(depth + 1)
        if kind == "or":
            return f"({one} OR {other})", ones | others
        return (
            (f"({one} {other})", ones & others)
            if kind == "and"
            else (f"({one} -{other})", ones - others)
        )

    def term(self):
        path = self.random.choice(list(self.texts))
        kind = self.random.choice(["word", "word", "prefix", "phrase", "phrase", "path"])
        if kind == "path":
            part = self.random.choice(path.split("/"))[:6].lower()
            return f'path:"{part}"', {each for each in self.texts if part in each.lower()}
        pattern = rf"[a-z]{{2,20}}|[{HAN}]{{2}}"
        if kind == "phrase":
            pattern = rf"[a-z]{{1,20}}[,.]? [a-z]{{1,20}}|[{HAN}]{{2}}[，。]?[{HAN}]{{2}}"
        term = self.random.choice(re.findall(pattern, self.texts[path]) or ["absent"])
        term = term[:4] if kind == "prefix" else term
        written = {"word": term, "prefix": f"{term}*", "phrase": f'"{term}"'}[kind]
        return written, {
            p for p, text in self.texts.items() if has(text, term, is_prefix=kind == "prefix")
        }
