"""Use a vault as a retriever of LlamaIndex. It needs `pip install llama-index-core`.

python examples/llamaindex.py examples/vault "Where was the designer of the Heron pump born?"
"""

import sys

from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, QueryBundle, TextNode

from wikimem import Wiki


class VaultRetriever(BaseRetriever):
    """Gives a node for each of the best pages."""

    def __init__(self, wiki: Wiki) -> None:
        super().__init__()
        self._wiki = wiki

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return [
            NodeWithScore(
                node=TextNode(text=result.passages[0].text, metadata={"path": result.path}),
                score=result.score,
            )
            for result in self._wiki.ask(query_bundle.query_str).results
        ]


if __name__ == "__main__":
    with Wiki(sys.argv[1]) as vault:
        vault.index()
        for found in VaultRetriever(vault).retrieve(sys.argv[2]):
            print(f"{found.score:.2f}  {found.metadata['path']}")
