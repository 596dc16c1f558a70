"""Takes a tenth of a vault's links out, with their words, and sees if `related` finds the targets.

python -m benchmarks.related DATA          # on the evaluation vaults
python -m benchmarks.related DATA --fit    # prints weights, fitted on training vaults
"""

import argparse
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.datasets import copied
from benchmarks.tables import print_table
from wikimem import Wiki
from wikimem.explore.related import Features, page_features

TRAINING = ("foam-docs", "playbook-en", "dendron-docs")
EVALUATION = ("logseq-docs", "commonplace-en")
TOP = 10


@contextmanager
def with_links_removed(data: Path, name: str) -> Iterator[tuple[Wiki, list[tuple[str, str]]]]:
    """Give a copy of a vault, and the pairs of pages whose link it has lost."""
    with copied(data, name) as vault, Wiki(vault) as wiki:
        wiki.index()
        links = [k for k in wiki._engine.read(lambda index: index.links(), False) if k.target]
        pairs = sorted({(link.source, link.target) for link in links})
        lost = set(Random(0).sample(pairs, len(pairs) // 10))
        for link in (k for k in links if (k.source, k.target) in lost):
            target = re.escape(link.name).replace(r"\ ", "(?: |%20)")
            wikilink = rf"#?\[\[(?:[^\[\]|]*\|)?{target}(?:[#|][^\[\]]*)?\]\]"
            written = rf"{wikilink}|\[[^\[\]]*\]\({target}(?:#[^)]*)?\)"
            page = vault / link.source
            page.write_text(re.sub(written, "", page.read_text(encoding="utf-8")), encoding="utf-8")
        wiki.index()
        yield wiki, sorted(lost - {(link.source, link.target) for link in wiki.graph().links})


def measure(data: Path, name: str) -> tuple[str, int, float, float, float]:
    """Cosine alone is that of two pages' mean vectors, and then of the best passage."""
    with with_links_removed(data, name) as (wiki, lost):
        engine, hits = wiki._engine, []
        index = engine.read(lambda index: index, False)
        paths = {int(index.pages.of[row]): path for row, path, _ in index.titles()}
        means = np.add.reduceat(index.arrays.vectors.astype(np.float32), index.pages.first)
        means /= np.linalg.norm(means, axis=1, keepdims=True) + 1e-9
        places = {path: place for place, path in paths.items()}
        for source, target in lost:
            best = engine.read(
                lambda index, path=source: page_features(engine, index, path), False
            )[2].cosine
            others = [place for place in paths if place != places[source]]
            by_cosine = (
                places[target] in sorted(others, key=lambda place, s=scores: -s[place])[:TOP]
                for scores in (means @ means[places[source]], best)
            )
            hits.append(
                (*by_cosine, target in [r.path for r in wiki.related(source, k=TOP).results])
            )
        return name, len(lost), *(100 * np.mean(hits, axis=0))


def fit(data: Path) -> None:
    """Fit a softmax over each page's unlinked pages, and then the bias that makes it a chance."""
    import torch

    cases = []
    for name in TRAINING:
        with with_links_removed(data, name) as (wiki, lost):
            engine, linked = wiki._engine, {(k.source, k.target) for k in wiki.graph().links}
            titles = engine.read(
                lambda i: [(int(i.pages.of[r]), p) for r, p, _ in i.titles()], False
            )
            for source, target in lost:
                features = engine.read(lambda i, s=source, e=engine: page_features(e, i, s), False)[
                    2
                ]
                rest = [(at, p) for at, p in titles if p != source and (source, p) not in linked]
                columns = torch.tensor(np.array(features).T[[at for at, _ in rest]])
                cases.append((columns, [path for _, path in rest].index(target), 1 / len(lost)))
    weights = torch.zeros(len(Features._fields), dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([weights], max_iter=60)

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        total = sum(
            -share * (columns @ weights).log_softmax(0)[gold] for columns, gold, share in cases
        )
        total.backward()
        return total

    optimiser.step(loss)
    print(dict(zip(Features._fields, weights.detach().numpy().round(2).tolist(), strict=True)))
    print(
        "bias", -np.median([float(columns[gold] @ weights.detach()) for columns, gold, _ in cases])
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true")
    if (options := parser.parse_args()).fit:
        fit(options.data)
    else:
        heads = "vault", "lost links", "cosine of pages", "of passages", "related"
        print_table(heads, [measure(options.data, name) for name in EVALUATION])


if __name__ == "__main__":
    main()
