"""Rewrites a question: repairs its spelling, and gives a follow-up the context that it lacks.

Each of the two models is loaded only for a question that may need it.
"""

from collections.abc import Callable, Sequence
from functools import cache

from wikimem.index.encoders import Encoders
from wikimem.retrieve.answerability import FOUND, answerability
from wikimem.retrieve.earlier_questions import Turn
from wikimem.retrieve.exact_match import exact_match
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import MAX_QUESTION_CHARS, Question
from wikimem.retrieve.spelling import repaired
from wikimem.store.snapshot import Snapshot
from wikimem.text.folding import fold_width


def rewritten(
    encoders: Encoders,
    index: Snapshot,
    typed: str,
    earlier: Sequence[Turn],
    encode: Callable[[str], Question],
) -> tuple[str, Question]:
    """Give the wording to search for, and the question that it makes.

    A repair is kept only if the vault answers the question with it, and better than without it.
    """

    def is_word(word: str) -> bool:
        """Take the encoder's vocabulary for a dictionary."""
        encodings = (encoders.encode_question(index.header, form) for form in (word, word.title()))
        return any(encoding is not None and len(encoding.spans) == 1 for encoding in encodings)

    if not (index.passage_count and typed.strip()):
        return typed, encode(typed)
    encode = cache(encode)
    mended = repaired(index, typed, is_word)[:MAX_QUESTION_CHARS]
    if earlier:
        from wikimem.retrieve.follow_ups import in_context, is_follow_up

        if is_follow_up(index, encode(mended), earlier) and not _is_pasted(index, encode(typed)):
            plain, repair = (in_context(index, text, earlier, encode) for text in (typed, mended))
            return repair if mended != typed and _helps(index, plain[1], repair[1]) else plain
    text = mended if mended != typed and _helps(index, encode(typed), encode(mended)) else typed
    return text, encode(text)


def respelt(encoders: Encoders, index: Snapshot, typed: str) -> str:
    """Give the wording that is searched for when nothing was asked before."""

    def encode(text: str) -> Question:
        text = fold_width(text)
        return Question.of(text, encoders.encode_question(index.header, text))

    return rewritten(encoders, index, typed, (), encode)[0]


def _is_pasted(index: Snapshot, question: Question) -> bool:
    """Tell whether a question is mostly a quotation or an identifier that the vault holds."""
    match = exact_match(Matches(index, question))
    return bool(
        match and match.literal.kind in ("quoted", "identifier") and match.is_most_of(question.text)
    )


def _helps(index: Snapshot, typed: Question, mended: Question) -> bool:
    """Compare the two chances. By itself, that of a typo is often high, from its word pieces."""
    before, after = (answerability(Matches(index, question)) for question in (typed, mended))
    return after >= FOUND and after > before
