"""What the graph knows that helps to write a page: its doubles, and links to make or to mend."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from wikimem.encoder.built_in import ENGLISH, MULTILINGUAL
from wikimem.engine import Engine
from wikimem.explore.links import links
from wikimem.explore.page_lookup import Spellings
from wikimem.explore.query import phrase_pattern
from wikimem.explore.related import related
from wikimem.reports import DeadLink, PageChange, SuggestedPage
from wikimem.store import page_queries
from wikimem.store.snapshot import Snapshot
from wikimem.text.words import terms
from wikimem.vault.links import PageNames, file_title

_CANDIDATES = 12
_MOST = 5
"""Of each kind of suggestion."""
_SAME_SUBJECT = {ENGLISH: 0.8, MULTILINGUAL: 0.85}
"""The cosine of two pages' mean vectors from which they are taken for doubles."""
_SAME_SUBJECT_OTHERWISE = 0.95
"""Many encoders put all texts close together."""
_NEAR = 0.6
"""The share of that cosine from which a page is worth a link."""


def with_advice(engine: Engine, index: Snapshot, change: PageChange) -> PageChange:
    """Add advice to the report on a page that is in the index."""
    path, own = change.path, page_queries.names_of(index, change.path)
    others = [p for p in page_queries.every_page(index) if not p.kind and p.path != path]
    titles, known = {page.path: page.title for page in others}, links(index, path)
    near = [r.path for r in related(engine, index, path, _CANDIDATES).results if r.path in titles]
    cosines = dict(zip(near, _cosines(index, path, near), strict=True))
    same = _SAME_SUBJECT.get(index.header.encoder, _SAME_SUBJECT_OTHERWISE)

    doubles = {page.path: "has the same name" for page in _namesakes(own, others)}
    doubles = {page: "says much the same" for page in near if cosines[page] >= same} | doubles
    text = "\n".join(index.plain_texts([path]))
    ideas = {page: "is close in meaning" for page in near if cosines[page] >= _NEAR * same}
    named = {page.path: "is named here without a link" for page in _named_in(text, others)}
    naming = {m.path: "names this page without a link" for m in known.mentions if m.path in titles}
    ideas = naming | named | {k: why for k, why in ideas.items() if k not in named | naming}
    for taken in (*doubles, *(link.path for link in known.links)):
        if taken not in naming or taken in doubles:
            ideas.pop(taken, None)

    def suggested(reasons: dict[str, str]) -> tuple[SuggestedPage, ...]:
        return tuple(SuggestedPage(p, titles[p], why) for p, why in islice(reasons.items(), _MOST))

    spellings = Spellings(others if known.unresolved else ())
    broken = (DeadLink(path, k.line, k.name, spellings.likely(k.name)) for k in known.unresolved)
    return replace(
        change, similar=suggested(doubles), worth_linking=suggested(ideas), broken=tuple(broken)
    )


def _cosines(index: Snapshot, path: str, others: Sequence[str]) -> list[float]:
    def direction(page: str) -> np.ndarray:
        first = index.page_ids([page])[0]
        rows = index.arrays.vectors[first : first + index.pages.size[index.pages.of[first]]]
        mean: np.ndarray = rows.astype(np.float32).mean(axis=0)
        mean /= max(float(np.linalg.norm(mean)), 1e-9)
        return mean

    own = direction(path)
    return [float(own @ direction(other)) for other in others]


def _names(page: PageNames) -> set[str]:
    names = {page.title, file_title(page.path), *page.names}
    return {name for name in names if name.lower() not in ("index", "_index", "readme")}


def _namesakes(own: PageNames, others: Sequence[PageNames]) -> Iterator[PageNames]:
    """Yield the pages with one of a page's names, in any order or form of its words."""
    wanted = {frozenset(terms(name)) for name in _names(own)} - {frozenset()}
    return (p for p in others if any(frozenset(terms(name)) in wanted for name in _names(p)))


def _named_in(text: str, pages: Sequence[PageNames]) -> Iterator[PageNames]:
    lower = text.lower()
    for page in pages:
        names = (name for name in _names(page) if len(name) > 1 and name.lower() in lower)
        if any(phrase_pattern(name).search(text) for name in names):
            yield page
