"""Works out the edges of a passage from its page's names, its links, its tags and its text."""

from collections.abc import Sequence

import numpy as np

from wikimem.graph.mentions import Mentions
from wikimem.graph.names import entity_id, group_id, is_name, name_key, page_id
from wikimem.graph.naming import found_names
from wikimem.graph.parts import FIRST_SENTENCE, TITLE, Parts
from wikimem.graph.refs import LINK, MARKED, OWN, PAGE, REF, SUBJECT, TAG, WHOLE, Refs, ResolvedLink
from wikimem.graph.triples import Triple, holding


class RefsBuilder:
    """Gathers a passage's edges, one an entity."""

    def __init__(self) -> None:
        self._rows: dict[int, tuple[int, int, int, int, int]] = {}
        self._labels: dict[int, str] = {}
        self._triples: list[Triple] = []

    def describe(self, path: str, names: dict[str, str]) -> None:
        """Join the passage to its own page, and to the names of that page."""
        self._add(page_id(path), page_id(path), TITLE, OWN | PAGE, 0, "")
        for place, (key, name) in enumerate(names.items()):
            self._add_name(key, name, TITLE, OWN | WHOLE | (0 if place else MARKED))

    def link(self, link: ResolvedLink) -> None:
        """Join the passage to a linked page, or to the name of a page not yet written."""
        if link.target is not None:
            flags = LINK | PAGE | WHOLE | (0 if link.relation == "link" else MARKED)
            entity = page_id(link.target)
            self._add(entity, entity, link.part, flags, len(link.name), link.relation)
        elif is_name(key := name_key(link.name)):
            self._add_name(key, link.name, link.part, LINK | WHOLE | MARKED)

    def tag(self, tag: str) -> None:
        """Join the passage to a tag."""
        if is_name(key := name_key(tag)):
            self._add_name(key, tag, TITLE, TAG | WHOLE)

    def mention(self, parts: Parts, known: Mentions, opens_page: bool) -> None:
        """Join the passage to the names in its text, and to the pages that it names."""
        for part, text in enumerate(parts.texts()):
            for name, partial in found_names(text):
                if not is_name(key := name_key(name)):
                    continue
                subject = opens_page and part == FIRST_SENTENCE and text.startswith(name)
                flags = MARKED | (0 if partial else WHOLE) | (SUBJECT if subject else 0)
                self._add_name(key, name, part, flags)
                # "Mira Elin Holt" is a synonym of the page "Mira Holt".
                pieces = key.split(" ")
                if len(pieces) in (3, 4) and (short := f"{pieces[0]} {pieces[-1]}") in known:
                    self._add(group_id(short), entity_id(key), part, MARKED, len(short), name)
            for key, nested in known.find(name_key(text)):
                self._add_name(key, key, part, 0 if nested else WHOLE)

    def state(self, triples: Sequence[Triple], parts: Parts) -> None:
        """Join the passage to both ends of its triples, as if they were written as names."""
        self._triples += triples
        for name in dict.fromkeys(end for t in triples for end in (t.head, t.tail)):
            for part in holding(parts, name):
                self._add_name(name_key(name), name, part, MARKED | WHOLE)

    def build(self) -> Refs:
        """Give the edges in the order in which they were met."""
        rows = np.array(list(self._rows.values()), REF)
        return Refs(rows, list(self._labels.values()), self._triples)

    def _add_name(self, key: str, label: str, part: int, flags: int) -> None:
        self._add(group_id(key), entity_id(key), part, flags, len(key.encode()), label)

    def _add(self, group: int, entity: int, part: int, flags: int, size: int, label: str) -> None:
        _, entity, mask, before, size = self._rows.get(group, (group, entity, 0, 0, size))
        if before & OWN:
            flags = 0
        self._rows[group] = (group, entity, mask | 1 << part, before | flags, min(size, 255))
        if group not in self._labels or flags & ~before & MARKED:
            self._labels[group] = " ".join(label.split())
