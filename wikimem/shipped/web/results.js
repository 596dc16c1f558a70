// The side panel: results as one types, each lit in the graph with its route.
"use strict";

const PAUSE = 120; // Milliseconds without a key, after which the question is sent.
const LISTED = 8;
const WEAK_SHARE = 0.01; // Of the best score. A page below it pads the list, unless a route leads there.

const box = byId("search");
const byPath = new Map(pages.map((page) => [page.path, page]));
const offers = (tool) => scene.tools.includes(tool);
const pageLink = (path, place) => `#/page/${encodeURIComponent(path)}${place ? `/${place}` : ""}`;
let shownRoutes = [];
let typing = 0;
let asking = null; // The question that is on its way. The next waits, so none piles up.

/** Gives a page's node. One that is new, or was left out of a large graph, is added beside `near`. */
function nodeOf({ path, title }, near = hubs[0]) {
  if (!byPath.has(path)) {
    const [x, y] = [near?.x, near?.y].map((at) => (at ?? 0) + 80 * (Math.random() - 0.5));
    const page = { id: pages.length, path, title, x, y, neighbours: new Set() };
    pages.push(page);
    byPath.set(path, page);
    graph.warmupTicks(0).cooldownTicks(0).graphData({ nodes: pages, links: edges });
  }
  return byPath.get(path);
}

function routeOf(result, at) {
  const steps = [];
  for (const step of result.route) steps.push(nodeOf(step, steps.at(-1)));
  const hops = result.hops.map((hop) => ({ ...hop, words: t(hop.words) }));
  return { ...result, steps, hops, rank: at + 1, page: steps.at(-1) };
}

function lightRoutes(routes = shownRoutes, moves = true) {
  const lit = routes.flatMap((route) => route.steps);
  light(lit.length ? { routes, lit } : {});
  if (moves) frame(lit.length && pages.length > MAX_LABELS ? lit : pages);
}

function pageRow({ path, title }, aside = "") {
  const page = byPath.get(path) ?? null;
  return element(
    "a",
    {
      className: "row",
      href: pageLink(path),
      title: path,
      onpointerenter: () => hover(page),
      onpointerleave: () => hover(null),
    },
    dot(colourOf(page ?? {})),
    span("name", title),
    span("soft", aside),
  );
}

/** Splits a text into plain parts and marked words of the question. */
function marked(text, telling) {
  const runs = telling.join(" ").match(/\p{Script=Han}{2}|(?:(?!\p{Script=Han})[\p{L}\p{N}]){2,}/gu);
  if (!runs) return [text];
  const words = runs.map((run) => (/^[a-z]+$/.test(run) ? `\\b${run}\\w*` : run));
  const parts = text.split(new RegExp(`(${words.join("|")})`, "giu"));
  return parts.map((part, at) => (at % 2 ? element("mark", {}, part) : part));
}

function thumbs(route, question = box.value.trim()) {
  const thumb = (side, label) => {
    const made = element("button", { className: `thumb ${side}`, title: t(label) });
    made.ariaLabel = t(label);
    made.ariaPressed = false;
    made.onclick = async () => {
      await post("/api/feedback", { question, [side]: route.id ?? route.path });
      for (const each of made.parentNode.querySelectorAll(".thumb")) each.ariaPressed = each === made;
      tell(t("Noted. Similar questions will learn from it."));
    };
    return made;
  };
  return offers("feedback") && question ? [thumb("good", "This helped"), thumb("bad", "This did not help")] : [];
}

function resultCard(route, question, words, found) {
  const stop = (page) => element("a", { href: pageLink(page.path) }, page.title);
  const arrow = (hop) =>
    span("hop", hop.backwards ? ` ← ${hopLabel(hop)} ─ ` : ` ─ ${hopLabel(hop)} → `);
  const hops = hopsOf(route).flatMap((hop) => [arrow(hop), stop(hop.target)]);
  const alone = () => byId("reader").hidden && lightRoutes([route], false);
  const all = () => byId("reader").hidden && lightRoutes(shownRoutes, false);
  const card = element(
    "div",
    { className: "result", onpointerenter: alone, onpointerleave: all },
    element(
      "a",
      { className: "row", href: pageLink(route.path, `L${route.line}`), title: route.path },
      span("rank", route.rank),
      span("name", route.title),
      span("soft", route.heading),
    ),
    element("p", { className: "excerpt" }, ...marked(route.text.replaceAll("\n", " · "), words)),
    element(
      "div",
      { className: "foot" },
      element(
        "p",
        { className: "route" },
        ...(hops.length ? [stop(route.steps[0]), ...hops] : [span("soft", t(found ? "matches the question" : "a weak match"))]),
      ),
      ...thumbs(route, question),
    ),
  );
  card.addEventListener("focusin", alone);
  card.addEventListener("focusout", all);
  return card;
}

function fill(...children) {
  byId("panel").replaceChildren(...children);
  byId("panel").scrollTop = 0;
  if (byId("reader").hidden) lightRoutes();
}

async function showStart() {
  const lately = offers("page_list") ? (await post("/api/page_list", { k: LISTED })).pages : [];
  if (box.value.trim()) return;
  const group = (title, rows) => (rows.length ? [heading(t(title)), ...rows] : []);
  shownRoutes = [];
  fill(
    ...group("Lately changed", lately.map((page) => pageRow(page, page.changed.slice(0, 10)))),
    ...group("Most linked", hubs.slice(0, LISTED).map((page) => pageRow(page, page.neighbours.size))),
    ...(pages.length ? [] : [heading(t("No pages yet"))]),
    element("p", { className: "soft keys" }, t("↑ ↓ choose · Enter opens · / asks · Esc closes")),
  );
}

function showAnswer(question, answer) {
  const least = WEAK_SHARE * (answer.results[0]?.score ?? 0);
  shownRoutes = answer.results.filter((result) => result.score >= least || result.hops.length).map(routeOf);
  const notes = [
    ...answer.notices,
    answer.rewritten && t("Searched for: {}", answer.rewritten),
    !shownRoutes.length && t("No page matches. Try other words."),
    shownRoutes.length && !answer.found && t("No page is likely to answer this. The nearest:"),
  ];
  const asked = answer.rewritten ?? question;
  fill(...notes.filter(Boolean).map(note), ...shownRoutes.map((route) => resultCard(route, asked, answer.words, answer.found)));
  tell("");
}

/** Asks until what is shown is for what the box holds. */
function ask() {
  clearTimeout(typing);
  asking ??= (async () => {
    for (let question; question !== box.value.trim(); ) {
      sessionStorage.question = question = box.value.trim();
      if (!question) await showStart();
      else {
        const answer = await post("/view/find", { question });
        if (question === box.value.trim()) showAnswer(question, answer);
      }
    }
  })().finally(() => (asking = null));
  return asking;
}

function askSoon(event) {
  clearTimeout(typing);
  // While a Chinese word is being spelt, the box holds its letters.
  if (!event.isComposing) typing = setTimeout(ask, PAUSE);
}

box.addEventListener("input", askSoon);
box.addEventListener("compositionend", askSoon);
