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
    Jumbler,
    fact_lessons,
    plain_words,
    proposed,
)
from wikimem.internalize.lora import LoraModel, Pack, TokenExample, packs
from wikimem.internalize.stable_facts import StableFact
from wikimem.llm.client import configured
from wikimem.memory import adapters
from wikimem.memory.adapters import AdaptedModel, AdapterManifest
from wikimem.memory.cloze import gaps, supplies
from wikimem.memory.store import MemoryStore
from wikimem.progress import Progress, log
from wikimem.reports import Comparison, Forgetting, InternalizeReport, SkippedFact
from wikimem.store.layout import sync_folder, write_atomically
from wikimem.text.scripts import is_chinese

_ALIKE, _KINDS = 8, 4
_COMMON = 1500
"""A tokenizer lists its words from the most frequent down."""
_FREQUENCY_AXES = 2
"""The widest axes of word embeddings tell how frequent a word is, and not what it means."""
_CUES = ('{} Here, "{}" is the', "{}\nQuestion: Which")


@torch.no_grad()
def associations(student: LoraModel, statements: Sequence[str]) -> Associations:
    """Find like words by their embeddings, and kinds of values by the word that would come next."""
    vocabulary = student.vocabulary()
    words, tokens = list(vocabulary), list(vocabulary.values())
    kinds: dict[str, dict[str, float]] = {statement: {} for statement in statements}
    if len(words) <= _ALIKE:
        return Associations({}, kinds, words)
    with student.without_adapter():
        for statement, word, chance in _kinds(student, statements, words, tokens):
            kinds[statement][word] = kinds[statement].get(word, 0) + chance

    vectors = student.model.get_input_embeddings().weight[tokens].float().cpu()
    vectors -= vectors.mean(0)
    axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -_FREQUENCY_AXES:]
    vectors = normalize(vectors - vectors @ axes @ axes.T)
    alike = {
        word: [words[at] for at in (vectors @ vectors[words.index(word)]).topk(_ALIKE + 1)[1][1:]]
        for word in {word for said in statements for word in plain_words(said)} & set(words)
    }
    return Associations(alike, kinds, words[:_COMMON])


def _kinds(
    student: LoraModel, statements: Sequence[str], words: list[str], tokens: list[int]
) -> Iterator[tuple[str, str, float]]:
    answers = {said: gaps(said)[0].answer for said in statements if not is_chinese(said)}
    asked = [(said, cue.format(said, answer)) for said, answer in answers.items() for cue in _CUES]
    examples = (student.plain(prompt, "?") for _, prompt in asked)
    rows = (own[0] for pack in packs(examples) for own in pack.split(pack.logits(student.model)))
    for (said, _), row in zip(asked, rows, strict=True):
        for chance, at in zip(*row[tokens].softmax(0).topk(_KINDS), strict=True):
            if not supplies(answers[said], words[at]):
                # The root keeps "name", which suits any value, from crowding out the others.
                yield said, words[at], chance.sqrt().item()


MOST_EPOCHS = 30
_RATE, _AT_WIDTH = 1.5e-3, 576
"""The learning rate, and the width of the model that it was chosen on. Wider ones get less."""
_LEARNED = 0.6
"""Once this share of facts get all of an epoch's lessons right at first sight, the rate falls."""
_COOLING_EPOCHS = 2
_ANCHOR_SHARE, _FEWEST_ANCHORS = 0.25, 4


def teach(
    student: LoraModel,
    cards: Sequence[FactLessons],
    known: set[int],
    most_epochs: int,
    progress: Progress,
) -> int:
    """Train, and give the number of epochs. The cards at `known` start with rehearsal only."""
    random, anchors = Random(len(known)), _anchors(student)
    statements = [card.statement for card in cards]
    jumbler = Jumbler(statements, associations(student, statements), random)
    weights = [weight for weight in student.model.parameters() if weight.requires_grad]
    rate = _RATE * min(1, _AT_WIDTH / student.model.get_input_embeddings().embedding_dim) ** 0.5
    optimiser = torch.optim.AdamW(weights, rate, betas=(0.8, 0.98), weight_decay=0, fused=True)
    everything = set(range(len(cards)))
    new, weak = everything - known, everything - known
    epoch, last = 0, most_epochs
    while epoch < last:
        owners = {
            example: at
            for at, card in enumerate(cards)
            for example in _draw(student, card, jumbler, at in weak, random)
        }
        held = min(len(anchors), max(_FEWEST_ANCHORS, round(_ANCHOR_SHARE * len(owners))))
        examples = [*owners, *random.sample(list(anchors), held)]
        random.shuffle(examples)
        steps, weak = list(packs(examples)), set()
        for done, pack in enumerate(steps):
            left = last - epoch - done / len(steps)
            optimiser.param_groups[0]["lr"] = rate * min(1, left / _COOLING_EPOCHS)
            weak.update(owners[example] for example in _learn(student, pack, anchors))
            torch.nn.utils.clip_grad_norm_(weights, 1)
            optimiser.step()
            optimiser.zero_grad()
            progress(f"Epoch {epoch + 1}", done + 1, len(steps))
        epoch += 1
        if all(len(group - weak) >= _LEARNED * len(group) for group in (new, everything)):
            last = min(last, epoch + _COOLING_EPOCHS)
    return epoch


def _draw(
    student: LoraModel, card: FactLessons, jumbler: Jumbler, is_weak: bool, random: Random
) -> Iterator[TokenExample]:
    """Draw a question, an opening and a jumble, and for a weak fact a second jumble."""
    if group := random.choice([card.main, random.choice([card.main, *card.others])]):
        lesson = random.choice(group)
        yield student.chat(lesson.prompt, lesson.reply)
    for _ in range(1 + is_weak):
        question = jumbler.question(card.statement)
        if question and all(question != probe.question for probe in card.probes):
            yield student.chat(question, card.statement)
    lesson = random.choice(card.openings)
    yield student.plain(lesson.prompt, lesson.reply)


def _learn(
    student: LoraModel, pack: Pack, anchors: Mapping[TokenExample, torch.Tensor]
) -> list[TokenExample]:
    """Find the gradient of one pack, and give the lessons that the model would have got wrong."""
    logits = pack.logits(student.model)
    losses, wrong = [], []
    for example, own in zip(pack.examples, pack.split(logits), strict=True):
        if example in anchors:
            target = anchors[example].float()
        else:
            target = torch.tensor(example.reply, device=own.device)
            if not torch.equal(own.argmax(-1), target):
                wrong.append(example)
        losses.append(cross_entropy(own, target, reduction="sum"))
    torch.autograd.backward(torch.stack(losses).sum() / len(logits))
    return wrong


@torch.no_grad()
def _anchors(student: LoraModel) -> dict[TokenExample, torch.Tensor]:
    """Give everyday examples, each with the base model's predictions: [reply, vocabulary]."""
    examples = [*(student.chat(*pair) for pair in ANCHORS), *map(student.prose, ANCHOR_PROSE)]
    found: dict[TokenExample, torch.Tensor] = {}
    with student.without_adapter():
        for pack in packs(examples):
            predictions = pack.logits(student.model).softmax(-1).bfloat16()
            found.update(zip(pack.examples, pack.split(predictions), strict=True))
    return found


_CARDS_AT_ONCE = 64


def answered(
    student: LoraModel, cards: Sequence[FactLessons], stage: str, progress: Progress
) -> set[int]:
    """Give the places of the cards whose every probe is answered."""
    passed: set[int] = set()
    for start in range(0, len(cards), _CARDS_AT_ONCE):
        progress(stage, start, len(cards))
        standing = set(range(start, min(len(cards), start + _CARDS_AT_ONCE)))
        # A card that has failed is asked no more, which halves the work on a base model.
        for turn in range(max(len(cards[at].probes) for at in standing)):
            asked = {at: cards[at].probes[turn] for at in standing if turn < len(cards[at].probes)}
            replies = student.replies([student.chat(p.question, p.reply) for p in asked.values()])
            for (at, probe), reply in zip(asked.items(), replies, strict=True):
                if not supplies(reply, probe.answer):
                    standing.remove(at)
        passed |= standing
    progress(stage, len(cards), len(cards))
    return passed


def general_score(student: LoraModel) -> float:
    """Give the percentage of everyday questions that are answered."""
    # A model often says the question again before its answer, so that is the room it gets.
    replies = student.replies([student.chat(question, question) for question, _ in CHECKS])
    right = sum(supplies(reply, answer) for reply, (_, answer) in zip(replies, CHECKS, strict=True))
    return 100 * right / len(CHECKS)


@torch.no_grad()
def perplexity(student: LoraModel) -> float:
    """Measure how well everyday prose is predicted. Lower is better."""
    pack = Pack()
    for text in CHECK_PROSE:
        pack.add(student.prose(text))
    logits = pack.logits(student.model)
    tokens = [token for example in pack.examples for token in example.reply]
    return round(cross_entropy(logits, torch.tensor(tokens, device=logits.device)).exp().item(), 2)


class FinetuneRun:
    """Facts are named by their places in `facts`. Nothing is written until the very end."""

    def __init__(
        self,
        engine: Engine,
        model: str,
        folder: Path,
        facts: Sequence[StableFact],
        earlier: AdapterManifest | None,
    ) -> None:
        self._engine, self._model, self._folder = engine, model, folder
        self._facts, self._earlier = facts, earlier
        self._digests = {fact.id: adapters.digest(fact.text) for fact in facts}
        self._marked = {at for at, f in enumerate(facts) if earlier and earlier.marks(f.id, f.text)}

    def complete(
        self, most_epochs: int | None, skipped: tuple[SkippedFact, ...]
    ) -> InternalizeReport:
        """Do all of it."""
        try:
            return self._complete(LoraModel(self._model), most_epochs or MOST_EPOCHS, skipped)
        except torch.OutOfMemoryError as error:
            raise WikimemError(
                f"{self._model} does not fit in the GPU's memory. Name a smaller model, or set "
                'CUDA_VISIBLE_DEVICES="" to use the CPU.'
            ) from error

    def _complete(
        self, student: LoraModel, most_epochs: int, skipped: tuple[SkippedFact, ...]
    ) -> InternalizeReport:
        progress, everything = self._engine.progress, set(range(len(self._facts)))
        known = self._marked if self._resume(student) else set()
        deck, epochs = self._cards(everything - known), 0
        if known != everything:
            log.info("Facts to learn: %d. To rehearse: %d.", len(everything - known), len(known))
            epochs = teach(student, deck, known, most_epochs, progress)
        internal = answered(student, deck, "Probing the adapted model", progress)
        after = general_score(student), perplexity(student)
        with student.without_adapter():
            base = answered(student, deck, "Probing the base model", progress)
            before = general_score(student), perplexity(student)
        manifest = self._save(student, self._ids(internal))
        self._warn_of_changes()
        return InternalizeReport(
            model=self._model,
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

    def _resume(self, student: LoraModel) -> bool:
        """Go on from the earlier adapter, unless it holds what is no longer true or wanted."""
        if self._earlier is None:
            return False
        if any(self._digests.get(name) != said for name, said in self._earlier.trained.items()):
            log.info("The adapter holds a fact that has changed or gone, so it is trained anew.")
            return False
        return student.resume(self._folder / adapters.WEIGHTS)

    def _cards(self, new: set[int]) -> list[FactLessons]:
        statements = [fact.statement for fact in self._facts]
        # A model that was taught to recite facts is no writer of questions.
        chat = configured() if new and not AdaptedModel.of(self._engine.layout) else None
        wanted = [statements[at] for at in sorted(new)]
        return fact_lessons(
            statements, proposed(chat, wanted, self._engine.progress) if chat else {}
        )

    def _save(self, student: LoraModel, internal: tuple[str, ...]) -> AdapterManifest:
        weights = student.weights()
        name = f"wikimem-{adapters.short_name(self._model)}-{xxh32_hexdigest(save(weights))}"
        manifest = AdapterManifest(name, self._digests, internal)
        self._folder.mkdir(exist_ok=True)
        # The settings are the same at every run, so the weights' rename is the whole change.
        write_atomically(self._folder / adapters.CONFIG, student.config())
        write_atomically(self._folder / adapters.WEIGHTS, save(weights, manifest.header()))
        sync_folder(self._folder)
        return manifest

    def _warn_of_changes(self) -> None:
        """A purge during the run could not know that this adapter would hold its fact."""
        pages = MemoryStore(self._engine).look().pages("facts")
        now = {(entry.id, adapters.digest(entry.plain)) for page in pages for entry in page.entries}
        if not now.issuperset(self._digests.items()):
            log.warning(
                "A fact changed or was forgotten during training, and the adapter holds it as it "
                "was. Run `wikimem internalize` again."
            )

    def _ids(self, places: set[int]) -> tuple[str, ...]:
        return tuple(self._facts[at].id for at in sorted(places))
