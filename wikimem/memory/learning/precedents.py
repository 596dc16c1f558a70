"""What was said of this question before, and of questions like it."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wikimem.memory.learning.keys import name_key, question_key
from wikimem.retrieve.matches import Matches
from wikimem.store.learned import Digest, Judged

_NEAREST = 16
_LEAST_LIKENESS = 0.25
"""Questions that share less have only a common word or two between them."""


class Like(NamedTuple):
    """A page that helped with another question."""

    likeness: float
    """Of the two questions, from 0 to 1, times the page's reward."""
    companions: Sequence[int]
    """All the pages that helped with it."""


class Precedents(NamedTuple):
    """Pages are given by their rows in the index."""

    verdicts: Mapping[int, Judged]
    """The last word on each page, for this very question."""
    rewards: Mapping[int, float]
    """The mean of what each page earned for it in episodes."""
    likes: Mapping[int, Like]


def precedents(digest: Digest, matches: Matches) -> Precedents:
    """Look a question up."""
    own = digest.lessons_of(question_key(matches.question.text))
    alike = _alike(digest, matches, own)
    verdicts, rewards, helped = {}, defaultdict(list), defaultdict(list)
    for said in digest.judged([*own, *alike]):
        if said.lesson in alike:
            helped[said.lesson] += [said] * (said.reward > 0)
        elif said.is_chosen:
            verdicts[said.row] = said
        else:
            rewards[said.row].append(said.reward)
    likes: dict[int, Like] = {}
    for lesson, pages in helped.items():
        companions = [said.row for said in pages]
        for said in pages:
            like = Like(alike[lesson] * said.reward, companions)
            likes[said.row] = max(like, likes.get(said.row, like))
    return Precedents(verdicts, {row: sum(r) / len(r) for row, r in rewards.items()}, likes)


def _alike(digest: Digest, matches: Matches, own: Sequence[int]) -> dict[int, float]:
    """Find other lessons by their terms: the mean of each question's share in the other."""
    lexical = matches.lexical
    weights = dict(zip(map(name_key, lexical.terms), lexical.weights.tolist(), strict=True))
    shares: Counter[int] = Counter()
    for term, weight in weights.items():
        shares.update(dict.fromkeys(digest.lessons_with(term), weight))
    nearest = [lesson for lesson, _ in shares.most_common(_NEAREST) if lesson not in own]
    found = {}
    for lesson, terms in digest.terms(nearest).items():
        shared = [weights[term] for term in terms if term in weights]
        found[lesson] = math.sqrt(sum(shared) * len(shared) / len(terms))
    return {lesson: likeness for lesson, likeness in found.items() if likeness >= _LEAST_LIKENESS}
