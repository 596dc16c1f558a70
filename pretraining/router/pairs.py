"""The router's training pairs: generated from predicates, and written freely."""

from dataclasses import dataclass
from itertools import permutations
from random import Random

from pretraining.router.claims import Claims, relation
from pretraining.router.predicates import predicates
from pretraining.router.values import Values, lines
from pretraining.router.wording import UnsayableError, Wording
from wikimem.memory.router.classifier import Relation
from wikimem.memory.router.word_features import Lexicon

# The relation of the text to the fact, and of the fact to the text.
_SIGNS = {
    "=": (Relation.SAME, Relation.SAME),
    "<": (Relation.SAME, Relation.APART),
    "!": (Relation.CHANGED, Relation.CHANGED),
    "?": (Relation.RIVAL, None),
    "+": (Relation.APART, Relation.APART),
}


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled pair."""

    text: str
    fact: str
    relation: Relation


def generated(lexicon: Lexicon, count: int, seed: str) -> list[Example]:
    """Make pairs, each in both directions."""
    values, random = Values(lexicon), Random(seed)
    claims, wording = Claims(list(predicates()), values, random), Wording(values, random)
    examples: list[Example] = []
    while len(examples) < count:
        one, other = claims.pair()
        try:
            text, fact = wording.pair(one, other)
        except UnsayableError:
            continue
        if text != fact:
            examples.append(Example(text, fact, relation(one, other)))
            examples.append(Example(fact, text, relation(other, one)))
    return examples


def compatible() -> list[Example]:
    """Pair the facts of each profile. Most pairs that a full memory meets are of this sort."""
    pairs = (pair for line in lines("profiles.txt") for pair in permutations(line.split(" | "), 2))
    return [Example(*pair, Relation.APART) for pair in pairs]


def written() -> list[Example]:
    """Read the freely written pairs, each in both directions."""
    examples = []
    for line in lines("written.txt"):
        sign, fact, text = line.split(" | ")
        forward, backward = _SIGNS[sign]
        examples.append(Example(text, fact, forward))
        if backward is not None:
            examples.append(Example(fact, text, backward))
    return examples
