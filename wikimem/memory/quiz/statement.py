"""The gaps of a statement in any language."""

from wikimem.memory.quiz import chinese, english
from wikimem.memory.quiz.gap import Gap, supplies
from wikimem.text.scripts import is_chinese


def gaps(statement: str) -> list[Gap]:
    """List what can be asked of a statement. The first is its main value, and has probes."""
    found = (chinese if is_chinese(statement) else english).gaps(statement)
    fair = [gap for gap in found if _is_fair(gap, statement)]
    return fair if fair and fair[0].probes else []


def _is_fair(gap: Gap, statement: str) -> bool:
    """A question that holds its own answer would prove nothing."""
    asked = (gap.questions[0], *gap.probes)
    return supplies(statement, gap.answer) and not any(supplies(q, gap.answer) for q in asked)
