// force-graph lays the pages out and handles the pointer. This says what each frame looks like.
"use strict";

const TICKS = 140;
const isSmall = pages.length <= 300; // Such a graph is laid out before it is shown, and can be dragged.
const GLIDE = matchMedia("(prefers-reduced-motion: reduce)").matches ? 0 : 450;

const stage = document.getElementById("graph");
const colours = {};
let hovered = null;
let framed = pages; // What the camera follows while the layout settles, until the user takes over.

/** What stands out: `lit` pages in the order of their claim to a label, a `centre`, and `routes`. */
let focus = { lit: null, centre: null, routes: [] };

const colourOf = (page) => colours.folders[page.folder] ?? colours.other;
const isLit = (page) => !focus.lit || focus.lit.has(page) || page === hovered;
const rankOf = (page) => focus.routes.find((route) => route.page === page)?.rank;

/** In pixels of the screen, as all sizes are, whatever the zoom. */
function radius(page, zoom) {
  if (rankOf(page)) return 11;
  const size =
    (isSmall ? 1.5 : 1) *
    Math.min(2 + 0.55 * Math.sqrt(page.neighbours.size), 10) *
    Math.min(Math.sqrt(zoom) * 1.2, 1.7);
  return Math.max(size, focus.lit?.has(page) ? 4 : 2);
}

function strokeAll(pen, pairs, colour, alpha, width) {
  pen.beginPath();
  for (const { source, target } of pairs) {
    pen.moveTo(source.x, source.y);
    pen.lineTo(target.x, target.y);
  }
  Object.assign(pen, { strokeStyle: colour, globalAlpha: alpha, lineWidth: width });
  pen.stroke();
  pen.globalAlpha = 1;
}

function drawEdges(pen, zoom) {
  strokeAll(pen, edges, colours.edge, (focus.lit ? 0.15 : 0.3) * (isSmall ? 1.8 : 1), 0.8 / zoom);
  for (const source of new Set([focus.centre, hovered].filter(Boolean))) {
    const spokes = [...source.neighbours].map((target) => ({ source, target }));
    strokeAll(pen, spokes, colourOf(source), spokes.length > 60 ? 0.25 : 0.65, 1 / zoom);
  }
}

function disc(pen, page, size, colour) {
  pen.beginPath();
  pen.arc(page.x, page.y, size, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}

function drawPage(page, pen, zoom) {
  pen.globalAlpha = isLit(page) ? 1 : isSmall ? 0.5 : 0.25;
  disc(pen, page, radius(page, zoom) / zoom, colourOf(page));
  pen.globalAlpha = 1;
}

function drawHop(pen, hop, zoom) {
  const [tail, head] = hop.backwards ? [hop.target, hop.source] : [hop.source, hop.target];
  const angle = Math.atan2(head.y - tail.y, head.x - tail.x);
  const back = (from, pixels, turn = 0) => ({
    x: from.x - (Math.cos(angle + turn) * pixels) / zoom,
    y: from.y - (Math.sin(angle + turn) * pixels) / zoom,
  });
  const tip = back(head, radius(head, zoom) + 4);
  const strokes = [tail, back(tip, 9, 0.45), back(tip, 9, -0.45)].map((source) => ({
    source,
    target: tip,
  }));
  pen.lineCap = "round";
  strokeAll(pen, strokes, colours.route, 1, 2.2 / zoom);
  pen.lineCap = "butt";
}

function drawRinged(pen, page, zoom, ring) {
  const [size, rank] = [radius(page, zoom), rankOf(page)];
  disc(pen, page, (size + (rank ? 2 : 4)) / zoom, rank ? colours.paper : ring);
  disc(pen, page, (size + 2) / zoom, colours.paper);
  disc(pen, page, size / zoom, rank ? colours.route : colourOf(page));
}

function drawFocus(pen, zoom) {
  const steps = focus.routes.flatMap((route) => route.steps);
  const ringed = [...new Set([hovered, focus.centre, ...steps].filter(Boolean))];
  for (const hop of focus.routes.flatMap(hopsOf)) drawHop(pen, hop, zoom);
  for (const page of ringed)
    drawRinged(pen, page, zoom, steps.includes(page) ? colours.route : colours.ink);
  drawLabels(pen, zoom, ringed);
}

/** Moves the camera so that these pages fill the view, with room for their labels. */
function frame(wanted, time = GLIDE) {
  framed = wanted;
  const inside = new Set(wanted);
  const box = graph.getGraphBbox((page) => inside.has(page));
  if (!box || Number.isNaN(box.x[0])) return;
  const margin = wanted === pages && !isSmall ? 60 : Math.min(graph.width() / 4, 200);
  const fit = Math.min(
    (graph.width() - margin) / (box.x[1] - box.x[0]),
    (graph.height() - 110) / (box.y[1] - box.y[0]),
  );
  graph
    .centerAt((box.x[0] + box.x[1]) / 2, (box.y[0] + box.y[1]) / 2, time)
    .zoom(Math.min(fit, 3), time);
}

const redraw = () => graph.nodeCanvasObject(drawPage);

function light(wanted) {
  focus = { centre: null, routes: [], ...wanted, lit: wanted.lit ? new Set(wanted.lit) : null };
  redraw();
}

function hover(page) {
  hovered = page;
  redraw();
}

function setTheme(isDark) {
  document.documentElement.classList.toggle("dark", isDark);
  const value = (name) =>
    getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  for (const name of ["paper", "ink", "soft", "edge", "route", "other"])
    colours[name] = value(name);
  colours.folders = value("folders").split(" ");
  redraw();
}

/** Holds pages that nothing links near the rest, and gives the whole the shape of the view. */
function gravity(alpha) {
  const shape = Math.min(Math.max(graph.width() / graph.height(), 0.7), 1.4);
  for (const page of pages) {
    const pull = alpha * (page.neighbours.size || !isSmall ? 0.07 : 0.17);
    page.vx -= (page.x * pull) / shape;
    page.vy -= page.y * pull * shape;
  }
}

const graph = new ForceGraph(stage)
  .width(stage.clientWidth)
  .height(stage.clientHeight)
  .nodeLabel(() => "") // The library's tooltip would take a title for HTML.
  .nodeCanvasObject(drawPage)
  .nodePointerAreaPaint((page, colour, pen, zoom) =>
    disc(pen, page, (radius(page, zoom) + 3) / zoom, colour),
  )
  .linkVisibility(false) // One path for all edges is several times faster than a stroke for each.
  .onRenderFramePre(drawEdges)
  .onRenderFramePost(drawFocus)
  .onNodeHover(hover)
  .enableNodeDrag(isSmall)
  .minZoom(0.05)
  .maxZoom(12)
  .d3Force("gravity", gravity)
  .d3AlphaDecay(1 - 0.005 ** (1 / TICKS))
  .warmupTicks(isSmall ? TICKS : 15)
  .cooldownTicks(isSmall ? 20 : TICKS - 15)
  .cooldownTime(Infinity)
  .onEngineTick(() => framed && frame(framed, 0))
  .onEngineStop(() => (stage.dataset.settled = ""));

graph
  .d3Force("charge")
  .strength(isSmall ? -260 : -45)
  .theta(isSmall ? 0.9 : 1.3);
graph.d3Force("link").distance((edge) => (edge.words ? 120 : isSmall ? 55 : 22));
const darkness = matchMedia("(prefers-color-scheme: dark)");
setTheme(darkness.matches);
// Hops pull like links, so that the pages of a route lie together.
graph.graphData({ nodes: pages, links: [...edges, ...routes.flatMap(hopsOf)] });

for (const event of ["pointerdown", "wheel"])
  stage.addEventListener(event, () => (framed = null), { capture: true, passive: true });
new ResizeObserver(() => {
  graph.width(stage.clientWidth).height(stage.clientHeight);
  if (framed) frame(framed, 0);
}).observe(stage);
