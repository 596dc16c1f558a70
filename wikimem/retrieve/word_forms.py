"""Finds the passages that hold a question's words in any form, in languages other than English."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wikimem.store.schema import POSTING
from wikimem.store.snapshot import Snapshot
from wikimem.text.stems import stems_by_term

_STEMMED_CHARS = 500
"""Each word is stemmed in every language, which a pasted page does not repay."""


def postings_of_forms(
    index: Snapshot, terms: Sequence[str], question: str
) -> dict[str, NDArray[np.void]]:
    """Do as `Snapshot.postings`, and count the other forms of a term's word as that term.

    Stemmers join some unrelated words, and a question of one word has no other to tell them apart.
    If the vault has that word as typed, its forms are therefore a second term.
    """
    stems = stems_by_term(question[:_STEMMED_CHARS])
    postings = index.postings(list({*terms}.union(*(stems.get(term, ()) for term in terms))))
    found = {}
    for term in terms:
        if forms := [postings[stem] for stem in stems.get(term, ()) if stem in postings]:
            found[term] = _merged(postings.get(term, np.zeros(0, POSTING)), np.concatenate(forms))
        elif term in postings:
            found[term] = postings[term]
    if (
        len(terms) == 1
        and (term := terms[0]) in postings
        and len(found[term]) > len(postings[term])
    ):
        return {term: postings[term], f"~{term}": found[term]}
    return found


def _merged(exact: NDArray[np.void], forms: NDArray[np.void]) -> NDArray[np.void]:
    """Give one entry a passage. The word as typed has its stem too, so it counts twice and wins."""
    entries = np.concatenate([forms, exact])
    passages, at = np.unique(entries["passage"], return_inverse=True)
    merged, counts = np.zeros(len(passages), POSTING), np.zeros(len(passages), np.int64)
    # One word may have several of the stems.
    np.maximum.at(counts, at[: len(forms)], forms["count"])
    counts[at[len(forms) :]] += exact["count"]
    np.bitwise_or.at(merged["mask"], at, entries["mask"])
    merged["passage"], merged["count"] = passages, np.minimum(counts, 0xFFFF)
    return merged
