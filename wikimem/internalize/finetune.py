"""Trains an adapter on the facts, probes what it learned and forgot, and saves it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random

import torch
from safetensors.torch import save
from torch.nn.functional import cross_entropy, normalize
from xxhash import xxh32_hexdigest

from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.internalize.everyday_text import ANCHOR_PROSE, ANCHORS, CHECK_PROSE, CHECKS
from wikimem.internalize.lessons import (
    Associations,
    FactLessons,
    QuestionScrambler,
    fact_lessons,
    llm_questions,
    plain_words,
)
from wikimem.internalize.lora import LoraModel, Pack, TokenExample, packs
from wikimem.internalize.stable_facts import StableFact
from wikimem.llm.client import configured_chat
from wikimem.memory import adapters
from wikimem.memory.adapters import AdaptedModel, AdapterManifest
from wikimem.memory.cloze import contains_answer, gaps
from wikimem.memory.store import MemoryStore
from wikimem.progress import Progress, log
from wikimem.reports import Comparison, Forgetting, InternalizeReport, SkippedFact
from wikimem.store.layout import sync_folder, write_atomically
from wikimem.text.scripts import is_chinese

_SIMILAR_WORDS = 8
"""The neighbours that a word may be swapped for in a scrambled question."""
_KIND_WORDS = 4
"""The words for the kind of a fact's value that are taken from each prompt."""
_COMMON_WORDS = 1500
"""Noise words come from this many at the head of the vocabulary, where the frequent ones are."""
_FREQUENCY_AXES = 2
"""Principal axes to remove from word embeddings: they encode frequency and not meaning."""
_KIND_PROMPTS = ('{} Here, "{}" is the', "{}\nQuestion: Which")
"""Prompts whose next word names the kind of a fact's value, such as "city"."""

_MAX_EPOCHS = 30
_RATE = 1.5e-3
"""The learning rate for a model no wider than `_RATE_WIDTH`."""
_RATE_WIDTH = 576
"""The width of the model that the rate was chosen on. Wider ones get a lower rate."""
_LEARNED_SHARE = 0.6
"""The rate starts to decay once this share of facts get all of an epoch's examples right."""
_DECAY_EPOCHS = 2
"""The last epochs, over which the rate falls to 0."""
_ANCHOR_SHARE = 0.25
"""Everyday examples in an epoch, as a share of the facts' examples."""
_MIN_ANCHORS = 4

_PROBE_BATCH = 64
"""Facts that are probed together."""


class FinetuneRun:
    """One run of training. Facts go by their index in `facts`. Nothing is written until the end."""

    def __init__(
        self,
        engine: Engine,
        model_name: str,
        folder: Path,
        facts: Sequence[StableFact],
        earlier: AdapterManifest | None,
    ) -> None:
        self._engine, self._model_name, self._folder = engine, model_name, folder
        self._facts, self._earlier = facts, earlier
        self._digests = {fact.id: adapters.fact_digest(fact.text) for fact in facts}
        self._marked = {at for at, f in enumerate(facts) if earlier and earlier.marks(f.id, f.text)}

    def run(self, max_epochs: int | None, skipped: tuple[SkippedFact, ...]) -> InternalizeReport:
        """Train the adapter, probe the model with and without it, and save it."""
        try:
            return self._run(LoraModel(self._model_name), max_epochs or _MAX_EPOCHS, skipped)
        except torch.OutOfMemoryError as error:
            raise WikimemError(
                f"{self._model_name} does not fit in the GPU's memory. Name a smaller model, "
                'or set CUDA_VISIBLE_DEVICES="" to use the CPU.'
            ) from error

    def _run(
        self, lora: LoraModel, max_epochs: int, skipped: tuple[SkippedFact, ...]
    ) -> InternalizeReport:
        progress, everything = self._engine.progress, set(range(len(self._facts)))
        known = self._marked if self._resume(lora) else set()
        lessons, epochs = self._lessons(everything - known), 0
        if known != everything:
            log.info("Facts to learn: %d. To rehearse: %d.", len(everything - known), len(known))
            epochs = _train(lora, lessons, known, max_epochs, progress)
        internal = _passing_facts(lora, lessons, "Probing the adapted model", progress)
        after = _general_score(lora), _perplexity(lora)
        with lora.without_adapter():
            base = _passing_facts(lora, lessons, "Probing the base model", progress)
            before = _general_score(lora), _perplexity(lora)
        manifest = self._save(lora, self._ids(internal))
        self._warn_of_changes()
        return InternalizeReport(
            model=self._model_name,
            adapter=self._folder.relative_to(self._engine.root).as_posix(),
            served_name=manifest.served_name,
            facts=len(self._facts),
            internal=len(internal),
            base=len(base),
            unlearned=self._ids(everything - internal),
            regressed=self._ids(self._marked - internal),
            skipped=skipped,
            epochs=epochs,
            forgetting=Forgetting(*map(Comparison, before, after)),
        )

    def _resume(self, lora: LoraModel) -> bool:
        """Load the earlier adapter, unless it holds a fact that has changed or gone."""
        if self._earlier is None:
            return False
        if any(self._digests.get(name) != digest for name, digest in self._earlier.trained.items()):
            log.info("The adapter holds a fact that has changed or gone, so it is trained anew.")
            return False
        return lora.resume(self._folder / adapters.WEIGHTS)

    def _lessons(self, new: set[int]) -> list[FactLessons]:
        statements = [fact.statement for fact in self._facts]
        # An LLM that is itself adapted to recite facts cannot write questions.
        chat = configured_chat() if new and not AdaptedModel.of(self._engine.layout) else None
        wanted = [statements[at] for at in sorted(new)]
        return fact_lessons(
            statements, llm_questions(chat, wanted, self._engine.progress) if chat else {}
        )

    def _save(self, lora: LoraModel, internal: tuple[str, ...]) -> AdapterManifest:
        weights = lora.weights()
        name = f"wikimem-{adapters.short_name(self._model_name)}-{xxh32_hexdigest(save(weights))}"
        manifest = AdapterManifest(name, self._digests, internal)
        self._folder.mkdir(exist_ok=True)
        # The settings are the same at every run, so the weights' rename is the whole change.
        write_atomically(self._folder / adapters.CONFIG, lora.config())
        write_atomically(self._folder / adapters.WEIGHTS, save(weights, manifest.header()))
        sync_folder(self._folder)
        return manifest

    def _warn_of_changes(self) -> None:
        """Warn if a fact changed or went meanwhile: a purge could not know of this adapter."""
        pages = MemoryStore(self._engine).read().pages("facts")
        now = {
            (entry.id, adapters.fact_digest(entry.plain))
            for page in pages
            for entry in page.entries
        }
        if not now.issuperset(self._digests.items()):
            log.warning(
                "A fact changed or was forgotten during training, and the adapter holds it as it "
                "was. Run `wikimem internalize` again."
            )

    def _ids(self, indices: set[int]) -> tuple[str, ...]:
        return tuple(self._facts[at].id for at in sorted(indices))


def _train(
    lora: LoraModel,
    lessons: Sequence[FactLessons],
    known: set[int],
    max_epochs: int,
    progress: Progress,
) -> int:
    """Train, and give the number of epochs. Facts in `known` start out being only rehearsed."""
    random, anchors = Random(len(known)), _anchor_targets(lora)
    statements = [fact.statement for fact in lessons]
    scrambler = QuestionScrambler(statements, _associations(lora, statements), random)
    weights = [weight for weight in lora.model.parameters() if weight.requires_grad]
    rate = _RATE * min(1, _RATE_WIDTH / lora.model.get_input_embeddings().embedding_dim) ** 0.5
    optimiser = torch.optim.AdamW(weights, rate, betas=(0.8, 0.98), weight_decay=0, fused=True)
    everything = set(range(len(lessons)))
    new, weak = everything - known, everything - known
    epoch, last = 0, max_epochs
    while epoch < last:
        owners = {
            example: at
            for at, fact in enumerate(lessons)
            for example in _draw_examples(lora, fact, scrambler, at in weak, random)
        }
        anchor_count = min(len(anchors), max(_MIN_ANCHORS, round(_ANCHOR_SHARE * len(owners))))
        examples = [*owners, *random.sample(list(anchors), anchor_count)]
        random.shuffle(examples)
        steps, weak = list(packs(examples)), set()
        for done, pack in enumerate(steps):
            left = last - epoch - done / len(steps)
            optimiser.param_groups[0]["lr"] = rate * min(1, left / _DECAY_EPOCHS)
            weak.update(owners[example] for example in _backward(lora, pack, anchors))
            torch.nn.utils.clip_grad_norm_(weights, 1)
            optimiser.step()
            optimiser.zero_grad()
            progress(f"Epoch {epoch + 1}", done + 1, len(steps))
        epoch += 1
        if all(len(group - weak) >= _LEARNED_SHARE * len(group) for group in (new, everything)):
            last = min(last, epoch + _DECAY_EPOCHS)
    return epoch


def _draw_examples(
    lora: LoraModel, fact: FactLessons, scrambler: QuestionScrambler, is_weak: bool, random: Random
) -> Iterator[TokenExample]:
    """Draw a question, a scrambled one (two for a weak fact), and an opening to continue."""
    if group := random.choice([fact.main, random.choice([fact.main, *fact.others])]):
        lesson = random.choice(group)
        yield lora.chat(lesson.prompt, lesson.reply)
    for _ in range(1 + is_weak):
        question = scrambler.question(fact.statement)
        if question and all(question != probe.question for probe in fact.probes):
            yield lora.chat(question, fact.statement)
    lesson = random.choice(fact.openings)
    yield lora.plain(lesson.prompt, lesson.reply)


def _backward(
    lora: LoraModel, pack: Pack, anchors: Mapping[TokenExample, torch.Tensor]
) -> list[TokenExample]:
    """Backpropagate one pack's loss, and give the facts' examples that the model got wrong."""
    logits = pack.logits(lora.model)
    losses, wrong = [], []
    for example, example_logits in zip(pack.examples, pack.split(logits), strict=True):
        if example in anchors:
            target = anchors[example].float()
        else:
            target = torch.tensor(example.reply, device=example_logits.device)
            if not torch.equal(example_logits.argmax(-1), target):
                wrong.append(example)
        losses.append(cross_entropy(example_logits, target, reduction="sum"))
    torch.autograd.backward(torch.stack(losses).sum() / len(logits))
    return wrong


@torch.no_grad()
def _anchor_targets(lora: LoraModel) -> dict[TokenExample, torch.Tensor]:
    """Give everyday examples, each with the base model's predictions: [reply, vocabulary]."""
    examples = [*(lora.chat(*pair) for pair in ANCHORS), *map(lora.prose, ANCHOR_PROSE)]
    found: dict[TokenExample, torch.Tensor] = {}
    with lora.without_adapter():
        for pack in packs(examples):
            predictions = pack.logits(lora.model).softmax(-1).bfloat16()
            found.update(zip(pack.examples, pack.split(predictions), strict=True))
    return found


@torch.no_grad()
def _associations(lora: LoraModel, statements: Sequence[str]) -> Associations:
    """Find similar words by their embeddings, and the kind of each value by prompting."""
    vocabulary = lora.vocabulary()
    words, tokens = list(vocabulary), list(vocabulary.values())
    kinds: dict[str, dict[str, float]] = {statement: {} for statement in statements}
    if len(words) <= _SIMILAR_WORDS:
        return Associations({}, kinds, words)
    with lora.without_adapter():
        for statement, word, chance in _kind_words(lora, statements, words, tokens):
            kinds[statement][word] = kinds[statement].get(word, 0) + chance

    vectors = lora.model.get_input_embeddings().weight[tokens].float().cpu()
    vectors -= vectors.mean(0)
    axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -_FREQUENCY_AXES:]
    vectors = normalize(vectors - vectors @ axes @ axes.T)
    alike = {}
    for word in {word for text in statements for word in plain_words(text)} & set(words):
        nearest = (vectors @ vectors[words.index(word)]).topk(_SIMILAR_WORDS + 1).indices
        alike[word] = [words[at] for at in nearest[1:]]  # The nearest is the word itself.
    return Associations(alike, kinds, words[:_COMMON_WORDS])


def _kind_words(
    lora: LoraModel, statements: Sequence[str], words: list[str], tokens: list[int]
) -> Iterator[tuple[str, str, float]]:
    """Yield each statement with a word for the kind of its value, and that word's weight."""
    answers = {
        statement: gaps(statement)[0].answer
        for statement in statements
        if not is_chinese(statement)
    }
    prompts = [
        (statement, cue.format(statement, answer))
        for statement, answer in answers.items()
        for cue in _KIND_PROMPTS
    ]
    examples = (lora.plain(prompt, "?") for _, prompt in prompts)
    rows = (logits[0] for pack in packs(examples) for logits in pack.split(pack.logits(lora.model)))
    for (statement, _), row in zip(prompts, rows, strict=True):
        for chance, at in zip(*row[tokens].softmax(0).topk(_KIND_WORDS), strict=True):
            if not contains_answer(answers[statement], words[at]):
                # The square root keeps "name", which suits any value, from crowding out the others.
                yield statement, words[at], chance.sqrt().item()


def _passing_facts(
    lora: LoraModel, lessons: Sequence[FactLessons], stage: str, progress: Progress
) -> set[int]:
    """Give the indices of the facts whose probes are all answered correctly."""
    passed: set[int] = set()
    for start in range(0, len(lessons), _PROBE_BATCH):
        progress(stage, start, len(lessons))
        passing = set(range(start, min(len(lessons), start + _PROBE_BATCH)))
        # A fact that has failed is probed no more, which halves the work on a base model.
        for turn in range(max(len(lessons[at].probes) for at in passing)):
            probes = {
                at: lessons[at].probes[turn] for at in passing if turn < len(lessons[at].probes)
            }
            replies = lora.replies([lora.chat(p.question, p.reply) for p in probes.values()])
            for (at, probe), reply in zip(probes.items(), replies, strict=True):
                if not contains_answer(reply, probe.answer):
                    passing.remove(at)
        passed |= passing
    progress(stage, len(lessons), len(lessons))
    return passed


def _general_score(lora: LoraModel) -> float:
    """Give the percentage of everyday questions that are answered correctly."""
    # Models often repeat the question first, so it stands in as the reply to set the length.
    replies = lora.replies([lora.chat(question, question) for question, _ in CHECKS])
    right = sum(
        contains_answer(reply, answer) for reply, (_, answer) in zip(replies, CHECKS, strict=True)
    )
    return 100 * right / len(CHECKS)


@torch.no_grad()
def _perplexity(lora: LoraModel) -> float:
    """Measure how well everyday prose is predicted. Lower is better."""
    pack = Pack()
    for text in CHECK_PROSE:
        pack.add(lora.prose(text))
    logits = pack.logits(lora.model)
    tokens = [token for example in pack.examples for token in example.reply]
    return round(cross_entropy(logits, torch.tensor(tokens, device=logits.device)).exp().item(), 2)
