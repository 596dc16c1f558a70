"""The retriever and the store, with the real LangChain and LangGraph."""

import asyncio
from typing import TypedDict

import pytest
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore

from wikimem import Wiki
from wikimem.langchain import WikimemRetriever, WikimemStore

ITEMS = [
    (("users", "ana"), "food", {"text": "Ana is allergic to peanuts.", "rank": 1}),
    (("users", "ana"), "../CLAUDE", {"text": "Ana plays the oboe.\n```\n---", "rank": 2}),
    (("users", "Ana"), "food", {"text": "另一个 is allergic to shrimp.", "rank": 3}),
    (("teams",), "food", {"nested": {"a": [1, None]}}),
]


@pytest.fixture
def store(tmp_path):
    with Wiki(tmp_path) as wiki:
        store = WikimemStore(wiki)
        for item in ITEMS:
            store.put(*item)
        yield store


def test_the_retriever_gives_pages_with_their_routes(example):
    with Wiki(example) as wiki:
        retriever = WikimemRetriever(wiki=wiki, k=2) | (lambda found: found[0].metadata)
        best = retriever.invoke("Where was the designer of the Heron pump born?")
    assert best["source"] == best["route"][-1] == "people/Mira Holt.md"


def test_the_store_agrees_with_langgraphs_own(store):
    reference = InMemoryStore()
    for item in ITEMS:
        reference.put(*item)

    def seen(one):
        one.put(("teams",), "food", {"rank": 9})
        one.delete(("users", "Ana"), "food")
        one.delete(("users", "Ana"), "none")
        found = one.search(("users",)), one.search((), filter={"rank": {"$gte": 2}})
        items = [sorted((i.namespace, i.key, str(i.value)) for i in each) for each in found]
        return items, one.get(("users", "Ana"), "food"), one.list_namespaces(prefix=("teams",))

    assert seen(store) == seen(reference)


def test_a_graph_finds_by_meaning_within_its_namespace(store):
    class State(TypedDict):
        said: list[str]

    async def recall(_):
        found = await get_store().asearch(("users", "ana"), query="What must she not eat?")
        return {"said": [item.value["text"] for item in found]}

    graph = StateGraph(State).add_node(recall).add_edge(START, "recall").compile(store=store)
    assert asyncio.run(graph.ainvoke({"said": []}))["said"] == [v["text"] for *_, v in ITEMS[:2]]
