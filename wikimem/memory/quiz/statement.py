"""The gaps of a statement in any language."""

from wikimem.graph.words import is_unspaced, words
from wikimem.memory.quiz import chinese, english
from wikimem.memory.quiz.gap import Gap, supplies


def is_chinese(text: str) -> bool:
    """Tell whether a text is in an unspaced script, and does not just quote a name in one."""
    found = words(text)
    unspaced = sum(len(word) for word in found if is_unspaced(word))
    return unspaced > sum(not is_unspaced(word) for word in found)


def gaps(statement: str) -> list[Gap]:
    """List what can be asked of a statement, the main thing first.

    A gap whose answer is no word, or stands in its own question, would prove nothing.
    """
    found = (chinese if is_chinese(statement) else english).gaps(statement)
    return [g for g in found if words(g.answer) and not supplies(g.questions[0], g.answer)]
