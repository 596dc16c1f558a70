"""The adapters that `internalize` made, and what an LLM that runs one already knows.

The manifest is in the header of the adapter's weights, so one rename replaces both.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from xxhash import xxh3_64_hexdigest, xxh32_hexdigest

from wikimem import config
from wikimem.errors import WikimemError
from wikimem.llm.replies import LlmError
from wikimem.memory.cloze import contains_answer, gaps
from wikimem.memory.facts.records import FactRecord
from wikimem.memory.ids import linked_ids
from wikimem.memory.pages import PageTransaction
from wikimem.progress import log
from wikimem.store.layout import Layout, refuse_symlinks

VERSION = 1
"""The format of the manifest."""
WEIGHTS = "adapter_model.safetensors"
"""The name under which peft looks for an adapter's weights."""
CONFIG = "adapter_config.json"
"""The name under which it looks for their configuration."""

_NAME_LENGTH = 48
"""Ollama takes names of 80 characters, and a prefix and a digest are added."""

_LEAST_LIKELIHOOD = 0.7
"""The likelihood per token from which a reply counts as recalled, and not made up."""


@dataclass(frozen=True, slots=True)
class AdapterManifest:
    """What one adapter holds. It has no text of any fact."""

    served_name: str
    """What to call the adapted model at a server. It changes whenever the weights do."""
    trained: Mapping[str, str]
    """The id of each fact that was trained on, and the digest of what it said then."""
    internal: tuple[str, ...]
    """The ids of those on which the model passed its test."""

    def header(self) -> dict[str, str]:
        """Spell it as the metadata of a safetensors file."""
        return {"format": "pt", "wikimem": json.dumps({"version": VERSION} | asdict(self))}

    def marks(self, fact_id: str, text: str) -> bool:
        """Tell whether a fact is internal as it now reads."""
        return self.trained.get(fact_id) == fact_digest(text) and fact_id in self.internal


@dataclass(frozen=True, slots=True)
class Recognition:
    """The stored fact that the model gave when asked what a statement answers."""

    position: int
    """Its index among the facts that were passed."""
    agrees: bool
    """The model knows the statement. Otherwise it has another value for it."""


class AdaptedModel:
    """The user's LLM, when it is served under the name of one of this vault's adapters."""

    def __init__(self, endpoint: config.Endpoint, manifest: AdapterManifest) -> None:
        self._endpoint, self._manifest, self._has_failed = endpoint, manifest, False

    @classmethod
    def of(cls, layout: Layout) -> "AdaptedModel | None":
        """Give the adapted model, if the configured LLM is one. No request is sent."""
        if not folders(layout) or (endpoint := config.endpoint("llm")) is None:
            return None
        name = endpoint.model.removesuffix(":latest")
        served = (m for _, m in _manifests(layout) if m and m.served_name == name)
        return next((cls(endpoint, manifest) for manifest in served), None)

    def internal_ids(self, pages: PageTransaction) -> frozenset[str]:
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

    def recognise(self, statement: str, facts: Sequence[FactRecord]) -> Recognition | None:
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
        reply = self._confident_reply(question) if held else ""
        recited = [at for at in held if contains_answer(reply, facts[at].plain)]
        agreeing = [at for at in recited if contains_answer(facts[at].sentence, value)]
        return Recognition((agreeing or recited)[0], bool(agreeing)) if recited else None

    def _confident_reply(self, question: str) -> str:
        """Ask with no context, and give an empty string for a guess.

        A server that fails is reported once, and then left alone.
        """
        if self._has_failed:
            return ""
        from wikimem.llm.closed_book import ask_closed_book

        try:
            reply = ask_closed_book(self._endpoint, question)
        except LlmError as error:
            log.warning("The adapted model was not asked what it knows. %s", error)
            self._has_failed = True
            return ""
        return (
            reply.text if reply.likelihood is None or reply.likelihood >= _LEAST_LIKELIHOOD else ""
        )


def _answers(fact: str, question: str) -> bool:
    """Tell whether a question is one of those that `gaps` makes from a fact."""
    return any(question in g.questions for gap in gaps(fact) for g in (gap, *gap.rewordings))


def adapters_holding(layout: Layout, fact_ids: Collection[str]) -> list[str]:
    """List the adapters that were trained on any of these facts, or may have been."""
    return [
        folder.relative_to(layout.root).as_posix()
        for folder, manifest in _manifests(layout)
        if manifest is None or not manifest.trained.keys().isdisjoint(fact_ids)
    ]


def _manifests(layout: Layout) -> Iterator[tuple[Path, AdapterManifest | None]]:
    """Yield each adapter's folder and manifest. One that cannot be read must not stop memory."""
    for folder in folders(layout):
        try:
            yield folder, read_manifest(layout, folder)
        except WikimemError as error:
            log.warning("%s", error)
            yield folder, None


def read_manifest(layout: Layout, folder: Path) -> AdapterManifest | None:
    """Read the manifest of an adapter, if there is one, and none of its weights."""
    refuse_symlinks(layout.root, folder / WEIGHTS)
    if not (folder / WEIGHTS).exists():
        return None
    try:
        with safe_open(folder / WEIGHTS, "numpy") as file:
            stored = json.loads(file.metadata()["wikimem"])
        if stored["version"] != VERSION:
            raise WikimemError(f"{folder} has a newer format. Upgrade wikimem.")
        trained, internal = dict(stored["trained"]), tuple(map(str, stored["internal"]))
        return AdapterManifest(str(stored["served_name"]), trained, internal)
    except (SafetensorError, OSError, LookupError, TypeError, ValueError) as error:
        raise WikimemError(
            f"The adapter in {folder} is damaged. Delete that folder, and run "
            "`wikimem internalize` again: every fact is still on its page."
        ) from error


def folders(layout: Layout) -> list[Path]:
    """List the folders that hold an adapter."""
    return sorted(file.parent for file in adapters_folder(layout).glob(f"*/{WEIGHTS}"))


def folder_of(layout: Layout, model: str) -> Path:
    """Give the folder of a model's adapter. Two publishers may use one short name."""
    return (
        adapters_folder(layout)
        / f"{short_name(model)}-{xxh32_hexdigest(model.encode(errors='replace'))}"
    )


def adapters_folder(layout: Layout) -> Path:
    """Give the folder of all adapters."""
    return layout.scoped(layout.home / "adapters")


def short_name(model: str) -> str:
    """Shorten a model's name or folder to characters that every file system and server accepts."""
    return "-".join(re.findall(r"[a-z0-9]+", Path(model).name.lower()[:_NAME_LENGTH])) or "model"


def fact_digest(text: str) -> str:
    """Hash a fact's text, so that an edit since training shows."""
    return xxh3_64_hexdigest(text.encode())
