"""The tools of memory. A docstring here is what a model picks the tool by."""

from dataclasses import asdict, dataclass
from typing import Annotated

from mcp.types import CallToolResult
from pydantic import Field

from wikimem.errors import WikimemError
from wikimem.memory.conversations.log_turn import log_turns, new_turn
from wikimem.reports import (
    AddedExperience,
    Consolidation,
    Context,
    Experience,
    Fact,
    Feedback,
    Forgotten,
    InternalizeReport,
    Logged,
    Profile,
    Remembered,
)
from wikimem.results import answer_fields
from wikimem.server.host import Call, ScopedHost, reply_schema
from wikimem.server.search_tools import Date, Ranked
from wikimem.wiki import Wiki

Id = Annotated[str, Field(description="From `remember`, `memories`, or a passage of `ask`.")]
Budget = Annotated[int, Field(ge=1, le=20_000, description="The most characters.")]
Paths = Annotated[str | list[str], Field(description="Paths of pages, or ids of facts.")]


@dataclass
class Memories:
    """Stored facts."""

    memories: list[Fact]


@dataclass
class SaidTurn:
    """What one speaker said."""

    text: str
    speaker: str = ""
    date: str | None = None


@dataclass(frozen=True, slots=True)
class LoggedTurns(Logged):
    """The last turn that was stored and, of several, the `ids` of all."""

    ids: list[str] | None = None


@dataclass
class TakenStep:
    """`after` lists the steps that prompted this one, counted from 0. Default: the one before."""

    role: str
    text: str
    after: list[int] | None = None


@dataclass(frozen=True, slots=True)
class MemoryTools:
    """The tools, bound to a vault."""

    host: ScopedHost

    async def remember(
        self,
        ctx: Call,
        text: Annotated[str, Field(description="One sentence that makes sense by itself.")],
        about: Annotated[str | None, Field(description="Its subject, if not plain.")] = None,
        date: Annotated[str | None, Field(description="Since when it holds, if not now.")] = None,
        force: Annotated[bool, Field(description="Store it beside what is known.")] = False,
        pin: Annotated[bool, Field(description="Never let it fade.")] = False,
        replaces: Annotated[
            str | list[str], Field(description="The id of a fact that it ends.")
        ] = "",
    ) -> Annotated[CallToolResult, reply_schema(Remembered)]:
        """Store one lasting fact, preference or decision.

        There is no need to search first: a known fact is skipped, and a changed one replaces the
        old, which goes to the archive. If one of the reply's `rivals` is no longer true, call again
        with the same text and `replaces`.
        """
        return await self.host.write(
            ctx,
            lambda w: w.memory.remember(
                text, about=about, date=date, force=force, pin=pin, replaces=replaces
            ),
        )

    async def log(
        self,
        ctx: Call,
        text: str = "",
        speaker: Annotated[str, Field(description="A name, or user or assistant.")] = "",
        date: Date = None,
        turns: Annotated[
            list[SaidTurn] | None, Field(description="Many, in place of text.", max_length=1000)
        ] = None,
    ) -> Annotated[CallToolResult, reply_schema(LoggedTurns)]:
        """Append turns of a conversation, word for word. For a fact, use `remember`."""

        def run(wiki: Wiki) -> object:
            if not turns:
                return wiki.memory.log(text, speaker=speaker, date=date)
            if text:
                raise WikimemError("Give either `text` or `turns`.")
            checked = [new_turn(t.text, t.speaker or speaker, t.date or date) for t in turns]
            logged = log_turns(wiki.memory._store, checked)
            return asdict(logged[-1]) | {"ids": [turn.id for turn in logged]}

        return await self.host.write(ctx, run)

    async def memories(
        self,
        ctx: Call,
        about: Annotated[str | None, Field(description="Only on this subject.")] = None,
        archived: Annotated[bool, Field(description="Also replaced and faded facts.")] = False,
    ) -> Annotated[CallToolResult, reply_schema(Memories)]:
        """List stored facts with their ids, dates and state. To find one by meaning, use `ask`."""

        def run(wiki: Wiki) -> Memories:
            return Memories(list(wiki.memory.memories(about=about, archived=archived)))

        return await self.host.call(ctx, run)

    async def forget(
        self,
        ctx: Call,
        id: Id,  # noqa: A002 - named as the argument is.
        purge: Annotated[bool, Field(description="Erase for good. Only if the user asks.")] = False,
        dry_run: Annotated[bool, Field(description="Only list what a purge would erase.")] = False,
    ) -> Annotated[CallToolResult, reply_schema(Forgotten)]:
        """Archive a memory that is wrong or unwanted. If it has only changed, use `remember`."""
        return await self.host.write(
            ctx, lambda wiki: wiki.memory.forget(id, purge=purge, dry_run=dry_run)
        )

    async def restore(self, ctx: Call, id: Id) -> Annotated[CallToolResult, reply_schema(Fact)]:  # noqa: A002
        """Bring a forgotten, replaced or faded memory back from the archive."""
        return await self.host.write(ctx, lambda wiki: wiki.memory.restore(id))

    async def consolidate(
        self,
        ctx: Call,
        dry_run: Annotated[bool, Field(description="Only say what would be done.")] = False,
        now: Date = None,
    ) -> Annotated[CallToolResult, reply_schema(Consolidation)]:
        """Tidy memory after a conversation: draw facts from turns, sum up, merge and fade."""
        return await self.host.write(ctx, lambda w: w.memory.consolidate(dry_run=dry_run, now=now))

    async def profile(self, ctx: Call) -> Annotated[CallToolResult, reply_schema(Profile)]:
        """Say what is known of the user in general: their interests and traits."""
        return await self.host.write(ctx, lambda wiki: wiki.memory.profile())

    async def context(
        self,
        ctx: Call,
        question: Annotated[str, Field(description="Leave out for what always holds.")] = "",
        budget: Budget = 4000,
        path: Annotated[str | list[str], Field(description="Only under a folder or glob.")] = "",
        tag: Annotated[str | list[str], Field(description="Only with these tags.")] = "",
        where: Annotated[str | list[str], Field(description="Only with KEY=VALUE.")] = "",
        since: Date = None,
        until: Date = None,
        as_of: Date = None,
    ) -> Annotated[CallToolResult, reply_schema(Context)]:
        """Get the facts, turns and notes that bear on a question, as one block of a fixed size.

        Use it to fill a prompt. To pick pages or see how they connect, use `ask`.
        """
        return await self.host.call(
            ctx,
            lambda wiki: wiki.memory.context(
                question,
                budget=budget,
                path=path,
                tag=tag,
                where=where,
                since=since,
                until=until,
                as_of=as_of,
            ),
        )

    async def conclude(
        self, ctx: Call, question: str
    ) -> Annotated[CallToolResult, reply_schema(Ranked)]:
        """Have the user's own LLM answer from the notes, and keep the answer with its evidence."""
        return await self.host.write(
            ctx, lambda w: answer_fields(w.answer(question, remember=True))
        )

    async def feedback(
        self,
        ctx: Call,
        ask_id: Annotated[str | None, Field(description="The `id` that `ask` gave.")] = None,
        good: Paths = "",
        bad: Paths = "",
        question: Annotated[str | None, Field(description="In place of ask_id.")] = None,
        episode: Annotated[str | None, Field(description="Reward all of its asks.")] = None,
        reward: Annotated[float | None, Field(description="With episode: -1 to 1.")] = None,
        reset: Annotated[bool, Field(description="Drop all that was learned.")] = False,
    ) -> Annotated[CallToolResult, reply_schema(Feedback)]:
        """Say which pages from `ask` helped and which misled, so that later searches improve."""

        def run(wiki: Wiki) -> Feedback:
            rates_pages, rewards = (
                any((ask_id, question, good, bad)),
                (episode, reward) != (None, None),
            )
            if rates_pages + rewards + reset != 1 or (episode is None) != (reward is None):
                raise WikimemError("Give a question and pages, an episode and a reward, or reset.")
            if episode is not None and reward is not None:
                return wiki.memory.reward(episode, reward)
            if reset:
                return wiki.memory.reset_feedback()
            return wiki.memory.feedback(ask_id, question=question, good=good, bad=bad)

        return await self.host.write(ctx, run)

    async def experience_add(
        self,
        ctx: Call,
        task: str,
        success: bool,
        steps: list[TakenStep],
        insights: Annotated[list[str] | None, Field(description="Lessons for next time.")] = None,
    ) -> Annotated[CallToolResult, reply_schema(AddedExperience)]:
        """After a task, keep what was tried and how it ended, for other agents to learn from."""
        taken, lessons = [asdict(step) for step in steps], insights or ()
        return await self.host.write(
            ctx,
            lambda w: w.memory.add_experience(task, success=success, steps=taken, insights=lessons),
        )

    async def experience_recall(
        self,
        ctx: Call,
        task: str,
        role: Annotated[str | None, Field(description="Prefer this role's steps.")] = None,
        budget: Budget = 4000,
    ) -> Annotated[CallToolResult, reply_schema(Experience)]:
        """Before a task, get the lessons and deciding steps of earlier attempts at like ones."""
        return await self.host.call(
            ctx, lambda wiki: wiki.memory.recall_experience(task, role=role, budget=budget)
        )

    async def internalize(
        self, ctx: Call, model: Annotated[str, Field(description="The model that the user names.")]
    ) -> Annotated[CallToolResult, reply_schema(InternalizeReport)]:
        """Train stored facts into a local model's adapter. It takes minutes: only if asked to."""
        return await self.host.write(ctx, lambda wiki: wiki.internalize(model))
