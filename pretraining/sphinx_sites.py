"""Turns the Sphinx manuals that Debian packages into vaults.

Most of their pages are generated stubs of one function each, which no other training site has.
"""

import re
import subprocess
import tempfile
from pathlib import Path

from bs4 import BeautifulSoup

PACKAGES = {"dask-docs": "python-dask-doc", "pandas-docs": "python-pandas-doc"}
"""The questions were written on Debian 12's: Dask 2022.12.1 and pandas 1.5.3."""

_LEFT_OUT = re.compile(r"_\w+/|whatsnew/|development/|changelog|genindex|search\.|py-modindex")
_LONGEST_CODE = 8
"""The lines kept of an example. The rest is mostly printed tables, which only slow the encoder."""


def write_site(name: str, vault: Path) -> None:
    """Download a manual, and write the main content of each page as Markdown."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "download", "-qq", PACKAGES[name]], cwd=scratch, check=True)
        subprocess.run(["dpkg", "-x", next(Path(scratch).glob("*.deb")), scratch], check=True)
        site = Path(scratch, "usr/share/doc", PACKAGES[name], "html")
        for page in site.rglob("*.html"):
            path = page.relative_to(site)
            if not _LEFT_OUT.match(path.as_posix()) and (text := _markdown(page)):
                (vault / path).parent.mkdir(parents=True, exist_ok=True)
                (vault / path).with_suffix(".md").write_text(text, encoding="utf-8")


def _markdown(page: Path) -> str:
    from markdownify import MarkdownConverter  # The benchmarks run without it.

    html = page.read_text(encoding="utf-8")
    if not (main := re.search(r"(?s)<main\b.*</main>", html)):
        return ""  # A redirect.
    soup = BeautifulSoup(main[0], "html.parser")
    for extra in soup.select(
        ".headerlink, .prev-next-area, .topbar, .onlyprint, img, script, style"
    ):
        extra.decompose()
    for code in soup.select("pre"):
        code.string = "\n".join(code.get_text().splitlines()[:_LONGEST_CODE])
    for link in soup.select("a[href]"):
        link.attrs = {"href": re.sub(r"\.html(#.*)?$", ".md", str(link["href"]))}
    converter = MarkdownConverter(heading_style="ATX", escape_underscores=False)
    return converter.convert_soup(soup).strip() + "\n"
