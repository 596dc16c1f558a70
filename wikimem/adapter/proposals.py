"""More questions for each fact, from the user's LLM if one is set."""

from collections.abc import Sequence
from functools import partial

from wikimem.llm.chat import Chat
from wikimem.llm.errors import LlmError, UnusableReplyError
from wikimem.llm.replies import Reply
from wikimem.memory.quiz.gap import supplies
from wikimem.memory.quiz.statement import gaps
from wikimem.report import Progress, log
from wikimem.text.words import topic_terms

_WANTED, _LONGEST = 6, 200
_MOST_FAILURES = 3
"""In a row. A model that cannot do this task would otherwise be tried on every fact."""
_INSTRUCTION = (
    f"Write {_WANTED} different questions that the fact answers with the given answer, in the "
    "fact's language. Word them as unlike the fact and each other as you can. Each must name what "
    'it is about, and none may hold the answer. Reply as {"questions": ["...", "..."]}.'
)


def proposed(chat: Chat, statements: Sequence[str], progress: Progress) -> dict[str, list[str]]:
    """Give checked questions by statement. If the LLM fails, training goes on without it."""
    log.info("Asking the LLM for more questions: one call a fact, %d in all.", len(statements))
    found, failures = {}, 0
    for done, statement in enumerate(statements):
        progress("Wording questions", done, len(statements))
        answer = gaps(statement)[0].answer
        data = {"fact": statement, "answer": answer}
        try:
            found[statement] = chat.ask(_INSTRUCTION, data, partial(_checked, statement, answer))
            failures = 0
        except LlmError as error:
            failures += 1
            if failures == _MOST_FAILURES or not isinstance(error, UnusableReplyError):
                log.warning("Going on with wikimem's own questions. %s", error)
                break
    progress("Wording questions", len(statements), len(statements))
    return found


def _checked(statement: str, answer: str, reply: Reply) -> list[str]:
    """Keep the questions that name something of the fact, and do not give its answer away."""
    topic = set(topic_terms(statement)) - set(topic_terms(answer))
    listed = reply.get("questions")
    texts = [q for q in listed if isinstance(q, str)] if isinstance(listed, list) else []
    kept = [
        text
        for text in dict.fromkeys(" ".join(text.split()) for text in texts)
        if len(text) <= _LONGEST and text.isprintable() and text.endswith(("?", "？"))
        if topic.intersection(topic_terms(text)) and not supplies(text, answer)
    ]
    if not kept:
        raise ValueError('"questions" held no question that names the subject and not the answer')
    return kept[:_WANTED]
