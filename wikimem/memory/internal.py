"""What the user's LLM knows by heart, when it is a model that `internalize` adapted."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wikimem import config
from wikimem.errors import WikimemError
from wikimem.llm.errors import LlmError
from wikimem.memory.adapters import Manifest, folders, read_manifest
from wikimem.memory.change import Change
from wikimem.memory.facts.cards import Card
from wikimem.memory.ids import linked_ids
from wikimem.memory.quiz.gap import supplies
from wikimem.memory.quiz.statement import gaps
from wikimem.report import log
from wikimem.store.layout import Layout

_SURE = 0.7
"""The least likelihood a token at which a reply counts as recalled, and not made up."""


@dataclass(frozen=True, slots=True)
class Recognition:
    """The stored fact that the model gave when asked what a statement answers."""

    place: int
    """Among the facts that were passed."""
    agrees: bool
    """The model knows the statement. Otherwise it has another value for it."""


class AdaptedReader:
    """The user's LLM, where its name is the one that an adapter of this vault is served under."""

    def __init__(self, endpoint: config.Endpoint, manifest: Manifest) -> None:
        self._endpoint, self._manifest, self._down = endpoint, manifest, False

    @classmethod
    def of(cls, layout: Layout) -> "AdaptedReader | None":
        """Give the reader, if the LLM is such a model. Nothing is sent."""
        if not folders(layout) or (endpoint := config.endpoint("llm")) is None:
            return None
        name = endpoint.model.removesuffix(":latest")
        served = (m for _, m in _manifests(layout) if m and m.served_name == name)
        return next((cls(endpoint, manifest) for manifest in served), None)

    def internal_ids(self, pages: Change) -> frozenset[str]:
        """Give the current facts that it holds as they now read, and need not be shown.

        One with a rival that it does not hold must be shown, or the rival would stand alone.
        """
        facts = {fact.id: fact for page in pages.pages("facts") for fact in page.entries}
        held = {name for name, fact in facts.items() if self._manifest.marks(name, fact.plain)}
        pairs = (
            {name, rival}
            for name, fact in facts.items()
            for rival in linked_ids(fact.get("rivals"))
            if rival in facts
        )
        return frozenset(held.difference(*(pair for pair in pairs if not pair <= held)))

    def recognise(self, statement: str, facts: Sequence[Card]) -> Recognition | None:
        """Ask what a statement answers, and see whether one of these facts comes back.

        The model is believed only when it recites a stored fact, so it cannot cause a loss by
        making one up. It recites the nearest fact to any question, so that fact must also be one
        that answers this question.
        """
        if not (asked := gaps(statement)):
            return None
        question, value = asked[0].questions[0], statement[statement.rfind(asked[0].answer) :]
        held = [
            at
            for at, fact in enumerate(facts)
            if self._manifest.marks(fact.id, fact.plain) and _answers(fact.sentence, question)
        ]
        reply = self._sure_reply(question) if held else ""
        recited = [at for at in held if supplies(reply, facts[at].plain)]
        agreeing = [at for at in recited if supplies(facts[at].sentence, value)]
        return Recognition((agreeing or recited)[0], bool(agreeing)) if recited else None

    def _sure_reply(self, question: str) -> str:
        """Give nothing for a guess. A server that fails is reported once, and then left alone."""
        if self._down:
            return ""
        from wikimem.llm.recital import recite

        try:
            reply = recite(self._endpoint, question)
        except LlmError as error:
            log.warning("The adapted model was not asked what it knows. %s", error)
            self._down = True
            return ""
        return reply.text if reply.likelihood is None or reply.likelihood >= _SURE else ""


def _answers(fact: str, question: str) -> bool:
    return any(question in g.questions for gap in gaps(fact) for g in (gap, *gap.rewordings))


def adapters_holding(layout: Layout, fact_ids: Collection[str]) -> list[str]:
    """List the adapters that were trained on any of these facts, or may have been."""
    return [
        folder.relative_to(layout.root).as_posix()
        for folder, manifest in _manifests(layout)
        if manifest is None or not manifest.trained.keys().isdisjoint(fact_ids)
    ]


def _manifests(layout: Layout) -> Iterator[tuple[Path, Manifest | None]]:
    """An adapter that cannot be read must not stop memory from working."""
    for folder in folders(layout):
        try:
            yield folder, read_manifest(layout, folder)
        except WikimemError as error:
            log.warning("%s", error)
            yield folder, None
