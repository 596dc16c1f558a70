// Ties the views to the address, the keyboard and the graph.
"use strict";

function navigate() {
  const [, view, ...parts] = location.hash.split("/");
  tell("");
  if (view === "page") return showPage(...parts.map(decodeURIComponent));
  if (view === "memory") return showMemory();
  reader.hidden = true;
  document.title = `${scene.vault} · wikimem`;
  lightRoutes();
  box.focus();
}

const rows = () => [...byId("panel").querySelectorAll("a.row")];

function step(by) {
  const stops = [box, ...rows()];
  const here = document.activeElement.closest(".result")?.querySelector(".row");
  stops[stops.indexOf(here ?? document.activeElement) + by]?.focus();
}

async function openFirst() {
  await ask();
  rows()[0]?.click();
}

function goBack() {
  if (!reader.hidden) location.hash = "#/";
  else {
    box.value = "";
    box.focus();
    ask();
  }
}

function switchTheme() {
  setTheme(wantsDark());
  if (!box.value.trim()) showStart(); // Its dots have the colours of the theme.
}

document.onkeydown = (event) => {
  // These keys also pick a Chinese word.
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  const isAtResults = event.target.closest("aside");
  const actions = {
    Escape: goBack,
    "/": !event.target.matches("input") && (() => box.select()),
    ArrowDown: isAtResults && (() => step(1)),
    ArrowUp: isAtResults && (() => step(-1)),
    Enter: event.target === box && box.value.trim() && openFirst,
  };
  if (!actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
};

byId("vault").textContent = [scene.vault, scene.scope].filter(Boolean).join(" · ");
byId("cut").textContent =
  scene.total > pages.length
    ? t("The {} best-linked of {} pages.", pages.length, scene.total)
    : t("{} pages · {} links", pages.length, scene.links.length);
byId("theme").onclick = () => {
  localStorage.theme = wantsDark() ? "light" : "dark";
  switchTheme();
};
darkness.onchange = switchTheme;
graph.onNodeClick((page) => (location.hash = pageLink(page.path)));
addEventListener("hashchange", navigate);

setTheme(wantsDark());
box.value ||= sessionStorage.question ?? "";
ask();
navigate();
