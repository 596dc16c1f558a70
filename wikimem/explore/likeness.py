"""Which page a misspelt name was meant for."""

import re
from collections.abc import Iterable

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA

from wikimem.text.folding import fold
from wikimem.text.scripts import is_unspaced
from wikimem.vault.resolve import Candidate, file_title

_SEPARATORS = re.compile(r"[\W_]+")
_NUMBER = re.compile(r"\d+")

_WORTH_SHOWING, _WORTH_SHOWING_UNSPACED = 70, 50
"""Of 100. One wrong character is half of many a Chinese name."""

_LETTERS_A_SLIP, _CHARACTERS_A_SLIP, _MAX_SLIPS = 5, 3, 2
"""A name may hold one slip for so many letters, or Chinese characters, and still be a typo."""


class Spellings:
    """The file names, titles and aliases of pages, whatever their case and punctuation."""

    def __init__(self, pages: Iterable[Candidate]) -> None:
        self._paths: dict[str, str] = {}
        for page in sorted(pages, key=lambda page: bool(page.kind)):
            for name in (file_title(page.path), page.title, *page.aliases):
                self._paths.setdefault(_plain(name), page.path)
        self._paths.pop("", None)
        self._names = list(self._paths)

    def __len__(self) -> int:
        return len(self._names)

    def near(self, name: str, limit: int) -> list[str]:
        """Give pages to choose from: those with a like name, and those whose name holds this."""
        if not (wanted := _plain(file_title(name))):
            return []
        bar = _WORTH_SHOWING_UNSPACED if is_unspaced(wanted[-1]) else _WORTH_SHOWING
        alike = process.extract(wanted, self._names, scorer=fuzz.ratio, score_cutoff=bar)
        holding = sorted((each for each in self._names if wanted in each), key=len)
        names = [*self._typos(wanted), *holding[:limit], *(each for each, _, _ in alike)]
        return list(dict.fromkeys(self._paths[each] for each in names))[:limit]

    def likely(self, name: str) -> str | None:
        """Give the page of which this name is a typo, or that has moved from this path."""
        return next((self._paths[each] for each in self._typos(_plain(file_title(name)))), None)

    def _typos(self, wanted: str) -> list[str]:
        characters = sum(map(is_unspaced, wanted))
        room = characters / _CHARACTERS_A_SLIP + (len(wanted) - characters) / _LETTERS_A_SLIP
        slips = min(int(room), _MAX_SLIPS)
        close = process.extract(wanted, self._names, scorer=OSA.distance, score_cutoff=slips)
        # Another number makes another page: "2024-03-02" is no typo of "2024-03-01".
        return [name for name, _, _ in close if _NUMBER.findall(name) == _NUMBER.findall(wanted)]


def _plain(name: str) -> str:
    return _SEPARATORS.sub(" ", fold(name)).strip()
