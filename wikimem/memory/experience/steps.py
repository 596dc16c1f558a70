"""The lowest tier: which steps of an attempt decided its outcome."""

import math
import re
from collections import Counter

from wikimem.memory.experience.episode import Attempt
from wikimem.text.folding import fold
from wikimem.text.words import topic_terms

_SETBACK = re.compile(
    r"\b(?:error|fail(?:s|ed|ure)?|wrong|incorrect|cannot|could not|denied|timed? ?out|instead"
    r"|fix(?:ed)?|because|cause[ds]?)\b|错误|失败|无法|超时|改[用为成]|修复|原因|因为",
    re.IGNORECASE,
)
_PROMPTS = 0.7
"""What a step keeps of the standing of one that it prompted."""


def deciding(attempt: Attempt, wanted: str, role: str | None) -> list[int]:
    """Give the places of the steps worth showing, the most deciding first.

    A step counts if it led to the last one, and the more for being near it, for turning the
    attempt round, and for bringing in what the ending or the `wanted` text speaks of. A role gets
    its own steps, those that prompted them, and the last.
    """
    if not (steps := attempt.steps):
        return []
    last, terms = len(steps) - 1, [set(topic_terms(act.text)) for act in steps]
    holding = Counter(term for held in terms for term in held)
    topic = set(topic_terms(wanted)).union(*terms[-2:])
    nearness = [0.0] * last + [1.0]
    for place in range(last, 0, -1):
        for before in steps[place].after:
            nearness[before] = max(nearness[before], _PROMPTS * nearness[place])

    def worth(place: int) -> float:
        shared = sum(1 / holding[term] for term in terms[place] & topic)
        turning = 0.3 * bool(_SETBACK.search(steps[place].text))
        return nearness[place] + turning + shared / math.sqrt(len(terms[place]) + 4)

    # Of a step that was repeated word for word, the last time stands for all.
    distinct = {(act.role, act.text): place for place, act in enumerate(steps)}.values()
    ranked = sorted(distinct, key=lambda place: (place == last, worth(place)), reverse=True)
    own = [place for place in ranked if role and fold(steps[place].role) == fold(role.strip())]
    if not own:
        return [place for place in ranked if nearness[place]]
    own.sort(key=lambda place: not nearness[place])
    prompts = (before for place in own for before in steps[place].after)
    return list(dict.fromkeys([*own[:2], last, *own[2:], *prompts]))
