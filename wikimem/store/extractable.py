"""Which passages of an index an LLM may be asked about."""

from wikimem.graph.parts import Parts
from wikimem.store.snapshot import Snapshot

_EXTRACTABLE = """passages JOIN pages ON pages.id = page LEFT JOIN entries ON passage = passages.id
                  WHERE trim(plain) != '' AND coalesce(archived, '') = '' """


def extractable(index: Snapshot) -> set[int]:
    """Give the digests of the passages that say something and are not in the archive."""
    return {digest for (digest,) in index.select(f"SELECT digest FROM {_EXTRACTABLE}")}


def live_digests(index: Snapshot) -> set[int]:
    """Give the digests of all passages."""
    return set(index.arrays.rows["digest"][index.alive].tolist())


def passage_parts(index: Snapshot, digest: int) -> tuple[Parts, bool] | None:
    """Give an extractable passage's text, and whether it is on a memory page."""
    query = f"SELECT title, heading, plain, pages.kind FROM {_EXTRACTABLE} AND digest = ?"
    for title, heading, plain, kind in index.select(query, digest):
        return Parts.of(title, heading, plain), bool(kind)
    return None
