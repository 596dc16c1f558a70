"""How much of a vault is not English, for its default encoder, and what language a text is in.

Words in another script, and the function words of other languages, are weighed against English
function words. Code, names and lists of terms have neither, so they count for no language.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from wikimem.text.scripts import COUNTED_BY_CHARACTER, COUNTED_BY_WORD
from wikimem.text.words import STOP_WORDS

_ALSO_FOREIGN = frozenset(
    {"a", "all", "am", "any", "do", "had", "me", "no", "nor", "s", "so", "t", "us"}
)
"""English stop words that are common in another language too, and so no evidence of either."""
_ENGLISH = frozenset(filter(str.isascii, STOP_WORDS)) - _ALSO_FOREIGN
# The commonest words of languages written in Latin letters, less any that English or code uses.
_OTHER = frozenset(
    """der das und ist nicht ein eine einer einen einem den dem des mit von zu zum zur auf für im
    sich auch wird werden sind oder bei nach aus wenn dass ich wir als über nur kann
    le la les un une et est du au aux dans pour que qui sur avec ce cette sont je nous vous il ne
    de en el los las una del por para con es se su al como más pero está
    di che della delle dei degli gli è sono nel nella alla anche questo
    uma não da dos das ao na mais são foi
    het een van voor niet zijn met ook naar wordt dat ik te
    och att är på för som inte det av og er ikke til af har jeg jag
    się nie jest że przez dla oraz czy od jak po ze jsou jako nebo za
    ja ei että oli myös kun mutta ovat az és hogy egy nem
    ve bir bu için ile olarak çok și în cu pe este că
    yang dan dengan untuk dari ini itu tidak adalah
    và của là các trong được có không cho những một""".split()  # noqa: SIM905
)
# Whole words only: one that is joined to another is part of an identifier or an address.
_WORD = re.compile(r"(?<![^\s(\"„“«])[^\W\d_]+(?![^\s,.;:!?)\"”“»])(?!\.\w)")
_UNSPACED = f"[{COUNTED_BY_CHARACTER}]"
_SPACED = f"[{COUNTED_BY_WORD}]{{2,}}"
_CHARACTERS_PER_WORD = 1.6
# About one word in three of running prose is a function word.
_WORDS_PER_FUNCTION_WORD = 3
# Less than this in a line is a name or a term: "Tokyo (東京)".
_FEWEST_WORDS = 4

# For each language in Latin letters that has a stemmer: its commonest words that English does not
# use, and, after the bar, the letters that point to it.
_SIGNS = {
    "catalan": "els amb dels per una que les més però aquest també és són | ç à è ò",
    "czech": "je se na že jsou jako nebo za ale jsem byl jsme ve od po | ě ř ů č š ž ý",
    "danish": "og er ikke til af har jeg det en et på med som den vi fra | æ ø å",
    "dutch_porter": "de het een van voor niet zijn met ook naar wordt dat ik te en op wij heb |",
    "finnish": "ja ei että oli myös kun mutta ovat olen tämä hän kanssa | ä ö",
    "french": """le la les un une et est du au aux dans pour que qui sur avec ce cette sont je nous
        vous il elle ne pas de des en ont mes mon ses hier | é è ê à ç œ ù â î ô û""",
    "german": """der die das und ist nicht ein eine einer einen einem den dem des mit von zu zum zur
        auf für im sich auch wird werden sind oder bei nach aus wenn dass ich wir als über nur kann
        habe haben wurde wurden vom beim es sie er noch heute gestern mein meine | ä ö ü ß""",
    "hungarian": "az és hogy egy nem van meg volt csak már | ő ű á é ö ü",
    "indonesian": "yang dan dengan untuk dari ini itu tidak adalah di ke saya kami |",
    "italian": """il lo la le gli di che della delle dei degli del è sono nel nella alla anche
        questo un una per con ho ha abbiamo al sul ieri | à è ì ò ù""",
    "norwegian": "og er ikke til av har jeg det en et på med som den vi fra | æ ø å",
    "polish": "się nie jest że przez dla oraz czy od jak po ze na są w z | ą ę ł ń ś ź ż ć",
    "portuguese": """uma um não da dos das ao na mais são foi de em que para com os se por eu ontem
        nas nos | ã õ ç á é ê í ó ú""",
    "romanian": "și în cu pe este că de la un nu din sunt pentru | ă ș ț î â",
    "spanish": """de en el la los las un una del por para con es se su al como más pero está que y
        muy ayer hoy mis mi están | ñ á é í ó ú""",
    "swedish": "och att är på för som inte det av jag en ett med har till vi den | å ä ö",
    "turkish": "ve bir bu için ile olarak çok daha ama gibi | ı ğ ş ç ö ü",
}
LATIN_LANGUAGES = tuple(_SIGNS)
"""By the names of their Snowball stemmers."""


def latin_languages(text: str, fewest_signs: int) -> frozenset[str]:
    """Name the languages that a text has most signs of, unless it has more of English.

    A sign is a function word or a letter. Languages that tie are all named.
    """
    languages_of, lower = _languages_by_sign(), text.lower()
    found = set(_WORD.findall(lower))
    letters = () if lower.isascii() else {char for char in lower if not char.isascii()}
    signs = Counter(name for sign in found.union(letters) for name in languages_of.get(sign, ()))
    most = max(signs.values(), default=0)
    if most < fewest_signs or most < len(found & _ENGLISH):
        return frozenset()
    return frozenset(name for name, count in signs.items() if count == most)


def is_foreign_function_word(word: str) -> bool:
    """Tell whether a word in lower case is among the commonest of another language."""
    return word in _OTHER or word in _languages_by_sign()


@cache
def _languages_by_sign() -> dict[str, list[str]]:
    languages_of: dict[str, list[str]] = {}
    for name, signs in _SIGNS.items():
        for sign in set(signs.split()) - {"|"}:
            languages_of.setdefault(sign, []).append(name)
    return languages_of


def foreign_share(texts: Iterable[str]) -> float:
    """Estimate the share of the prose, in words, that is not English: 0 if there is none."""
    prose = foreign = 0.0
    for text in texts:
        for line in text.splitlines():
            english, other = _count_words(line)
            prose += english + other
            if other >= _FEWEST_WORDS and other > english:
                foreign += english + other
    return foreign / prose if prose else 0.0


def _count_words(line: str) -> tuple[float, float]:
    """Estimate how many words of English, and of other languages, a line has."""
    words = _WORD.findall(line)
    english = sum(word in _ENGLISH for word in words)
    # Between two capitals, a word is part of a name: "Ludwig van Beethoven".
    hits = [
        word
        for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False)
        if (word in _OTHER or _is_accented(word)) and not (before.istitle() and after.istitle())
    ]
    # One word over and over, or any word near an assignment, is a variable.
    latin = len(hits) if len(set(hits)) > 1 and "=" not in line else 0
    other = latin * _WORDS_PER_FUNCTION_WORD + _words_beyond_latin(line)
    return english * _WORDS_PER_FUNCTION_WORD, other


def _words_beyond_latin(line: str) -> float:
    if line.isascii():
        return 0
    return len(re.findall(_SPACED, line)) + len(re.findall(_UNSPACED, line)) / _CHARACTERS_PER_WORD


def _is_accented(word: str) -> bool:
    """Catch the languages whose function words are few, or not listed."""
    return not word.isascii() and word.islower() and min(word) <= "z"
