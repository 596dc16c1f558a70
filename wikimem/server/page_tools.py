"""The tools that write whole pages. A docstring here is what a model picks the tool by."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Annotated

from mcp.types import CallToolResult
from pydantic import Field

from wikimem.reports import PageChange, PageList
from wikimem.server.host import Call, ScopedHost, reply_schema
from wikimem.wiki import Pages

Path = Annotated[str, Field(description="Such as wiki/Heron pump.md")]
Version = Annotated[str | None, Field(description="From `read`. Fails if the page has changed.")]
_Change = reply_schema(PageChange)


@dataclass(frozen=True, slots=True)
class PageTools:
    """The tools, bound to a vault."""

    host: ScopedHost

    async def page_write(
        self, ctx: Call, path: Path, text: str, overwrite: bool = False, version: Version = None
    ) -> Annotated[CallToolResult, _Change]:
        """Make a Markdown page on one subject. Link to others as [[File name]].

        The reply names `similar` pages, which may cover the subject already, pages
        `worth_linking`, and `broken` links.
        """
        return await self._call(
            ctx, lambda pages: pages.write(path, text, overwrite=overwrite, version=version)
        )

    async def page_append(
        self, ctx: Call, path: Path, text: str, heading: str | None = None, version: Version = None
    ) -> Annotated[CallToolResult, _Change]:
        """Add text at the end of a page, or of the section with this heading."""
        return await self._call(
            ctx, lambda pages: pages.append(path, text, heading=heading, version=version)
        )

    async def page_edit(
        self, ctx: Call, path: Path, old: str, new: str, version: Version = None
    ) -> Annotated[CallToolResult, _Change]:
        """Replace a text that occurs exactly once on a page."""
        return await self._call(ctx, lambda pages: pages.edit(path, old, new, version=version))

    async def page_move(
        self, ctx: Call, path: Path, new: Path, version: Version = None
    ) -> Annotated[CallToolResult, _Change]:
        """Rename a page, and mend the links to it. Its heading stays: edit that if need be."""
        return await self._call(ctx, lambda pages: pages.move(path, new, version=version))

    async def page_delete(
        self, ctx: Call, path: Path, version: Version = None
    ) -> Annotated[CallToolResult, _Change]:
        """Take a page out. `page_undo` brings it back."""
        return await self._call(ctx, lambda pages: pages.delete(path, version=version))

    async def page_undo(
        self, ctx: Call, path: str | None = None
    ) -> Annotated[CallToolResult, _Change]:
        """Take back the last change to any page, or to this one."""
        return await self._call(ctx, lambda pages: pages.undo(path))

    async def page_list(
        self, ctx: Call, folder: str = "", k: Annotated[int, Field(ge=1)] = 50
    ) -> Annotated[CallToolResult, reply_schema(PageList)]:
        """List a folder's pages, the last changed first, its broken links, and what is writable."""
        return await self.host.call(ctx, lambda wiki: wiki.pages.list(folder, k=k))

    async def _call(self, ctx: Call, command: Callable[[Pages], PageChange]) -> CallToolResult:
        """Reply without the lists that are empty."""
        return await self.host.write(
            ctx, lambda wiki: {k: v for k, v in asdict(command(wiki.pages)).items() if v != ()}
        )
