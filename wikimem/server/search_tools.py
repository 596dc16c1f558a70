"""The tools that search and read. A docstring here is what a model picks the tool by."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Literal

from mcp.types import CallToolResult
from pydantic import Field

from wikimem.errors import WikimemError
from wikimem.explore.read import span
from wikimem.progress import log
from wikimem.reports import Opened, PageLinks, PageText, Status
from wikimem.results import Method, Via, answer_fields, compacted
from wikimem.server.host import MAX_TEXT, Call, ScopedHost, first_bytes, reply_schema
from wikimem.wiki import Wiki

Date = Annotated[str | None, Field(description="Such as 2026-03-01, 2026-03 or last week.")]
Page = Annotated[str, Field(description="A path from another tool's result, or a page's title.")]

_SYNTAX = 'a b, "a phrase", a OR b, -a, ( ), pre*, tag:, path:, file:, [key:value]'


@dataclass
class RankedPassage:
    """`id` and `date` are those of a stored fact or turn.

    If `stale`, its evidence has changed. If `outdated`, something that it says was replaced since.
    """

    heading: str
    lines: list[int]
    text: str
    score: float
    id: str | None = None
    date: str | None = None
    archived: str | None = None
    stale: bool = False
    outdated: bool = False
    page: int | None = None


@dataclass
class RouteStep:
    """A page, and how it follows from the one before."""

    path: str
    title: str
    via: Via
    entity: str | None = None
    relation: str | None = None


@dataclass
class RankedPage:
    """A page, its best passages, and the route from the question to it."""

    path: str
    title: str
    score: float
    passages: list[RankedPassage]
    route: list[RouteStep]
    linked: bool | None = None


@dataclass
class Ranked:
    """`id` names this question to `feedback`. If not `found`, no result is likely to answer.

    The fields from `answer` on come from the LLM.
    """

    id: str
    question: str
    results: list[RankedPage]
    found: bool = True
    rewritten: str | None = None
    answer: str | None = None
    citations: list[str] | None = None
    rounds: list[str] | None = None
    own_knowledge: str | None = None
    remembered: str | None = None
    error: str | None = None
    total: int | None = None


@dataclass(frozen=True, slots=True)
class SearchTools:
    """The tools, bound to a vault."""

    host: ScopedHost

    async def ask(
        self,
        ctx: Call,
        question: Annotated[str, Field(description="Plain words, in any language. No syntax.")],
        k: Annotated[int, Field(ge=1, description="How many pages.")] = 5,
        min_score: Annotated[float, Field(ge=0, le=1, description="Leave out weaker pages.")] = 0,
        path: Annotated[str | list[str], Field(description="Only under a folder or glob.")] = "",
        tag: Annotated[str | list[str], Field(description="Only with these tags.")] = "",
        where: Annotated[str | list[str], Field(description="Only with KEY=VALUE.")] = "",
        since: Date = None,
        until: Date = None,
        as_of: Annotated[str | None, Field(description="Facts as they were on that day.")] = None,
        archived: Annotated[bool, Field(description="Also replaced and faded facts.")] = False,
        method: Annotated[Method, Field(description="Leave it, except to compare.")] = "wfm",
        episode: Annotated[str | None, Field(description="Names a run for `feedback`.")] = None,
        verbatim: Annotated[bool, Field(description="Repair no spelling.")] = False,
        compact: Annotated[bool | None, Field(description="Leave out weak passages.")] = None,
        answer: Annotated[
            bool, Field(description="Have the user's own LLM write a cited answer. Slow.")
        ] = False,
        rounds: Annotated[int, Field(ge=1, le=8, description="With answer: searches.")] = 4,
        open: Annotated[  # noqa: A002 - named as the option is.
            bool, Field(description="With answer: allow the LLM's own knowledge.")
        ] = False,
    ) -> Annotated[CallToolResult, reply_schema(Ranked)]:
        """Search the user's notes, stored facts and past conversations. Start here.

        Gives ranked pages with their best passages. It follows links, so ask the whole question,
        even if the answer lies several pages away. `route` shows how each page was reached.
        """
        options: dict[str, Any] = {"k": k, "method": method, "episode": episode}
        options |= {"path": path, "tag": tag, "where": where, "since": since, "until": until}
        options |= {"as_of": as_of, "archived": archived, "verbatim": verbatim}
        options |= {"min_score": min_score}

        def run(wiki: Wiki) -> dict[str, object]:
            if not question.strip():
                raise WikimemError("Give a question.")
            options["refresh"] = self.host.host.is_scan_due()
            found = (
                wiki.answer(question, rounds=rounds, own_knowledge=open, **options)
                if answer
                else wiki.ask(question, **options)
            )
            is_compact = self.host.compact if compact is None else compact
            return answer_fields(compacted(found) if is_compact else found)

        return await self.host.call(ctx, run)

    async def search(
        self,
        ctx: Call,
        query: Annotated[
            str,
            Field(description=_SYNTAX),
        ] = "",
        k: Annotated[int, Field(ge=1, description="How many pages. `total` counts all.")] = 20,
        sort: Literal["relevance", "date", "path"] = "relevance",
        tasks: Literal["open", "done"] | None = None,
        path: Annotated[str | list[str], Field(description="Only under a folder or glob.")] = "",
        tag: Annotated[str | list[str], Field(description="Only with these tags.")] = "",
        where: Annotated[str | list[str], Field(description="Only with KEY=VALUE.")] = "",
        since: Date = None,
        until: Date = None,
        as_of: Date = None,
        archived: Annotated[bool, Field(description="Also replaced and faded facts.")] = False,
    ) -> Annotated[CallToolResult, reply_schema(Ranked)]:
        """List every page with these exact words, or with no query all that pass the filters."""

        def run(wiki: Wiki) -> dict[str, object]:
            return answer_fields(
                wiki.search(
                    query,
                    k=k,
                    sort=sort,
                    tasks=tasks,
                    path=path,
                    tag=tag,
                    where=where,
                    since=since,
                    until=until,
                    as_of=as_of,
                    archived=archived,
                )
            )

        return await self.host.call(ctx, run)

    async def related(
        self,
        ctx: Call,
        path: Page,
        k: Annotated[int, Field(ge=1, description="How many pages.")] = 10,
    ) -> Annotated[CallToolResult, reply_schema(Ranked)]:
        """List the pages near one in meaning or in the graph, and whether each is `linked` yet."""
        return await self.host.call(ctx, lambda wiki: answer_fields(wiki.related(path, k=k)))

    async def open(
        self, ctx: Call, path: Page, line: int = 1
    ) -> Annotated[CallToolResult, reply_schema(Opened)]:
        """Give the URL or the command with which the user can open a page. It starts nothing."""
        return await self.host.call(ctx, lambda wiki: wiki.open(path, line=line, start=False))

    async def read(
        self,
        ctx: Call,
        path: Page,
        lines: Annotated[str | None, Field(description="A range such as 10:40 or 200:")] = None,
    ) -> Annotated[CallToolResult, reply_schema(PageText)]:
        """Read a page whose path or title you know, when the passages from `ask` are too little.

        "Page#Heading" gives one section.
        """

        def run(wiki: Wiki) -> dict[str, object]:
            return asdict(_truncated(wiki.read(path, lines=span(lines) if lines else None)))

        return await self.host.call(ctx, run)

    async def links(
        self, ctx: Call, path: Page
    ) -> Annotated[CallToolResult, reply_schema(PageLinks)]:
        """List the pages that a page links to, and those that link to it or only name it."""
        return await self.host.call(ctx, lambda wiki: wiki.links(path))

    async def status(self, ctx: Call) -> Annotated[CallToolResult, reply_schema(Status)]:
        """Say which vault this is, how large, and whether its index is up to date."""
        return await self.host.call(ctx, Wiki.status)


def _truncated(page: PageText) -> PageText:
    """Cut a long page at the end of a line, and tell the client where to read on."""
    if len(start := first_bytes(page.text, MAX_TEXT)) == len(page.text):
        return page
    text = start.rpartition("\n")[0] or start
    last = page.lines[0] + text.count("\n")
    log.info('The page is cut short. Read on with lines="%d:".', last + 1)
    return replace(page, text=text, lines=(page.lines[0], last))
