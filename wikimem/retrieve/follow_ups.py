"""Tells a follow-up from a question that stands by itself, and adds the context that it lacks.

A linear model reads the wording, which settles most questions at no cost. For the rest, a small
network also weighs how the question matches the vault and the answer before it.
`pretraining/follow_ups.py` fits both.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from xxhash import xxh32_intdigest

from wikimem.encoder.built_in import ENGLISH, MULTILINGUAL
from wikimem.graph.passage_parts import TITLE
from wikimem.retrieve.arrays import ranges, top
from wikimem.retrieve.bm25 import idf
from wikimem.retrieve.classifier import Weights, log_odds
from wikimem.retrieve.earlier_questions import Turn
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Phrase, Question
from wikimem.store.entries import has_entries
from wikimem.store.snapshot import Snapshot
from wikimem.text.scripts import has_unspaced, is_unspaced
from wikimem.text.words import STOP_WORDS, terms, topic_terms, words

SHIPPED = Path(__file__).parent.parent / "shipped" / "follow_ups.safetensors"

BUCKETS = 1 << 14
"""The features of a wording are hashed into this many weights."""

ENCODERS = (ENGLISH, MULTILINGUAL)
"""Those whose vectors the wording model can read."""

STANDS_ALONE = -3.0
"""Below these log-odds by its wording, a question is not looked at further."""

FOLLOWS = 0.5
"""From these log-odds on, a question gets context. Of left-out ones that need none, 1% do."""

ANSWER_PAGES = 3
"""The results of the question before that count as its answer."""

_MOST_WORDS = 60
"""A longer question brings its own context."""

_BEST = 8
"""The passages that are looked at, the best by the prior."""

_SUBJECT_TERMS = 0.6
"""The weight of a term from the question that opened the conversation."""
_LATEST_TERMS = 0.35
"""That of a term from the follow-up before, which asked about one side of the subject."""
_OWN_VECTOR = 0.5
"""The share of the follow-up's own vector that is added to that of the whole text."""
_TURN_CHARACTERS = 200

_CAPITALISED = re.compile(r"(?<=[^\s.?!]\s)(?!I\b)[A-Z]")

_CLASSES = {
    "it": "it its 它",
    "he": "he she him his her hers 他 她",
    "they": "they them their theirs",
    "this": "this that these those 这 那 该 此",
    "one": "one ones both same other others another else more also too instead still 还 另 再",
    "and": "and but so then ok okay 呢",
    "about": "about",
    "my": "my our 我",
    "the": "the",
    "a": "a an any some",
    "what": "what which who whom whose where when why how 什 哪 谁 怎 几",
    "is": "is are was were am be do does did can could should would will",
    "to": "to",
    "of": "of for in on with from at by into",
}
"""Function words that share their weights, so that "his" learns from "her"."""
_POINTING = ("it", "he", "they", "this", "one", "and", "about")
_CLASS_OF = {word: name for name, members in _CLASSES.items() for word in members.split()}

Hashes = NDArray[np.uint32]


class TurnEvidence(NamedTuple):
    """Shares of the question count its terms by rarity. "Before" is the answer before."""

    wording: float
    log_terms: float
    log_passages: float
    is_unspaced: float
    follows_follow_up: float
    unknown_share: float
    log_rarity: float
    """Counted in terms that only one passage has."""
    passage_share: float
    """The most that one of the best passages holds."""
    heading_share: float
    title_share: float
    named_share: float
    """What the name of a page makes up."""
    repeated_share: float
    """What the earlier questions hold too."""
    share_before: float
    prior_before: float
    has_vector: float = 0
    best_z: float = 0
    z_before: float = 0


def is_follow_up(index: Snapshot, question: Question, earlier: Sequence[Turn]) -> bool:
    """Say whether a question cannot do without those before it."""
    if not 0 < len(_tokens(question.text)) <= _MOST_WORDS:
        return False
    if _is_of_the_user(question.text) and has_entries(index):
        return False  # The model met no memory in training, where such a question has its subject.
    wording = wording_odds(_shipped(), question, index.header.encoder)
    if wording < STANDS_ALONE:
        return False
    row = np.array(evidence(Matches(index, question), earlier, wording), np.float32)
    return bool(log_odds(_shipped(), row) >= FOLLOWS)


def _is_of_the_user(text: str) -> bool:
    """Tell whether a question has "I" or "my", and no word that points back."""
    classes = {_CLASS_OF.get(token, token) for token in _tokens(text)}
    return bool(classes & {"i", "my"}) and classes.isdisjoint(_POINTING)


@cache
def _shipped() -> Weights:
    return load_file(SHIPPED)


def wording_odds(weights: Weights, question: Question, encoder: str) -> float:
    """Give the log-odds that a question is a follow-up, from itself alone."""
    by_word, by_shape = buckets(question.text, weights["common"])
    odds = weights["words"][by_word].sum() + weights["shape"][by_shape].sum()
    if question.vector is not None and encoder in ENCODERS:
        odds += weights[encoder] @ question.vector
    return float(odds)


def buckets(text: str, common: Hashes) -> tuple[list[int], list[int]]:
    """Hash the features of a wording: those of its words, and those of their classes."""
    tokens = _tokens(text)
    keys = np.array([xxh32_intdigest(token.encode()) for token in tokens], np.uint32)
    is_common = common[common.searchsorted(keys) % len(common)] == keys
    classes = [
        _CLASS_OF.get(token) or (token if token in STOP_WORDS else "*" if plain else "#")
        for token, plain in zip(tokens, is_common | [not t.isascii() for t in tokens], strict=True)
    ]
    frame = [t if c not in "*#" else "*" for t, c in zip(tokens, classes, strict=True)]
    by_word = [*tokens, *_runs("words", tokens, 2), *_runs("frame", frame, 3)]
    by_class = [*_runs("classes", classes, 2), *_runs("classes", classes, 3)]
    return _hashed([*by_word, *by_class]), _hashed(_shape(text, classes))


def _shape(text: str, classes: Sequence[str]) -> Iterator[str]:
    """Yield how much substance a question has, and where each function word stands in it.

    "*" is a common word, and "#" any other. An "it" after some of them has likely found its noun.
    """
    substance = np.cumsum([each in "*#" for each in classes]) // (2 if has_unspaced(text) else 1)
    yield from (
        "bias",
        f"opens with {classes[0]}",
        f"opens with {classes[:2]}",
        f"ends with {classes[-1]}",
    )
    yield from (f"substance over {count}" for count in range(min(substance[-1], 9)))
    yield from (f"rare over {count}" for count in range(min(classes.count("#"), 3)))
    yield from (f"capitals over {n}" for n, _ in enumerate(_CAPITALISED.findall(text)[:2]))
    for at, each in enumerate(classes):
        if each in _CLASSES:
            yield from (f"has {each}", f"{each} after {min(substance[at], 2)}")
            if each in ("it", "he", "they", "this"):
                yield f"{each} after a rare word {'#' in classes[:at]}"
                yield f"{each} before to {'to' in classes[at + 2 : at + 5]}"


def _runs(kind: str, row: Sequence[str], size: int) -> Iterator[str]:
    padded = ["^", *row, "$"]
    return (" ".join([kind, *padded[at : at + size]]) for at in range(len(padded) - size + 1))


def _hashed(features: Iterable[str]) -> list[int]:
    return sorted({xxh32_intdigest(name.encode()) % BUCKETS for name in features})


def _tokens(text: str) -> list[str]:
    return [token for word in words(text) for token in (word if is_unspaced(word) else [word])]


def evidence(matches: Matches, earlier: Sequence[Turn], wording: float) -> TurnEvidence:
    """Describe how a question matches the vault, the earlier questions and the answer before."""
    index, lexical, question, named = (
        matches.index,
        matches.lexical,
        matches.question,
        matches.named,
    )
    best = top(matches.prior, _BEST)
    pages = index.pages.of[index.page_ids(earlier[-1].pages[:ANSWER_PAGES])]
    before = ranges(index.pages.first[pages], index.pages.size[pages])
    known = 1 - lexical.unknown
    rarest = float(idf(np.ones(1, np.int64), index.passage_count + 1)[0])
    said = set(terms(f"{earlier[0].text} {earlier[-1].text}"))
    found = TurnEvidence(
        wording=wording / 4,
        log_terms=np.log1p(len(question.terms)) / 2,
        log_passages=np.log(min(index.passage_count, 4000)) / 8,
        is_unspaced=bool(has_unspaced(question.text)),
        follows_follow_up=len(earlier) > 1,
        unknown_share=lexical.unknown,
        log_rarity=np.log1p(lexical.rarity / rarest),
        passage_share=lexical.weigh(lexical.held[best]).max() * known,
        heading_share=lexical.weigh(lexical.headed_by_page[index.pages.of[best]]).max() * known,
        title_share=((lexical.masks(best) >> TITLE & 1) @ lexical.weights).max() * known,
        named_share=named.share[[len(own) > 0 for own in named.owners]].max(initial=0) * known,
        repeated_share=float(lexical.weights @ [term in said for term in lexical.terms]),
        share_before=lexical.weigh(lexical.held_by_page[pages]).max(initial=0) * known,
        prior_before=matches.prior[before].max(initial=0) / max(matches.prior[best[0]], 1e-3),
    )
    if question.vector is None:
        return found
    live = matches.dense.passages[index.alive]
    mean, spread = live.mean(), 4 * (live.std() + 0.02)
    return found._replace(
        has_vector=1,
        best_z=(live.max() - mean) / spread,
        z_before=(matches.dense.passages[before].max(initial=mean) - mean) / spread,
    )


def in_context(
    index: Snapshot, text: str, earlier: Sequence[Turn], encode: Callable[[str], Question]
) -> tuple[str, Question]:
    """Append the question before and the one that named the subject. Both count less."""
    latest, subject = _context(index, [turn.text for turn in earlier], text)
    whole = " ".join(filter(None, [text.strip(), latest, subject]))
    own, question = encode(text), encode(whole)
    discounts = dict.fromkeys(terms(latest), _LATEST_TERMS)
    discounts |= dict.fromkeys(terms(subject), _SUBJECT_TERMS) | dict.fromkeys(own.terms, 1.0)
    vector = question.vector
    if vector is not None and own.vector is not None:
        vector = vector + np.float32(_OWN_VECTOR) * own.vector
        vector /= np.linalg.norm(vector)
    return whole, replace(question, vector=vector, discounts=discounts)


def _context(index: Snapshot, earlier: Sequence[str], text: str) -> tuple[str, str]:
    """Give the latest follow-up, if there is one, and the question that holds the subject."""
    subject, *follow_ups = (turn[:_TURN_CHARACTERS] for turn in earlier)
    latest = ""
    for turn in follow_ups:
        if _is_only_a_name(index, turn):
            latest, subject = _without_names(index, latest or subject), turn
        else:
            latest = turn
    # "What about the Cricket probe?" asks the same of another page.
    if _is_only_a_name(index, text):
        return "", _without_names(index, f"{latest} {subject}")
    return latest, subject


def _is_only_a_name(index: Snapshot, text: str) -> bool:
    names = " ".join(name.key for name in _page_names(index, text))
    rest = set(topic_terms(text)) - set(terms(names))
    # Pairs of characters that straddle the edge of a name say nothing more.
    return bool(names) and all(len(term) == 2 and is_unspaced(term) for term in rest)


def _without_names(index: Snapshot, text: str) -> str:
    for name in _page_names(index, text):
        text = re.sub(r"\W*".join(map(re.escape, name.key.split(" "))), "", text, flags=re.I)
    return " ".join(text.split())


def _page_names(index: Snapshot, text: str) -> list[Phrase]:
    """List the names of pages in a text, the longest first, but no lone word in lower case."""
    phrases = Question.of(text, None).phrases()
    names = (phrases[row[0]] for row in index.entities(list(phrases)) if row[2])
    sure = (n for n in names if n.capitalised or n.end - n.start > 1 + bool(is_unspaced(n.key)))
    return sorted(sure, key=lambda name: name.start - name.end)
