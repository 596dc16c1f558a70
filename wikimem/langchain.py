"""A LangChain retriever and a LangGraph store. They need the extra `langchain`."""

import asyncio
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from wikimem.authoring.editor import Editor
from wikimem.errors import WikimemError, missing_extra
from wikimem.memory.ids import new_id
from wikimem.vault.file_names import file_name
from wikimem.wiki import Wiki

try:
    from langchain_core.callbacks import CallbackManagerForRetrieverRun
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever
    from langgraph.store import base
    from langgraph.store.memory import InMemoryStore
except ModuleNotFoundError as error:
    raise ImportError(missing_extra("wikimem.langchain", "langchain")) from error

__all__ = ["WikimemRetriever", "WikimemStore"]

VERSION = 1
"""The format of an item's page."""
_ITEM = re.compile(r"\A---\nitem: (?P<head>.*)\n(?s:.*?)^```json\n(?P<value>(?s:.*))\n```", re.M)
_NAME = 40
"""Characters of a key, or of a part of a namespace, that a file's name shows."""


class WikimemRetriever(BaseRetriever):
    """Gives one document for each of the best `k` pages. `options` are those of `Wiki.ask`."""

    wiki: Wiki
    k: int = 5
    options: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies it.

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun
    ) -> list[Document]:
        return [
            Document(
                "\n\n".join(passage.text for passage in result.passages),
                id=result.path,
                metadata={
                    "source": result.path,
                    "title": result.title,
                    "score": result.score,
                    "route": [step.path for step in result.route],
                },
            )
            for result in self.wiki.ask(query, k=self.k, **self.options).results
        ]


class WikimemStore(base.BaseStore):
    """Keeps each item as a page under `folder`, and ranks them as `ask` does.

    The pages are notes, which every scope of the vault can read.
    """

    def __init__(self, wiki: Wiki, folder: str = "store") -> None:
        self._wiki, self._folder = wiki, folder.strip("/")
        self._editor = Editor(wiki._engine, [folder], advises=False)

    def batch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        """Run operations in their order."""
        return [self._run(op) for op in ops]

    async def abatch(self, ops: Iterable[base.Op]) -> list[base.Result]:
        """Do as `batch`, on another thread."""
        return await asyncio.to_thread(self.batch, list(ops))

    def _run(self, op: base.Op) -> base.Result:
        if isinstance(op, base.GetOp):
            return self._read(self._path(op.namespace, op.key))
        if isinstance(op, base.SearchOp):
            return self._search(op)
        if isinstance(op, base.PutOp):
            self._put(op)
            return None
        return _in_memory(self._items(()).values()).batch([op])[0]

    def _put(self, op: base.PutOp) -> None:
        old = self._read(path := self._path(op.namespace, op.key))
        if op.value is None:
            if old:
                self._editor.delete(path, None)
            return
        now = datetime.now(UTC)
        times = {"created_at": (old.created_at if old else now), "updated_at": now}
        head = {"version": VERSION, "namespace": op.namespace, "key": op.key} | times
        title = json.dumps(file_name(op.key), ensure_ascii=False)
        value = json.dumps(op.value, indent=2, ensure_ascii=False)
        matter = f"item: {json.dumps(head, default=datetime.isoformat)}\ntitle: {title}"
        text = f"---\n{matter}\n---\n```json\n{value}\n```\n"
        self._editor.write(path, text, overwrite=True, version=None)

    def _search(self, op: base.SearchOp) -> list[base.SearchItem]:
        items = self._items(op.namespace_prefix)
        found = _in_memory(items.values()).search((), filter=op.filter, limit=len(items))
        passing = {self._path(item.namespace, item.key) for item in found}.intersection(items)
        scores: dict[str, float] = {}
        if op.query and passing:
            folder = self._folder_of(op.namespace_prefix)
            answer = self._wiki.ask(op.query, k=len(items), path=folder, verbatim=True)
            scores = {result.path: result.score for result in answer.results}
        paths = sorted(passing, key=lambda p: (scores.get(p, 0), items[p].updated_at), reverse=True)
        return [
            base.SearchItem(
                item.namespace, item.key, item.value, item.created_at, item.updated_at, score
            )
            for item, score in ((items[p], scores.get(p)) for p in paths[op.offset :][: op.limit])
        ]

    def _items(self, prefix: Sequence[str]) -> dict[str, base.Item]:
        root = self._wiki.root
        files = (root / self._folder_of(prefix)).rglob("*.md")
        paths = (file.relative_to(root).as_posix() for file in files)
        return {path: item for path in paths if (item := self._read(path))}

    def _read(self, path: str) -> base.Item | None:
        file = self._wiki.root / path
        if not (found := file.is_file() and _ITEM.match(file.read_text(encoding="utf-8-sig"))):
            return None
        try:
            head, value = json.loads(found["head"]), json.loads(found["value"])
            if head.pop("version") != VERSION:
                raise WikimemError(f"{path} has a newer format than this one. Upgrade wikimem.")
            return base.Item(value=value, **head)
        except (ValueError, TypeError, KeyError) as error:
            raise WikimemError(f"{path} is no longer a valid item: {error}. Mend it.") from error

    def _folder_of(self, namespace: Sequence[str]) -> str:
        return "/".join([self._folder, *_names(namespace)])

    def _path(self, namespace: Sequence[str], key: str) -> str:
        return f"{self._folder_of([*namespace, key])}.md"


def _names(parts: Sequence[str]) -> Iterator[str]:
    """Yield a file name for each text. A hash keeps apart those that are spelt alike."""
    return (f"{file_name(part[:_NAME])[: _NAME // 2].strip()}-{new_id(part)}" for part in parts)


def _in_memory(items: Iterable[base.Item]) -> InMemoryStore:
    """Give LangGraph's own store, which defines what filters and wildcards mean."""
    store = InMemoryStore()
    store.batch([base.PutOp(item.namespace, item.key, item.value) for item in items])
    return store
