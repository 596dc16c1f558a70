// Turns the data of explore/export.py into pages that know their neighbours, and edges to draw.
"use strict";

const FEW_EDGES = 800; // Up to this many, every link is drawn.
const CLOSEST = 2; // Beyond that, a page keeps this many. All of them would make a ball of wool.
const COLOURED_FOLDERS = 8;

const scene = JSON.parse(document.getElementById("data").textContent);
const fold = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

const pages = scene.pages.map(({ path, title }, id) => ({
  id,
  path,
  title,
  words: fold(`${title}\n${path}`),
  links: new Map(), // From a page to the relations by which this one links to it.
  backlinks: new Map(),
  neighbours: new Set(),
}));

for (const [from, to, relation] of scene.links) {
  const [source, target] = [pages[from], pages[to]];
  const relations = [...(source.links.get(target) ?? []), relation];
  source.links.set(target, relations);
  target.backlinks.set(source, relations);
  source.neighbours.add(target);
  target.neighbours.add(source);
}

const byDegree = (a, b) => b.neighbours.size - a.neighbours.size || a.id - b.id;
const hubs = [...pages].sort(byDegree);
const routes = scene.routes.map((route, at) => {
  const steps = route.pages.map((id) => pages[id]);
  return { ...route, steps, rank: at + 1, page: steps.at(-1) };
});

/** Groups pages by top folder, or by the one below where the top folder holds most of the vault. */
function groupByFolder() {
  const group = (nameOf) => {
    const groups = new Map();
    for (const page of pages) {
      const name = nameOf(page);
      groups
        .set(name, groups.get(name) ?? { name, pages: [] })
        .get(name)
        .pages.push(page);
    }
    return groups;
  };
  const folder = (page, depth) => page.path.split("/").slice(0, -1).slice(0, depth).join("/");
  const tops = group((page) => folder(page, 1));
  const depth = (page) => (tops.get(folder(page, 1)).pages.length > pages.length / 2 ? 2 : 1);
  const groups = [...group((page) => folder(page, depth(page))).values()];
  return groups.sort((a, b) => b.pages.length - a.pages.length).slice(0, COLOURED_FOLDERS);
}

const folders = groupByFolder();
folders.forEach((folder, at) => folder.pages.forEach((page) => (page.folder = at)));

/** The share of their neighbours that two linked pages have in common (Jaccard). */
function closeness(a, b) {
  const [few, many] = [a.neighbours, b.neighbours].sort((x, y) => x.size - y.size);
  let shared = 1;
  for (const page of few) shared += many.has(page);
  return shared / (few.size + many.size + 1 - shared);
}

const isThinned = pages.reduce((sum, page) => sum + page.neighbours.size, 0) / 2 > FEW_EDGES;

/** One edge for each pair of linked pages or, in a dense graph, for each page's closest few. */
function chooseEdges() {
  const edges = new Map();
  for (const source of pages) {
    const ranked = [...source.neighbours].map((target) => ({
      source,
      target,
      close: closeness(source, target),
    }));
    for (const edge of ranked
      .sort((a, b) => b.close - a.close)
      .slice(0, isThinned ? CLOSEST : undefined)) {
      edges.set([source.id, edge.target.id].sort().join(), edge);
    }
  }
  return [...edges.values()];
}

const edges = chooseEdges();
const hopsOf = (route) =>
  route.hops.map((hop, at) => ({ ...hop, source: route.steps[at], target: route.steps[at + 1] }));
const hopLabel = (hop) => (hop.name ? `${hop.words} “${hop.name}”` : hop.words);

/** Pages whose title or path holds every word: titles that start with the text first. */
function search(text) {
  const wanted = fold(text).trim();
  const words = wanted.split(/\s+/);
  const fit = ({ title }) =>
    [fold(title) === wanted, fold(title).startsWith(wanted), fold(title).includes(wanted)].filter(
      Boolean,
    ).length;
  const found = hubs.filter((page) => words.every((word) => page.words.includes(word)));
  return found
    .map((page) => [fit(page), page])
    .sort((a, b) => b[0] - a[0])
    .map(([, page]) => page);
}
