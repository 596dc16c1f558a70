"""One run of `internalize`: teach, probe, and replace the adapter."""

from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import save
from xxhash import xxh32_hexdigest

from wikimem.adapter.cards import Card, cards
from wikimem.adapter.probing import answered, general_score, perplexity
from wikimem.adapter.proposals import proposed
from wikimem.adapter.report import Comparison, Forgetting, InternalizeReport
from wikimem.adapter.stable import Skipped, Stable
from wikimem.adapter.student import Student
from wikimem.adapter.teaching import MOST_EPOCHS, teach
from wikimem.engine import Engine
from wikimem.errors import WikimemError
from wikimem.llm.chat import configured
from wikimem.memory import adapters
from wikimem.memory.adapters import Manifest
from wikimem.memory.internal import AdaptedReader
from wikimem.memory.shelf import Shelf
from wikimem.report import log
from wikimem.store.layout import sync_folder, write_atomically


class Run:
    """Facts are named by their places in `facts`. Nothing is written until the very end."""

    def __init__(
        self,
        engine: Engine,
        model: str,
        folder: Path,
        facts: Sequence[Stable],
        earlier: Manifest | None,
    ) -> None:
        self._engine, self._model, self._folder = engine, model, folder
        self._facts, self._earlier = facts, earlier
        self._digests = {fact.id: adapters.digest(fact.text) for fact in facts}
        self._marked = {at for at, f in enumerate(facts) if earlier and earlier.marks(f.id, f.text)}

    def complete(self, most_epochs: int | None, skipped: tuple[Skipped, ...]) -> InternalizeReport:
        """Do all of it."""
        try:
            return self._complete(Student(self._model), most_epochs or MOST_EPOCHS, skipped)
        except torch.OutOfMemoryError as error:
            raise WikimemError(
                f"{self._model} does not fit in the GPU's memory. Name a smaller model, or set "
                'CUDA_VISIBLE_DEVICES="" to use the CPU.'
            ) from error

    def _complete(
        self, student: Student, most_epochs: int, skipped: tuple[Skipped, ...]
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

    def _resume(self, student: Student) -> bool:
        """Go on from the earlier adapter, unless it holds what is no longer true or wanted."""
        if self._earlier is None:
            return False
        if any(self._digests.get(name) != said for name, said in self._earlier.trained.items()):
            log.info("The adapter holds a fact that has changed or gone, so it is trained anew.")
            return False
        return student.resume(self._folder / adapters.WEIGHTS)

    def _cards(self, new: set[int]) -> list[Card]:
        statements = [fact.statement for fact in self._facts]
        # A model that was taught to recite facts is no writer of questions.
        chat = configured() if new and not AdaptedReader.of(self._engine.layout) else None
        wanted = [statements[at] for at in sorted(new)]
        return cards(statements, proposed(chat, wanted, self._engine.progress) if chat else {})

    def _save(self, student: Student, internal: tuple[str, ...]) -> Manifest:
        weights = student.weights()
        name = f"wikimem-{adapters.short_name(self._model)}-{xxh32_hexdigest(save(weights))}"
        manifest = Manifest(name, self._digests, internal)
        self._folder.mkdir(exist_ok=True)
        # The settings are the same at every run, so the weights' rename is the whole change.
        write_atomically(self._folder / adapters.CONFIG, student.config())
        write_atomically(self._folder / adapters.WEIGHTS, save(weights, manifest.header()))
        sync_folder(self._folder)
        return manifest

    def _warn_of_changes(self) -> None:
        """A purge during the run could not know that this adapter would hold its fact."""
        pages = Shelf(self._engine).look().pages("facts")
        now = {(entry.id, adapters.digest(entry.plain)) for page in pages for entry in page.entries}
        if not now.issuperset(self._digests.items()):
            log.warning(
                "A fact changed or was forgotten during training, and the adapter holds it as it "
                "was. Run `wikimem internalize` again."
            )

    def _ids(self, places: set[int]) -> tuple[str, ...]:
        return tuple(self._facts[at].id for at in sorted(places))
