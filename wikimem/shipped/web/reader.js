// Shows one page: rendered, with its backlinks and related notes.
"use strict";

const MAX_BACKLINKS = 100;
const reader = byId("reader");

/** Fills the reader, under a bar with a caption, some controls and a way out. */
function openReader(caption, controls, ...children) {
  const close = element("a", { className: "close", href: "#/", title: t("Close") }, "✕");
  close.ariaLabel = t("Close");
  reader.replaceChildren(
    element("div", { className: "bar" }, span("soft", caption), ...controls, close),
    element("div", { className: "sheet" }, ...children),
  );
  reader.hidden = false;
  reader.scrollTop = 0;
  reader.focus();
}

/** Finds the block that holds a line, given as L12, or the heading of that name. */
function blockAt(article, place) {
  const line = Number(place.match(/^L(\d+)$/)?.[1]);
  const blocks = [...article.querySelectorAll("[data-line]")];
  if (line) return blocks.findLast((block) => block.dataset.line <= line);
  const bare = (text) => fold(text).replace(/[^\p{L}\p{N}]/gu, "");
  return blocks.find((block) => /^H\d/.test(block.tagName) && bare(block.textContent) === bare(place));
}

async function showPage(path, place = "") {
  const wanted = location.hash;
  const page = await post("/view/page", { path });
  if (location.hash !== wanted) return;
  const article = element("article", {});
  article.innerHTML = page.html; // The server has escaped all that the note holds.
  const backlinks = page.backlinks
    .slice(0, MAX_BACKLINKS)
    .flatMap((link) => [pageRow(link), element("p", { className: "soft quote" }, link.sentence)]);
  const related = page.related.map((near) => pageRow(near, near.linked ? "" : t("not linked yet")));
  const group = (title, rows) => (rows.length ? [heading(t(title)), ...rows] : []);
  openReader(
    page.path,
    [...thumbs(page), element("a", { className: "button", href: page.obsidian }, t("Open in Obsidian"))],
    element("h1", {}, page.title),
    article,
    element("footer", {}, ...group("Backlinks", backlinks), ...group("Related", related)),
  );
  document.title = `${page.title} · wikimem`;
  const block = place && blockAt(article, place);
  if (block) {
    block.classList.add("found");
    if (block.getBoundingClientRect().top > innerHeight / 2) block.scrollIntoView({ block: "center" });
  }
  const centre = nodeOf(page);
  const lit = [centre, ...[...centre.neighbours].sort(byDegree)];
  light({ centre, lit });
  frame(pages.length > MAX_LABELS ? lit : pages);
}
