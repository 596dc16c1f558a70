// The side panel and the controls.
"use strict";

const MAX_ROWS = 200;
const HUBS_LISTED = 12;

const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const box = byId("search");
let showing = showStart; // Fills the panel again, as after a change of theme.

const back = () =>
  element(
    "button",
    { className: "back", onclick: reset },
    scene.question === null ? "← All pages" : "← The answer",
  );

function pageRow(page, aside, mark = dot(colourOf(page))) {
  const events = {
    onclick: () => showPage(page),
    onpointerenter: () => hover(page),
    onpointerleave: () => hover(null),
  };
  return element(
    "button",
    { className: "row", title: page.path, ...events },
    mark,
    span("name", page.title),
    span("soft", aside),
  );
}

function pageRows(listed, aside) {
  const rows = listed.slice(0, MAX_ROWS).map((page) => pageRow(page, aside(page)));
  return listed.length > MAX_ROWS ? [...rows, note(`and ${listed.length - MAX_ROWS} more`)] : rows;
}

function fill(again, lit, ...children) {
  showing = again;
  hovered = null;
  byId("panel").replaceChildren(...children);
  byId("panel").scrollTop = 0;
  light(lit);
  frame(lit.lit?.length && pages.length > MAX_LABELS ? lit.lit : pages); // A tiny graph fits whole.
}

const litRoutes = (shown) => ({ routes: shown, lit: shown.flatMap((route) => route.steps) });

function resultCard(route) {
  const stop = (page) => element("button", { onclick: () => showPage(page) }, page.title);
  const arrow = (hop) =>
    span("hop", hop.backwards ? ` ← ${hopLabel(hop)} ─ ` : ` ─ ${hopLabel(hop)} → `);
  const hops = hopsOf(route).flatMap((hop) => [arrow(hop), stop(hop.target)]);
  return element(
    "div",
    {
      className: "result",
      onpointerenter: () => light(litRoutes([route])),
      onpointerleave: () => light(litRoutes(routes)),
    },
    pageRow(route.page, route.score.toFixed(2), span("rank", route.rank)),
    element("p", { className: "excerpt" }, route.text),
    element(
      "p",
      { className: "route" },
      ...(hops.length ? [stop(route.steps[0]), ...hops] : [span("soft", "↳ matches the question")]),
    ),
  );
}

function legend() {
  const rows = folders.map((folder, at) =>
    element(
      "button",
      { className: "row", onclick: () => showFolder(folder) },
      dot(colours.folders[at]),
      span("name", folder.name || "(top folder)"),
      span("soft", folder.pages.length.toLocaleString("en")),
    ),
  );
  return rows.length > 1 ? [heading("Folders"), ...rows] : [];
}

const degree = (page) => count(page.neighbours.size, "neighbour");

function showStart() {
  if (scene.question === null) {
    const listed = pages.length
      ? [heading("Most linked"), ...pageRows(hubs.slice(0, HUBS_LISTED), degree)]
      : [heading("No pages yet")];
    return fill(showStart, {}, ...legend(), ...listed);
  }
  const cards = routes.length
    ? routes.map(resultCard)
    : [note("No page matches. Try other words.")];
  fill(
    showStart,
    routes.length ? litRoutes(routes) : {},
    heading("Question"),
    element("h2", {}, scene.question),
    ...cards,
    ...legend(),
  );
}

function showFolder(folder) {
  const lit = [...folder.pages].sort(byDegree);
  fill(
    () => showFolder(folder),
    { lit },
    back(),
    element("h2", {}, folder.name || "(top folder)"),
    heading(count(lit.length, "page")),
    ...pageRows(lit, degree),
  );
}

function showPage(page) {
  const section = (noun, linked) => {
    const relations = (other) =>
      linked
        .get(other)
        .filter((relation) => relation !== "link")
        .join(", ");
    return [
      heading(count(linked.size, noun)),
      ...pageRows([...linked.keys()].sort(byDegree), relations),
    ];
  };
  const lit = [page, ...[...page.neighbours].sort(byDegree)];
  fill(
    () => showPage(page),
    { centre: page, lit },
    back(),
    element("h2", {}, page.title),
    note(page.path),
    ...section("link", page.links),
    ...section("backlink", page.backlinks),
  );
}

function showSearch() {
  if (!box.value.trim()) return showStart();
  const lit = search(box.value);
  const folderOf = (page) => page.path.split("/").slice(0, -1).join("/");
  fill(
    showSearch,
    { lit },
    heading(lit.length ? count(lit.length, "page") : "No page has that name"),
    ...pageRows(lit, folderOf),
  );
}

function reset() {
  box.value = "";
  showStart();
}

function switchTheme(isDark) {
  setTheme(isDark);
  showing();
}

document.title = `${scene.question ?? scene.vault} · wikimem`;
byId("vault").textContent = scene.vault;
byId("size").textContent = `${count(pages.length, "page")} · ${count(scene.links.length, "link")}`;
byId("cut").textContent = [
  scene.total > pages.length
    ? `The ${pages.length.toLocaleString("en")} best-linked of ${count(scene.total, "page")}.`
    : "",
  isThinned ? "Each page's closest links are drawn. Click a page to see them all." : "",
]
  .join(" ")
  .trim();

box.oninput = showSearch;
box.onkeydown = (event) => {
  // Enter also ends the typing of a Chinese word.
  if (event.key === "Enter" && !event.isComposing && box.value.trim())
    byId("panel").querySelector(".row")?.click();
};
document.onkeydown = (event) => {
  if (event.key === "Escape" && !event.isComposing) reset();
  if (event.key === "/" && event.target !== box) {
    event.preventDefault();
    box.select();
  }
};
byId("theme").onclick = () => switchTheme(!document.documentElement.classList.contains("dark"));
graph.onNodeClick(showPage).onBackgroundClick(() => showing === showStart || reset());
darkness.onchange = () => switchTheme(darkness.matches);

showStart();
