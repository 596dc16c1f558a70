// What the picture and the web page build their panels from. Words enter as text nodes only.
"use strict";

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const span = (className, text) => element("span", { className }, text);
const heading = (text) => element("h3", {}, text);
const note = (text) => element("p", { className: "soft" }, text);

function dot(colour) {
  const made = span("dot", "");
  made.style.background = colour;
  return made;
}

function zoomBy(factor) {
  framed = null;
  graph.zoom(graph.zoom() * factor, GLIDE / 2);
}

byId("closer").onclick = () => zoomBy(1.6);
byId("farther").onclick = () => zoomBy(1 / 1.6);
byId("whole").onclick = () => frame(pages);
