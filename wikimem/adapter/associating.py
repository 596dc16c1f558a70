"""Asks the base model which words go with a fact, so that no thesaurus and no LLM is needed."""

from collections.abc import Iterator, Sequence

import torch
from torch.nn.functional import normalize

from wikimem.adapter.jumbles import Associations, plain_words
from wikimem.adapter.packing import packs
from wikimem.adapter.student import Student
from wikimem.memory.quiz.gap import supplies
from wikimem.memory.quiz.statement import gaps
from wikimem.text.scripts import is_chinese

_ALIKE, _KINDS = 8, 4
_COMMON = 1500
"""A tokenizer lists its words from the most frequent down."""
_FREQUENCY_AXES = 2
"""The widest axes of word embeddings tell how frequent a word is, and not what it means."""
_CUES = ('{} Here, "{}" is the', "{}\nQuestion: Which")


@torch.no_grad()
def associations(student: Student, statements: Sequence[str]) -> Associations:
    """Find like words by their embeddings, and kinds of values by the word that would come next."""
    vocabulary = student.vocabulary()
    words, tokens = list(vocabulary), list(vocabulary.values())
    kinds: dict[str, dict[str, float]] = {statement: {} for statement in statements}
    if len(words) <= _ALIKE:
        return Associations({}, kinds, words)
    with student.without_adapter():
        for statement, word, chance in _kinds(student, statements, words, tokens):
            kinds[statement][word] = kinds[statement].get(word, 0) + chance

    vectors = student.model.get_input_embeddings().weight[tokens].float().cpu()
    vectors -= vectors.mean(0)
    axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -_FREQUENCY_AXES:]
    vectors = normalize(vectors - vectors @ axes @ axes.T)
    alike = {
        word: [words[at] for at in (vectors @ vectors[words.index(word)]).topk(_ALIKE + 1)[1][1:]]
        for word in {word for said in statements for word in plain_words(said)} & set(words)
    }
    return Associations(alike, kinds, words[:_COMMON])


def _kinds(
    student: Student, statements: Sequence[str], words: list[str], tokens: list[int]
) -> Iterator[tuple[str, str, float]]:
    answers = {said: gaps(said)[0].answer for said in statements if not is_chinese(said)}
    asked = [(said, cue.format(said, answer)) for said, answer in answers.items() for cue in _CUES]
    examples = (student.plain(prompt, "?") for _, prompt in asked)
    rows = (own[0] for pack in packs(examples) for own in pack.split(pack.logits(student.model)))
    for (said, _), row in zip(asked, rows, strict=True):
        for chance, at in zip(*row[tokens].softmax(0).topk(_KINDS), strict=True):
            if not supplies(answers[said], words[at]):
                # The root keeps "name", which suits any value, from crowding out the others.
                yield said, words[at], chance.sqrt().item()
