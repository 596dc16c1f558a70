"""Fits the models that tell a follow-up from a question that stands by itself.

python -m pretraining.follow_ups DATA

All of questions/follow-ups is model-labelled: conversations with their gold pages, and turns that
depend on the one before, or do not, whatever it was. The other negatives are the vaults' own
questions and titles, asked one after another. Every figure is for vaults and turns left out.
"""

import argparse
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import nn
from xxhash import xxh32_intdigest

from pretraining.classifier import fit_classifier
from pretraining.corpus import ASKED, WRITTEN
from pretraining.vaults import indexed, questions_file, tiny_vaults
from wikimem.encoder.catalog import load_encoder
from wikimem.retrieve import follow_ups as model
from wikimem.retrieve.arrays import Floats, top
from wikimem.retrieve.classifier import Weights, log_odds
from wikimem.retrieve.earlier_questions import Turn
from wikimem.retrieve.matches import Matches
from wikimem.retrieve.question import Question
from wikimem.store.reader import snapshot_of
from wikimem.store.snapshot import Snapshot
from wikimem.text import ordinary_words
from wikimem.text.folding import fold_width
from wikimem.text.scripts import has_unspaced
from wikimem.vault.line_reader import read_lines

FOLDER = WRITTEN / "follow-ups"
SITES = ("csc-docs", "docker-docs", "nuget-docs", "redux-docs", "dendron-docs")
"""Each is a fold, with a fifth of the tiny vaults and of the loose turns."""
FOLDS = len(SITES)

ELSEWHERE = ("playbook-en", "rustc-guide-en", "llmwiki-ai-zh", "cmrc2018-train", "2wiki-train")
"""Vaults that only lend questions."""
LENT = 70
"""From each of them."""
TITLES = 60
"""From each site."""
FRAMES = dict.fromkeys(("{}", "{}?", "the {}", "What is {}?", "Tell me about {}"), False)
FRAMES |= dict.fromkeys(("What about {}?", "how about {}", "And {}?"), True)
"""Ways to ask for a title, and whether each is a follow-up."""
CHINESE_FRAMES = {"{}": False, "介绍一下{}": False, "{}呢？": True, "那{}呢": True}

NO_ENCODER = 0.1
"""The share of the turns that are also asked without vectors."""
AFTER_FOLLOW_UP = 0.25
"""The share of the questions that stand alone which come after a follow-up."""

STRAY = 0.8
"""The share of unknown terms above which a turn has nothing to do with a vault."""

COMMON_WORDS = 5000
"""A word that is not among so many is more likely a subject."""

PENALTIES = {"words": 1.0, "shape": 0.2} | dict.fromkeys(model.ENCODERS, 0.06)
"""On the squares of the wording model's weights."""

Encode = Callable[[str, str], Question]
"""From the name of an encoder and a text."""


@dataclass(frozen=True)
class Example:
    """A turn, and what was asked before it."""

    kind: str
    text: str
    follows: bool
    earlier: Sequence[str]
    vault: Path
    fold: int


def examples(data: Path) -> list[Example]:
    """Index the vaults, and gather what is asked of each."""
    random = Random(0)
    asked = {indexed(data, name): _site_questions(data, name) for name in SITES}
    for root, rows in tiny_vaults():
        asked[root] = [row["question"] for row in rows]
    folds = {root: at % FOLDS for at, root in enumerate(asked)}
    roots = {root.name: root for root in asked}

    found = []
    for row in map(json.loads, read_lines(FOLDER / "conversations.jsonl")):
        root, earlier = roots[row["vault"]], list[str]()
        for text, follows in ((turn["question"], turn["follows"]) for turn in row["turns"]):
            before = earlier or [random.choice(asked[root])]
            found.append(Example("conversation", text, follows, before, root, folds[root]))
            earlier = [*earlier, text] if follows else [text]
    chains = {
        root: [[*e.earlier, e.text] for e in found if e.follows and e.vault == root]
        for root in asked
    }

    def after_any(kind: str, text: str, root: Path, follows: bool = False) -> Example:
        is_chained = chains[root] and random.random() < (0.5 if follows else AFTER_FOLLOW_UP)
        others = [[other] for other in asked[root] if other != text]
        earlier = random.choice(chains[root] if is_chained else others)
        return Example(kind, text, follows, earlier, root, folds[root])

    for root, texts in asked.items():
        is_site = root.name in SITES
        for at, text in enumerate(texts):
            example = after_any("site" if is_site else "tiny vault", text, root)
            # The files keep the questions on one page together.
            is_in_order = is_site and random.random() < 0.3
            found.append(replace(example, earlier=[texts[at - 1]]) if is_in_order else example)
        for text, follows in _about_titles(root, TITLES if is_site else 3, random):
            found.append(after_any("title", text, root, follows))

    for kind, text in _loose_turns(data, random):
        is_chinese, fold = bool(has_unspaced(text)), random.randrange(FOLDS)
        alike = [r for r in asked if folds[r] == fold and r.name.startswith("zh-") == is_chinese]
        site, tiny = alike[:1], random.choices(alike[1:], k=3)
        hosts = {"dependent-personal": tiny, "independent": site + tiny[:1]}.get(kind, site)
        found += (after_any(kind, text, root, kind.startswith("dependent")) for root in hosts)
    return found


def _about_titles(root: Path, count: int, random: Random) -> Iterator[tuple[str, bool]]:
    """Yield titles as they are, as the subject of a question, or in place of an earlier subject."""
    with snapshot_of(root) as index:
        titles = [title for _, _, title in index.titles() if len(title.split()) <= 3]
    for title in random.sample(titles, min(count, len(titles))):
        frames = CHINESE_FRAMES if has_unspaced(title) else FRAMES
        frame = random.choice(list(frames))
        yield frame.format(random.choice([title, title.lower()])), frames[frame]


def _site_questions(data: Path, name: str) -> list[str]:
    return _questions(ASKED / f"{name}.jsonl", questions_file(data, name))


def _loose_turns(data: Path, random: Random) -> Iterator[tuple[str, str]]:
    for kind in ("dependent", "dependent-personal", "independent"):
        yield from ((kind, line) for line in read_lines(FOLDER / f"{kind}.txt"))
    for name in ELSEWHERE:
        texts = _questions(WRITTEN / f"{name}.jsonl", questions_file(data, name))
        yield from (("lent", text) for text in random.sample(texts, LENT))


def _questions(*files: Path) -> list[str]:
    return [json.loads(line)["question"] for f in files if f.exists() for line in read_lines(f)]


def fit_wording(taught: Sequence[Example], encode: Encode) -> Weights:
    """Fit one logistic model to each turn as either encoder sees it, and as none does."""
    labelled = {example.text: example.follows for example in taught}
    wanted = torch.tensor(list(labelled.values()), dtype=torch.float32)
    hashed = zip(*map(_buckets, labelled), strict=True)
    bags = {name: _flat(rows) for name, rows in zip(("words", "shape"), hashed, strict=True)}
    vectors = {
        name: torch.tensor(np.array([encode(name, text).vector for text in labelled]))
        for name in model.ENCODERS
    }
    sizes = dict.fromkeys(bags, model.BUCKETS) | {n: rows.shape[1] for n, rows in vectors.items()}
    weights = {name: torch.zeros(size, requires_grad=True) for name, size in sizes.items()}
    optimiser = torch.optim.LBFGS(
        weights.values(), max_iter=100, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        bare = torch.zeros(len(wanted))
        for name, (ids, owners) in bags.items():
            bare = bare.index_add(0, owners, weights[name][ids])
        views = [(0.2, bare), *((0.4, bare + rows @ weights[n]) for n, rows in vectors.items())]
        total = sum(PENALTIES[name] * each.square().sum() for name, each in weights.items())
        for share, odds in views:
            total += share * nn.BCEWithLogitsLoss(reduction="sum")(odds, wanted)
        total.backward()
        return total

    optimiser.step(loss)
    return {name: each.detach().numpy() for name, each in weights.items()} | {"common": _common()}


@cache
def _common() -> model.Hashes:
    listed = ordinary_words.SHIPPED.read_text(encoding="utf-8").split()[:COMMON_WORDS]
    return np.unique(np.uint32([xxh32_intdigest(word.rstrip("+").encode()) for word in listed]))


@cache
def _buckets(text: str) -> tuple[list[int], list[int]]:
    return model.buckets(fold_width(text), _common())


def _flat(rows: Sequence[list[int]]) -> tuple[torch.Tensor, torch.Tensor]:
    """Give the items of all rows, and the row of each."""
    owners = torch.repeat_interleave(torch.tensor([len(row) for row in rows]))
    return torch.tensor([item for row in rows for item in row]), owners


def trials(
    found: Sequence[Example], encode: Encode
) -> Iterator[tuple[Example, float, model.TurnEvidence]]:
    """Give each turn's odds by wording, from a model that has not seen it, and its evidence."""
    unseen = [fit_wording([e for e in found if e.fold != fold], encode) for fold in range(FOLDS)]
    random = Random(0)
    for root in dict.fromkeys(example.vault for example in found):
        with snapshot_of(root) as index:
            name = index.header.encoder
            for example in (each for each in found if each.vault == root):
                *opening, last = example.earlier
                pages = _answer(index, encode(name, " ".join([last, *opening[:1]])))
                earlier = [*map(Turn, opening), Turn(last, pages)]
                question = encode(name, example.text)
                bare = [Question.of(question.text, None)] * (random.random() < NO_ENCODER)
                for each in (question, *bare):
                    odds = model.wording_odds(unseen[example.fold], each, name)
                    evidence = model.evidence(Matches(index, each), earlier, odds)
                    # A loose turn that this vault has no words for would gain nothing by context.
                    is_stray = evidence.unknown_share > STRAY and len(each.terms) > 1
                    if not (is_stray and example.kind.startswith("dependent")):
                        yield example, odds, evidence


def _answer(index: Snapshot, question: Question) -> list[str]:
    """Give the best pages without the ranker, so that any checkpoint will serve."""
    scores = np.maximum.reduceat(Matches(index, question).prior, index.pages.first)
    best = index.passages(index.pages.first[top(scores, model.ANSWER_PAGES)].tolist())
    return [passage.path for passage in best.values()]


def train(found: Sequence[Example], encode: Encode) -> dict[str, Floats]:
    """Print how often each kind of turn gets context when it is left out, and fit on all."""
    asked, wording, evidence = zip(*trials(found, encode), strict=True)
    rows, is_open = np.array(evidence, np.float32), np.array(wording) >= model.STANDS_ALONE
    labels, folds = np.array([e.follows for e in asked]), np.array([e.fold for e in asked])

    def fit(taught: np.ndarray) -> dict[str, Floats]:
        return fit_classifier(rows[taught], labels[taught].tolist(), hidden=8, penalty=5e-4)

    odds = np.full(len(rows), -np.inf)
    for fold in range(FOLDS):
        left_out = is_open & (folds == fold)
        odds[left_out] = log_odds(fit(is_open & ~left_out), rows[left_out])
    for kind, follows in sorted({(e.kind, e.follows) for e in asked}):
        there = np.array([(e.kind, e.follows) == (kind, follows) for e in asked])
        print(
            f"{kind:19} {'follow-ups' if follows else 'standing alone':15}{there.sum():5}: "
            f"{is_open[there].mean():6.1%} looked at, "
            f"{np.mean(odds[there] >= model.FOLLOWS):6.1%} get context"
        )
    return fit_wording(found, encode) | fit(is_open)


def main() -> None:
    """Fit, report on what was left out, and write the shipped weights."""
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    found = examples(parser.parse_args().data)
    encoders = {name: load_encoder(name, fetch=True) for name in model.ENCODERS}

    @cache
    def encode(name: str, text: str) -> Question:
        text = fold_width(text)
        return Question.of(text, encoders[name].encode([text], "question")[0])

    save_file(train(found, encode), model.SHIPPED)


if __name__ == "__main__":
    main()
