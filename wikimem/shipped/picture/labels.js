// Labels are written in the order of their claim, each in the first place where it covers no other.
"use strict";

const MAX_LABELS = 60;
const LABEL_WIDTH = 170;
const NEAR = 2.5; // From this zoom on, there is room to name pages that are not lit.

const font = getComputedStyle(document.body).fontFamily;

function shortened(pen, text) {
  const letters = [...text.replace(/\s+/g, " ")].slice(0, 80);
  if (pen.measureText(letters.join("")).width <= LABEL_WIDTH) return letters.join("");
  while (pen.measureText(`${letters.join("")}…`).width > LABEL_WIDTH) letters.pop();
  return `${letters.join("").trimEnd()}…`;
}

const onScreen = (page) => graph.graph2ScreenCoords(page.x, page.y);
const isInView = ({ x, y, width = 0 }) =>
  x > width / 2 && x < graph.width() - width / 2 && y > 8 && y < graph.height() - 8;
const overlap = (a, b, air) =>
  Math.abs(a.x - b.x) * 2 < a.width + b.width + air &&
  Math.abs(a.y - b.y) * 2 < a.height + b.height + air;

/** Writes a text at the first of `spots(width)` that leaves `air` round the boxes that are taken. */
function write(pen, taken, text, spots, colour, air = 0) {
  const width = pen.measureText(text).width + 8;
  const boxes = spots(width).map((spot) => ({ ...spot, width, height: 16 }));
  const box = boxes.find((each) => isInView(each) && !taken.some((old) => overlap(old, each, air)));
  if (!box) return;
  taken.push(box);
  pen.strokeText(text, box.x, box.y);
  pen.fillStyle = colour;
  pen.fillText(text, box.x, box.y);
}

function namePage(pen, taken, page, zoom, isRinged) {
  const { x, y } = onScreen(page);
  if (!isInView({ x, y })) return;
  const gap = isRinged ? Math.max(radius(page, zoom), 6) + 14 : radius(page, zoom) + 9;
  const beside = (width) => [1, -1].map((side) => ({ x: x + side * (gap - 8 + width / 2), y }));
  const inside = (width) => Math.min(Math.max(x, width / 2 + 1), graph.width() - width / 2 - 1);
  const stacked = (width) => [gap, -gap].map((drop) => ({ x: inside(width), y: y + drop }));
  const spots = (width) => [...stacked(width), ...(focus.lit ? beside(width) : [])];
  const isOneOfFew = (focus.lit?.has(page) ? focus.lit.size : pages.length) <= MAX_LABELS;
  const air = isRinged || isOneOfFew ? 0 : 22;
  write(
    pen,
    taken,
    (page.label ??= shortened(pen, page.title)),
    spots,
    isLit(page) ? colours.ink : colours.soft,
    air,
  );
}

function nameHop(pen, taken, hop) {
  const [a, b] = [onScreen(hop.source), onScreen(hop.target)];
  const middle = { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2 };
  write(pen, taken, shortened(pen, hopLabel(hop)), () => [middle], colours.route);
}

function drawLabels(pen, zoom, ringed) {
  const taken = ringed.map((page) => ({ ...onScreen(page), width: 22, height: 22 }));
  pen.save();
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  Object.assign(pen, {
    textAlign: "center",
    textBaseline: "middle",
    lineJoin: "round",
    lineWidth: 4,
  });
  Object.assign(pen, {
    strokeStyle: colours.paper,
    fillStyle: colours.paper,
    font: `700 12px ${font}`,
  });
  for (const { rank, page } of focus.routes)
    pen.fillText(rank, onScreen(page).x, onScreen(page).y + 0.5);
  for (const hop of focus.routes.flatMap(hopsOf)) nameHop(pen, taken, hop);
  pen.font = `600 13px ${font}`;
  for (const page of ringed) namePage(pen, taken, page, zoom, true);
  pen.font = `12px ${font}`;
  const others = !focus.lit || zoom > NEAR || pages.length <= MAX_LABELS ? hubs : [];
  for (const page of new Set([...(focus.lit ?? []), ...others])) {
    if (taken.length >= MAX_LABELS + ringed.length) break;
    if (!ringed.includes(page)) namePage(pen, taken, page, zoom, false);
  }
  pen.restore();
}
