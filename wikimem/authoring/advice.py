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
_SAME_SUBJECT = {ENGLISH: 0.67, MULTILINGUAL: 0.71}
"""The cosine of two pages' mean vectors from which they may be doubles. Siblings reach it too."""
_SAME_SUBJECT_OTHERWISE = 0.95
"""Many encoders put all texts close together."""
_NEAR = 0.72
"""The share of that cosine from which a page is worth a link."""


def with_advice(engine: Engine, index: Snapshot, change: PageChange) -> PageChange:
    """Add advice to the report on a page that is in the index."""
    path, own = change.path, page_queries.names_of(index, change.path)
    others = [p for p in page_queries.every_page(index) if not p.kind and p.path != path]
    titles, known = {page.path: page.title for page in others}, links(index, path)
    near = [r.path for r in related(engine, index, path, _CANDIDATES).results if r.path in titles]
    cosines = dict(zip(near, _cosines(index, path, near), strict=True))
    same = _SAME_SUBJECT.get(index.header.encoder, _SAME_SUBJECT_OTHERWISE)

    linked, text = {link.path for link in known.links}, "\n".join(index.plain_texts([path]))
    is_new = change.action == "write"  # An edit need not hear the same again.
    namesakes = [page.path for page in _namesakes(own, others)]
    doubles = dict.fromkeys(namesakes, "has the same name")
    for page in near if is_new else ():
        if cosines[page] >= same and page not in linked:
            doubles.setdefault(page, "says much the same")

    ideas = {p.path: "is named here without a link" for p in _named_in(text, others)}
    for page in near if is_new else ():
        if cosines[page] >= _NEAR * same:
            ideas.setdefault(page, "is close in meaning")
    ideas = {page: why for page, why in ideas.items() if page not in linked}
    # A name that two pages share may mean the other.
    naming = {m.path: "names this page without a link" for m in known.mentions if not namesakes}
    meant = {
        link.source: f"links to [[{link.name}]], which leads nowhere and may mean this page"
        for link in page_queries.broken_links(index)
        if is_new and frozenset(terms(link.name)) in _name_terms(own)
    }
    ideas = meant | naming | {p: why for p, why in ideas.items() if p not in meant | naming}
    ideas = {page: why for page, why in ideas.items() if page in titles and page not in doubles}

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
    wanted = _name_terms(own)
    return (page for page in others if wanted & _name_terms(page))


def _name_terms(page: PageNames) -> set[frozenset[str]]:
    return {frozenset(terms(name)) for name in _names(page)} - {frozenset()}


def _named_in(text: str, pages: Sequence[PageNames]) -> Iterator[PageNames]:
    lower = text.lower()
    for page in pages:
        names = (name for name in _names(page) if len(name) > 1 and name.lower() in lower)
        if any(phrase_pattern(name).search(text) for name in names):
            yield page
