"""What `internalize` tells its caller."""

from dataclasses import dataclass

from wikimem.adapter.stable import Skipped


@dataclass(frozen=True, slots=True)
class Comparison:
    """One measure, of the base model and of the adapted one."""

    base: float
    adapted: float


@dataclass(frozen=True, slots=True)
class Forgetting:
    """What the adapter costs the model elsewhere, on text that is never trained on."""

    general: Comparison
    """The percentage of everyday questions that are answered."""
    perplexity: Comparison
    """Of everyday prose. Lower is better."""


@dataclass(frozen=True, slots=True)
class InternalizeReport:
    """The outcome of one run."""

    model: str
    adapter: str
    """Its folder, relative to the vault."""
    served_name: str
    """With this as the LLM's name, wikimem relies on what the adapter holds."""
    facts: int
    internal: int
    base: int
    """How many of the facts the model answers without the adapter."""
    unlearned: tuple[str, ...]
    """The ids of the facts that failed a probe."""
    regressed: tuple[str, ...]
    """Those of them that were internal before."""
    skipped: tuple[Skipped, ...]
    epochs: int
    forgetting: Forgetting
