"""What the commands other than `ask` return. The fields are those of the JSON output.

They are kept apart from `results.py` because defining them all would add 25 ms to a cold `ask`.
"""

from dataclasses import dataclass, field
from typing import Literal

from wikimem.vault.page import SkippedFile

# Indexing and exploring


@dataclass(frozen=True, slots=True)
class IndexReport:
    """What an update did. `embedded` counts passages, and the other counts pages."""

    added: int = 0
    changed: int = 0
    moved: int = 0
    removed: int = 0
    embedded: int = 0
    pages: int = 0
    """In the index now."""
    skipped: tuple[SkippedFile, ...] = ()
    """All the files that look like notes and are not in the index."""
    left_out: dict[str, int] = field(default_factory=dict, compare=False)
    """How many files there are of each kind that is not read, by its ending."""


@dataclass(frozen=True, slots=True)
class ExtractReport:
    """What a run did. `triples` counts those that it added, and the other counts passages."""

    extracted: int
    triples: int
    cached: int
    """Done by earlier runs."""
    failed: int
    """The model gave no usable reply. The next run asks again."""


@dataclass(frozen=True, slots=True)
class Status:
    """The state of a vault's index."""

    vault: str
    pages: int
    passages: int
    entities: int
    links: int
    stale: int
    """Files added, changed or removed since they were indexed."""
    encoder: str | None
    """None while the index has no vectors."""
    checkpoint: str
    left_out: dict[str, int] = field(default_factory=dict, compare=False)
    """How many files there are of each kind that is not read, by its ending."""


@dataclass(frozen=True, slots=True)
class PageText:
    """A page, or some of its lines."""

    path: str
    title: str
    text: str
    """As written, front matter included, with Unix line ends."""
    lines: tuple[int, int]
    """The first and last line of `text`, counted from 1. An empty page has (1, 0)."""
    total_lines: int
    version: str = ""
    """Of the whole page. A write that names it fails if the page has changed."""


PageAction = Literal["write", "append", "edit", "move", "delete", "undo"]


@dataclass(frozen=True, slots=True)
class SuggestedPage:
    """Another page, and what it has to do with the one that was written."""

    path: str
    title: str
    why: str


@dataclass(frozen=True, slots=True)
class DeadLink:
    """A link, by the page and line that hold it, whose name is no page's."""

    path: str
    line: int
    name: str
    likely: str | None = None
    """The page that it probably means."""


@dataclass(frozen=True, slots=True)
class PageChange:
    """A change that is on the disk. `version` is the page's now, unless it is gone."""

    action: PageAction
    path: str
    version: str | None
    similar: tuple[SuggestedPage, ...] = ()
    """These may cover its subject already."""
    worth_linking: tuple[SuggestedPage, ...] = ()
    broken: tuple[DeadLink, ...] = ()
    """The page's own or, after a delete, those that led to it."""
    mended: tuple[str, ...] = ()
    """The pages whose links were changed."""
    unmended: tuple[DeadLink, ...] = ()
    """Links to the old name, in pages that are not writable."""


@dataclass(frozen=True, slots=True)
class ListedPage:
    """A note, and when its file last changed."""

    path: str
    title: str
    changed: str
    writable: bool


@dataclass(frozen=True, slots=True)
class PageList:
    """Some of a folder's `total` notes, and the folders in which pages may be made."""

    pages: tuple[ListedPage, ...]
    total: int
    writable: tuple[str, ...]
    broken: tuple[DeadLink, ...]
    """The folder's links that lead nowhere."""


@dataclass(frozen=True, slots=True)
class Opened:
    """How a page is opened: by a `url`, or else by a `command`."""

    path: str
    line: int
    url: str | None
    command: tuple[str, ...] | None


@dataclass(frozen=True, slots=True)
class LinkedPage:
    """The page at the other end of a link."""

    path: str
    title: str
    relation: str
    """``link``, ``embed``, or the key that holds the link."""
    line: int
    """In the page that holds the link."""
    sentence: str = field(default="", compare=False)
    """The one round the link."""


@dataclass(frozen=True, slots=True)
class BrokenLink:
    """A link that leads to no page."""

    name: str
    relation: str
    line: int


@dataclass(frozen=True, slots=True)
class PageLinks:
    """A page's links and backlinks. One that is repeated is given once, at its first line."""

    path: str
    """Empty for a page that is linked to, and not written yet."""
    title: str
    links: tuple[LinkedPage, ...]
    backlinks: tuple[LinkedPage, ...]
    unresolved: tuple[BrokenLink, ...]
    mentions: tuple[LinkedPage, ...] = ()
    """The pages that name it and do not link to it."""


@dataclass(frozen=True, slots=True)
class GraphPage:
    """A page."""

    path: str
    title: str


@dataclass(frozen=True, slots=True)
class GraphLink:
    """A written link between two pages, by their paths."""

    source: str
    target: str
    relation: str


@dataclass(frozen=True, slots=True)
class Unresolved:
    """A written link that leads to no page."""

    source: str
    name: str


@dataclass(frozen=True, slots=True)
class Graph:
    """The pages of a vault and the links that were written between them."""

    pages: tuple[GraphPage, ...]
    links: tuple[GraphLink, ...]
    unresolved: tuple[Unresolved, ...]


FindingKind = Literal[
    "missing_index",
    "damaged_index",
    "stale_index",
    "no_encoder",
    "conflict_markers",
    "conflict_copy",
    "doubled_id",
    "skipped_file",
    "misread_note",
    "missing_attachment",
    "broken_link",
    "duplicate_name",
    "orphan",
]
"""In the order of their weight."""


@dataclass(frozen=True, slots=True)
class Finding:
    """One thing that is wrong, and what to do about it."""

    kind: FindingKind
    path: str | None
    """None for a finding about the index."""
    message: str
    advice: str
    line: int | None = None
    unwritten: bool = False
    """Whether a broken link looks like one to a page that is yet to be written, and no mistake."""


@dataclass(frozen=True, slots=True)
class Checkup:
    """All that is wrong with a vault, the gravest kind first."""

    findings: tuple[Finding, ...]


# Memory

Decider = Literal["rule", "router", "llm"]


@dataclass(frozen=True, slots=True)
class Rival:
    """A stored fact that a new one may clash with."""

    id: str
    text: str


@dataclass(frozen=True, slots=True)
class Remembered:
    """What became of a fact. After a skip, `id` and `path` are those of the stored one."""

    action: Literal["new", "update", "skip"]
    id: str
    path: str
    replaces: tuple[str, ...]
    reason: str
    decided_by: Decider
    rivals: tuple[Rival, ...] = ()
    """Stored facts that it may clash with. To end one, store it again with `replaces`."""


@dataclass(frozen=True, slots=True)
class Fact:
    """A stored fact, or another entry that was forgotten or restored."""

    id: str
    text: str
    about: str
    date: str | None
    state: str
    """`current`, `upcoming` or `stale`, or in the archive `replaced`, `merged`, `faded` or
    `forgotten`."""
    path: str
    until: str | None
    seen: tuple[str, ...]
    """The dates of its repeats."""
    pinned: bool
    term: str
    """`short` for a fact drawn from turns and not yet used, else `long`."""
    rivals: tuple[str, ...]
    """The ids of facts that may be other values of the same thing."""
    category: str | None = None
    """`health`, `identity` or `rule`, which never fade, or `secret`."""
    scope: str | None = None


@dataclass(frozen=True, slots=True)
class Forgotten:
    """A memory that is in the archive, or nowhere."""

    id: str
    path: str | None
    """Its page of the archive. None after a purge."""
    erased: tuple[str, ...] = ()
    """The ids of all that a purge erased, its own first."""
    unreached: tuple[str, ...] = ()
    """Sentences that say where a purged text may still be."""
    texts: tuple[str, ...] = ()
    """After a dry run only: the text of each that would be `erased`."""


@dataclass(frozen=True, slots=True)
class Logged:
    """A turn that is on the disk. The fields are those of the JSON output."""

    id: str
    path: str
    speaker: str
    date: str


@dataclass(frozen=True, slots=True)
class Imported:
    """What an export held. The fields are those of the JSON output."""

    conversations: int
    turns: int
    """Those that were newly stored."""
    skipped: int
    """The conversations or lines that could not be read."""
    known: int
    """The turns that were stored before."""
    problems: tuple[str, ...]
    """Names each that was skipped, and why."""


@dataclass(frozen=True, slots=True)
class Context:
    """A block for a prompt. The fields are those of the JSON output."""

    id: str
    """Of the question, for `feedback`."""
    context: str
    paths: tuple[str, ...]
    """The pages that it quotes, the most telling first."""
    rewritten: str | None = None
    """What was searched for instead of the question."""


ActionKind = Literal[
    "draw",
    "update",
    "repeat",
    "withdraw",
    "reconcile",
    "merge",
    "promote",
    "fade",
    "flag",
    "unflag",
    "write",
    "remove",
    "prune",
]


@dataclass(frozen=True, slots=True)
class Action:
    """One thing that was done. The fields are those of the JSON output."""

    action: ActionKind
    id: str | None
    """Of the entry. A pruned edge or a reconciled page has none."""
    path: str
    """Where the entry now is, or where a removed one was."""
    text: str
    reason: str


@dataclass(frozen=True, slots=True)
class Consolidation:
    """What a run did, or would do. The fields are those of the JSON output."""

    now: str
    dry_run: bool
    actions: tuple[Action, ...]


Window = Literal["recent", "all"]


@dataclass(frozen=True, slots=True)
class Observation:
    """One line of the profile."""

    text: str
    window: Window = "all"
    date: str | None = None
    sources: tuple[str, ...] = ()
    """The ids of the facts and turns that it was drawn from."""


@dataclass(frozen=True, slots=True)
class Profile:
    """What is known of the user, the most telling first. The fields are those of the JSON."""

    user: str | None
    language: str
    """`en` or `zh`."""
    facts: tuple[Observation, ...]
    interests: tuple[Observation, ...]
    traits: tuple[Observation, ...]
    notes: tuple[Observation, ...]
    """Whatever else a person wrote on the page."""


@dataclass(frozen=True, slots=True)
class Feedback:
    """What was taken in."""

    action: Literal["judged", "rewarded", "reset"]
    questions: int
    """How many it bears on."""
    good: tuple[str, ...] = ()
    """Paths."""
    bad: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class AddedExperience:
    """What `experience add` did."""

    action: str
    """``new``, or ``skip`` if this very attempt was there already."""
    id: str
    path: str
    insights: tuple[str, ...]
    """The ids of the insights that it supports, new or not."""


@dataclass(frozen=True, slots=True)
class Insight:
    """A lesson, and the page that lists the episodes behind it."""

    text: str
    path: str


@dataclass(frozen=True, slots=True)
class EpisodeStep:
    """Who did what. A text that had to be cut ends in an ellipsis."""

    role: str
    text: str


@dataclass(frozen=True, slots=True)
class Episode:
    """An attempt, cut to its deciding steps, which are in their order."""

    task: str
    success: bool
    path: str
    steps: tuple[EpisodeStep, ...]


@dataclass(frozen=True, slots=True)
class Experience:
    """What earlier tasks have to teach. `str` gives it as a block for a prompt."""

    insights: tuple[Insight, ...] = ()
    episodes: tuple[Episode, ...] = ()

    def __str__(self) -> str:
        lines = [f"Insight: {insight.text}" for insight in self.insights]
        for episode in self.episodes:
            lines += ["", f"{'Succeeded' if episode.success else 'FAILED'}: {episode.task}"]
            lines += (f"- {step.role}: {step.text}" for step in episode.steps)
        return "".join(f"{line}\n" for line in lines).lstrip("\n")


# Measuring and training


@dataclass(frozen=True, slots=True)
class Evaluation:
    """One method's figures, in percent. Recall is the mean share of gold pages in the first k."""

    method: str
    questions: int
    recall: dict[int, float]
    ndcg: float
    """At 10."""


@dataclass(frozen=True, slots=True)
class Validation:
    """nDCG at 10, in percent, on the questions set aside."""

    before: float
    after: float
    questions: int


@dataclass(frozen=True)
class RankFigures:
    """One rank's part of the graph."""

    nodes: int
    ghosts: int
    bytes_per_step: int
    """What its boundary exchanges send to other ranks in a step of phase II, padding included."""


@dataclass(frozen=True, slots=True)
class TrainReport:
    """What a run did."""

    world_size: int
    ranks: tuple[RankFigures, ...]
    losses: tuple[float, ...]
    validation: Validation
    kept: bool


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
class SkippedFact:
    """A fact outside the archive that is not trained on."""

    id: str
    reason: str
    """Why, and how to have it included."""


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
    skipped: tuple[SkippedFact, ...]
    epochs: int
    forgetting: Forgetting
