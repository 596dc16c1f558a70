"""From chances to a decision, and whether that decision is worth a call to the LLM.

Costs are counted in duplicates: storing one fact that was known, or keeping an old value beside
the new one, costs 1.
"""

import numpy as np

from wikimem.memory.routing.inputs import Floats
from wikimem.memory.routing.network import Relation

HARM = 2.0
"""The cost of hiding a true fact or of dropping a change."""
CALL = 0.25
"""The cost of asking the LLM. It is asked where a decision is expected to lose more than this."""
_LEAST_SUPPORT = 0.05
_LEAST_RIVALRY = 0.25
"""Ranking the newer of two facts first hides nothing, so a fair chance of a clash is enough."""

# Rows are decisions and columns truths, both in the order of Relation.
_COSTS = np.array([[0, HARM, HARM, HARM], [HARM, 0, HARM, HARM], [1, 1, 0, 0], [1, 1, 0, 0]])


def decide(chances: Floats) -> Relation:
    """Choose what is expected to cost least for one fact."""
    cheapest = Relation(int((_COSTS @ chances).argmin()))
    if cheapest in (Relation.SAME, Relation.CHANGED):
        return cheapest
    clash = chances[Relation.CHANGED] + chances[Relation.RIVAL]
    return Relation.RIVAL if clash >= _LEAST_RIVALRY else Relation.APART


def doubt(chances: Floats) -> float:
    """Give the cost that is still expected after the best decision."""
    # The network cannot settle a rival, but a reader who knows the world does so half the time.
    return float((_COSTS @ chances).min() + chances[Relation.RIVAL] / 2)


def accept(proposal: Relation, chances: Floats) -> Relation:
    """Check the LLM's verdict. It may hide nothing that the router finds out of the question."""
    clash = chances[Relation.CHANGED] + chances[Relation.RIVAL]
    support = {Relation.SAME: chances[Relation.SAME], Relation.CHANGED: clash}
    return proposal if support.get(proposal, 1) >= _LEAST_SUPPORT else Relation.RIVAL
