"""What `wikimem train` adds, what each part of it is worth, and whether its judge is right.

    python -m benchmarks.training DATA                     # every run, then the tables
    python -m benchmarks.training DATA --only ray-docs     # the runs on some sets

Each run's figures are left in build/training, so a stopped benchmark goes on, and several processes
can share the sets. A model that has seen half of a set's questions is scored and deleted.
"""

import argparse
import json
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from random import Random
from statistics import correlation, fmean

from benchmarks.datasets import PEOPLE, REAL, copied, labelled
from benchmarks.people import answers, gains
from benchmarks.tables import print_table
from pretraining.vaults import indexed
from wikimem import Wiki
from wikimem.encoder.catalog import load_encoder
from wikimem.encoder.encoding import Encoding, Role
from wikimem.progress import silent
from wikimem.retrieve.evaluation import Labelled
from wikimem.store.checkpoint import SHIPPED, Checkpoint
from wikimem.store.layout import Layout
from wikimem.store.reader import snapshot_of
from wikimem.train.dataset import build_dataset
from wikimem.train.distributed import World
from wikimem.train.job import WikiSettings
from wikimem.train.judge import judge
from wikimem.train.pairs import Pair
from wikimem.train.pipeline import run_pipeline

FOLDER = Path("build/training")
SEEDS = (0, 1, 2)
SITES = PEOPLE[:3]
HALVED = ("ray-docs", "scifact", "stard-zh")
QUICK_HALVED = ("ray-docs", "stard-zh")

NO_LABELS, HALF, LATER = "no labels", "half of the questions", "pages written later"
ABLATIONS = {
    "no question encoder": {"question_encoder": False},
    "no wiki encoder": {"wiki_encoder": False},
    "no variance loss": {"variance_loss": False},
    "no warm start": {"warm_start": False},
}
HALF_ABLATED = "half of the questions, no wiki encoder"
RANDOM_HALF = "a random half of the questions"
"""scifact lists a claim beside its negation, so alternate lines share more pages than by chance."""
SPOILT = {"blend times 4": 4.0, "blend reversed": -1.0}
"""Models that are spoilt on purpose, to see whether the judge refuses them."""
LATER_ONE_IN = 3


@dataclass(frozen=True)
class Run:
    """One model's figures, all nDCG@10 in percent."""

    name: str
    variant: str
    seed: int
    questions: int
    before: float
    after: float
    verdict: float
    """The judge's gain. `train` keeps the model if this is above 0."""

    @property
    def gain(self) -> float:
        return self.after - self.before

    @property
    def gain_in_use(self) -> float:
        return self.gain if self.verdict > 0 else 0


class RememberingEncoder:
    """Encodes each text once, for all the runs on a vault."""

    def __init__(self, name: str) -> None:
        self._encoder = load_encoder(name, fetch=False)
        self.identity, self.width = self._encoder.identity, self._encoder.width
        self._one = cache(lambda text, role: self._encoder.encode([text], role)[0])

    def encode(self, texts: Sequence[str], role: Role) -> list[Encoding]:
        return [self._one(text, role) for text in texts]


def plan() -> Iterator[tuple[str, str, int]]:
    """List each run's set, variant and seed."""
    for name in dict.fromkeys((*PEOPLE, *REAL, *HALVED)):
        yield from ((name, NO_LABELS, seed) for seed in SEEDS if name in (*PEOPLE, *REAL))
        yield from ((name, HALF, seed) for seed in SEEDS if name in HALVED)
        yield from ((name, LATER, seed) for seed in SEEDS if name in SITES)
        yield from ((name, variant, 0) for variant in ABLATIONS if name in SITES)
        yield from [(name, HALF_ABLATED, 0)] * (name in QUICK_HALVED)
        yield from [(name, RANDOM_HALF, 0)] * (name == "scifact")


@cache
def score(vault: Path, questions: tuple[Labelled, ...], checkpoint: Path) -> float:
    asked = answers(vault, [each.question for each in questions], "wfm", checkpoint)
    return fmean(gains(asked, list(questions)))


def is_later(path: str, seed: int) -> bool:
    return zlib.crc32(path.encode()) % LATER_ONE_IN == seed % LATER_ONE_IN


@contextmanager
def before_some_were_written(data: Path, name: str, seed: int) -> Iterator[Path]:
    """Give a copy of a vault that lacks a third of its pages: another third for each seed."""
    with copied(data, name) as vault, Wiki(vault) as wiki:
        for page in wiki.graph().pages:
            if is_later(page.path, seed):
                (vault / page.path).unlink()
        wiki.index()
        yield vault


def train(
    vault: Path, encoder: RememberingEncoder, taught: Sequence[Labelled], variant: str, seed: int
) -> Iterator[tuple[str, Checkpoint, float]]:
    """Yield the trained model with the judge's gain, and perhaps some spoilt ones."""
    switches = {"wiki_encoder": False} if variant == HALF_ABLATED else ABLATIONS.get(variant, {})
    layout, shipped = Layout(vault), Checkpoint.load(SHIPPED)
    given = [Pair("labelled", each.question, each.gold) for each in taught]
    with snapshot_of(vault) as index:
        dataset = build_dataset(index, encoder, given, seed, silent)
        shutil.rmtree(layout.training, ignore_errors=True)
        trained = run_pipeline(World(), layout, dataset, shipped, WikiSettings(seed, **switches))
        shutil.rmtree(layout.training)
        model, models = trained.models[None], {variant: trained.models}
        if (variant, seed) == (NO_LABELS, 0):
            tuned = model.question_encoder
            for label, factor in SPOILT.items():
                spoilt = replace(tuned, blend=tuned.blend * factor)
                models[label] = {None: replace(model, question_encoder=spoilt)}
        for label, by_fold in models.items():
            verdict = judge(index, dataset.for_judge, shipped, by_fold, silent)
            yield label, by_fold[None], verdict.after - verdict.before


def measure(
    data: Path, encoder: RememberingEncoder, name: str, variant: str, seed: int
) -> Iterator[Run]:
    vault, asked, taught = indexed(data, name), labelled(data, name), []
    if variant == RANDOM_HALF:
        Random(seed).shuffle(asked)
    if variant in (HALF, HALF_ABLATED, RANDOM_HALF):
        taught, asked = asked[::2], asked[1::2]
    if variant == LATER:
        asked = [each for each in asked if all(is_later(path, seed) for path in each.gold)]
        with before_some_were_written(data, name, seed) as earlier:
            models = list(train(earlier, encoder, taught, variant, seed))
    else:
        models = list(train(vault, encoder, taught, variant, seed))
    for label, model, verdict in models if asked else ():
        with tempfile.TemporaryDirectory() as scratch:
            model.save(file := Path(scratch, "model.safetensors"))
            before, after = (score(vault, tuple(asked), each) for each in (SHIPPED, file))
        yield Run(name, label, seed, len(asked), before, after, verdict)


def pooled(runs: Sequence[Run], figure: str) -> float:
    """Average a figure over the questions of some runs."""
    return fmean([getattr(run, figure) for run in runs], [run.questions for run in runs])


def report(runs: Sequence[Run]) -> None:
    def of(variant: str, *names: str) -> list[Run]:
        return [run for run in runs if run.variant == variant and run.name in names]

    groups = [(NO_LABELS, name, of(NO_LABELS, name)) for name in PEOPLE]
    groups.append((NO_LABELS, "real vaults together", of(NO_LABELS, *REAL)))
    groups += [(HALF, name, of(HALF, name)) for name in HALVED]
    groups.append((RANDOM_HALF, "scifact", of(RANDOM_HALF, "scifact")))
    groups.append((LATER, "the three sites", of(LATER, *SITES)))
    figures = ("before", "gain", "gain_in_use")
    print_table(
        ["", "set", "shipped", "gain", "gain of the model in use", "kept"],
        (
            [variant, name, *(pooled(group, figure) for figure in figures), kept_share(group)]
            for variant, name, group in groups
            if group
        ),
    )
    for names, variants in (SITES, (NO_LABELS, *ABLATIONS)), (QUICK_HALVED, (HALF, HALF_ABLATED)):
        rows = ([v, *(r.gain for n in names for r in of(v, n) if r.seed == 0)] for v in variants)
        print_table(["gain with seed 0", *names], rows)
    judged = [run for run in runs if run.variant != LATER and run.name in (*PEOPLE, *HALVED)]
    helps, harms = ([run for run in judged if sign * run.gain >= 1] for sign in (1, -1))
    print(f"Of the models that gain 1 or more, the judge keeps {kept_share(helps)}.")
    print(f"Of those that lose 1 or more, it keeps {kept_share(harms)}.")
    agreement = correlation([run.verdict for run in judged], [run.gain for run in judged])
    print(f"Over all {len(judged)}, its gain and the people's correlate at {agreement:.2f}.")


def kept_share(runs: Sequence[Run]) -> str:
    return f"{sum(run.verdict > 0 for run in runs)} of {len(runs)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="*", metavar="SET")
    options, encoders = parser.parse_args(), {}
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, variant, seed in plan():
        file = FOLDER / f"{name}, {variant}, {seed}.json"
        if (options.only is None or name in options.only) and not file.exists():
            if name not in encoders:
                with snapshot_of(indexed(options.data, name)) as index:
                    encoders = {name: RememberingEncoder(index.header.encoder)}
            found = list(measure(options.data, encoders[name], name, variant, seed))
            file.write_text(json.dumps([asdict(run) for run in found]), encoding="utf-8")
            print(*found, sep="\n", flush=True)
    report([Run(**run) for file in FOLDER.glob("*.json") for run in json.loads(file.read_bytes())])


if __name__ == "__main__":
    main()
