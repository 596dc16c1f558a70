"""Exact text wins: lifts the pages that hold a question's identifier, address, error or quotation.

The postings narrow a literal down to a few passages, whose Markdown is then compared with it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import reduce

import numpy as np

from wikimem.graph.passage_parts import TITLE
from wikimem.results import Excerpt
from wikimem.retrieve.arrays import Ints, places, top, union
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.rescoring import Candidates
from wikimem.store.entries import entries, has_entries
from wikimem.store.schema import UNSEEN
from wikimem.store.snapshot import Snapshot, StoredPassage
from wikimem.text.literals import Literal, bare, find_literals, flatten, holds
from wikimem.text.words import terms, topic_terms

FEW_PAGES = 3
"""A literal on more pages than this does not say which is meant."""
_MOST_READ = 256
"""The passages that are compared with one literal, the best matches first."""
_MOST_SCANNED = 4096
"""Those are chosen among this many, which SQLite scans for an identifier or a quotation."""
_READ_AT_ONCE = 16
_MOST_LITERALS = 6
_PHRASE_WORDS = 4
"""Fewer words than this, without quotes, are keywords: another page may say them better."""
_PASTED_WORDS = 6
"""A run of this many words that a question shares with a passage was pasted, not chanced on."""
_PASTED_FROM = 3
"""Such a run is sought in this many passages, the best by BM25."""


@dataclass(frozen=True, slots=True)
class ExactMatch:
    """A literal of the question, and the passages that hold it."""

    literal: Literal
    passages: Ints
    pages: int
    """How many pages those are on. The search stops soon after `FEW_PAGES`."""

    def is_most_of(self, question: str) -> bool:
        """Tell whether the question asks for little but this literal."""
        return 2 * len(self.literal.text) > len(question.strip(' "“”「」`'))


def exact_match(matches: Matches) -> ExactMatch | None:
    """Find the page of which the question is the title, or else its rarest literal in the vault."""
    if titled := _titled(matches):
        return titled
    literals = find_literals(matches.question.text)[-_MOST_LITERALS:] + list(_pasted(matches))
    found = [match for literal in literals if (match := _look_up(matches, literal))]
    telling = (m for m in found if m.pages <= FEW_PAGES or m.literal.kind != "question")
    return min(telling, key=lambda match: (match.pages, -len(match.literal.text)), default=None)


def with_exact_first(matches: Matches, candidates: Candidates, match: ExactMatch) -> Candidates:
    """Put the holders of a rare literal before all else. Of a common one, put the best first."""
    if candidates.found and match.literal.is_date:
        return candidates  # The notes of that day lead, and not those that refer to it.
    if match.pages <= FEW_PAGES:
        lifted = candidates.lifted(match.passages, matches.hybrid[match.passages])
        return replace(
            lifted, found=True if match.is_most_of(matches.question.text) else lifted.found or None
        )
    order = candidates.passages[(-candidates.odds).argsort(kind="stable")]
    order = order[matches.allowed[order]][: 2 * _READ_AT_ONCE].tolist()
    stored = matches.index.passages(order)
    holders = (row for row in order if holds(_flat_page(stored[row]), match.literal.text))
    if (best := next(holders, None)) is not None and best == order[0]:
        return candidates
    chosen = match.passages[:1] if best is None else np.array([best])
    return candidates.lifted(chosen, matches.hybrid[chosen])


def showing(index: Snapshot, row: int, excerpt: Excerpt, literal: str) -> Excerpt:
    """Make a holder's excerpt show a literal that is only in its markup, or in a loose line."""
    if holds(flatten(excerpt.plain), literal):
        return excerpt
    if holds(flatten(excerpt.text), literal):
        return replace(excerpt, plain=excerpt.text)
    for number, line in index.loose_lines([row]).get(row, ()):
        if holds(flatten(line), literal):
            return replace(excerpt, heading="", lines=(number, number), text=line, plain=line)
    return excerpt


def _titled(matches: Matches) -> ExactMatch | None:
    """Match a whole title. Its page comes before those that hold the title in a link."""
    index, lexical = matches.index, matches.lexical
    if not lexical.terms or lexical.unknown:
        return None
    rows = top(matches.ranked(matches.prior), _MOST_READ)
    rows = rows[matches.usable[rows]]
    rows = rows[(lexical.masks(rows) >> TITLE & 1).all(1)]
    rows = rows[places(index.pages.of[rows].astype(np.int64)) == 0][:_READ_AT_ONCE]
    whole = bare(matches.question.text)
    titled = [row for row, p in index.passages(rows.tolist()).items() if bare(p.title) == whole]
    if not 0 < len(titled) <= FEW_PAGES:
        return None
    return ExactMatch(Literal(whole, "title"), np.array(sorted(titled), np.int64), len(titled))


def _pasted(matches: Matches) -> Iterator[Literal]:
    """Yield a long run of the question's words that a passage has too, such as an error message."""
    asked = flatten(matches.question.text).split()
    if len(asked) <= _PASTED_WORDS or not matches.lexical.terms:
        return
    best = top(matches.ranked(matches.lexical.passages), _PASTED_FROM)
    compared = SequenceMatcher(b=[word.strip(".,:;!?\"'`") for word in asked], autojunk=False)
    for passage in matches.index.passages(best.tolist()).values():
        held = flatten(passage.plain).split()
        compared.set_seq1([word.strip(".,:;!?\"'`") for word in held])
        start, _, size = compared.find_longest_match()
        run = " ".join(held[start : start + size])
        if size >= _PASTED_WORDS and len(topic_terms(run)) >= _PHRASE_WORDS:
            yield Literal(run, "question")


def _look_up(matches: Matches, literal: Literal) -> ExactMatch | None:
    """Read the passages that have all the terms of a literal, and keep those that hold it."""
    index = matches.index
    rows = _with_all_terms(index, literal.text)
    rows = rows[matches.allowed[rows]]
    if literal.kind == "question" and len(rows) and has_entries(index):
        # A turn that asked the same is no answer.
        rows = rows[~np.isin(rows, list(entries(index, rows.tolist())))]
    are_keywords = literal.kind == "question" and 0 < len(terms(literal.text)) < _PHRASE_WORDS
    if not len(rows) or (are_keywords and len(union(index.pages.of[rows])) > FEW_PAGES):
        return None
    rows = rows[top(matches.prior[rows], _MOST_SCANNED)]
    if literal.kind != "question" and len(rows) > _MOST_READ:  # It is made of common words.
        holds_it = np.isin(rows, index.those_containing(rows.tolist(), literal.text))
        rows = rows[(~holds_it).argsort(kind="stable")]
    rows = rows[:_MOST_READ]
    held: dict[int, str] = {}
    for start in range(0, len(rows), _READ_AT_ONCE):
        held |= _holders(index, rows[start : start + _READ_AT_ONCE].tolist(), literal.text)
        if len(set(index.pages.of[list(held)].tolist())) > 2 * FEW_PAGES:
            break
    alone = [row for row, flat in held.items() if holds(flat, literal.text, alone=True)]
    passages = np.array(alone or list(held), np.int64)
    return ExactMatch(literal, passages, len(union(index.pages.of[passages]))) if held else None


def _with_all_terms(index: Snapshot, literal: str) -> Ints:
    """List the passages that may hold a literal. One of signs alone has no terms to go by."""
    if not (wanted := topic_terms(literal)):
        return np.array(index.passages_containing(literal), np.int64)
    postings = index.postings([*wanted, *(UNSEEN + term for term in wanted)])
    holding = [
        np.concatenate([postings[key]["passage"] for key in keys], dtype=np.int64)
        for term in wanted
        if (keys := [key for key in (term, UNSEEN + term) if key in postings])
    ]
    if len(holding) < len(wanted):
        return np.zeros(0, np.int64)
    holding.sort(key=len)
    return reduce(lambda rows, more: rows[np.isin(rows, more, kind="table")], holding)


def _holders(index: Snapshot, rows: Sequence[int], literal: str) -> dict[int, str]:
    """Map each passage that holds a literal to its flattened text.

    The first passage of a page also stands for its loose lines and, unless the page is empty, for
    its path and its title.
    """
    stored, loose = index.passages(rows), index.loose_lines(rows)
    found = {}
    for row in rows:
        passage = stored[row]
        texts = [passage.text, passage.plain, *(line for _, line in loose.get(row, ()))]
        if row == passage.page and index.arrays.rows["text_length"][row]:
            texts += [passage.title, passage.path]
        if holds(flat := flatten(" \0 ".join(texts)), literal):
            found[row] = flat
    return found


def _flat_page(passage: StoredPassage) -> str:
    return flatten(" \0 ".join([passage.title, passage.heading, passage.text, passage.plain]))
