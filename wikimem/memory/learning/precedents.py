"""What was said of this question before, and of questions like it."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from wikimem.memory.learning.keys import hashed, question_key
from wikimem.retrieve.matches import Matches
from wikimem.store.learned import Digest, Judged

_NEAREST = 16
_LEAST_LIKENESS = 0.15
"""Questions that share less have only a common word or two between them."""


class Precedents(NamedTuple):
    """Pages are given by their rows in the index."""

    verdicts: Mapping[int, Judged]
    """The last word on each page, for this very question."""
    rewards: Mapping[int, float]
    """The mean of what each page earned for it in episodes."""
    likes: Mapping[int, float]
    """Up to 1: how far a page has helped with other questions, times their likeness."""


def precedents(digest: Digest, matches: Matches) -> Precedents:
    """Look a question up."""
    own = digest.lessons_of(question_key(matches.question.text))
    alike = _alike(digest, matches, own)
    verdicts, rewards, votes = {}, defaultdict(list), defaultdict[int, float](float)
    for said in digest.judged([*own, *alike]):
        if said.lesson in alike:
            # Squares, so that one question that is much alike outvotes several that are hardly so.
            vote = alike[said.lesson] * said.reward
            votes[said.row] += vote * abs(vote)
        elif said.is_chosen:
            verdicts[said.row] = said
        else:
            rewards[said.row].append(said.reward)
    likes = {row: math.sqrt(min(vote, 1)) for row, vote in votes.items() if vote > 0}
    return Precedents(verdicts, {row: sum(r) / len(r) for row, r in rewards.items()}, likes)


def _alike(digest: Digest, matches: Matches, own: Sequence[int]) -> dict[int, float]:
    """Find other lessons by their terms: the mean of each question's share in the other."""
    lexical = matches.lexical
    weights = dict(zip(map(hashed, lexical.terms), lexical.weights.tolist(), strict=True))
    shares: Counter[int] = Counter()
    for term, weight in weights.items():
        shares.update(dict.fromkeys(digest.lessons_with(term), weight))
    nearest = [lesson for lesson, _ in shares.most_common(_NEAREST) if lesson not in own]
    found = {}
    for lesson, terms in digest.terms(nearest).items():
        shared = [weights[term] for term in terms if term in weights]
        found[lesson] = math.sqrt(sum(shared) * len(shared) / len(terms))
    return {lesson: likeness for lesson, likeness in found.items() if likeness >= _LEAST_LIKENESS}
