// The facts of each subject on their timeline, the newest first, with forget and restore.
"use strict";

const MAX_FACTS = 300;
const ARCHIVED = ["replaced", "merged", "faded", "forgotten"];

function factRow(fact, facts, refresh) {
  const isArchived = ARCHIVED.includes(fact.state);
  const [tool, label, done] = isArchived
    ? ["restore", "Restore", "Restored."]
    : ["forget", "Forget", "Forgotten. It is in the archive."];
  const act = async () => {
    await post(`/api/${tool}`, { id: fact.id });
    await refresh(fact.id);
    tell(t(done));
  };
  const marks = [fact.state !== "current" && fact.state, fact.pinned && "pinned", fact.category];
  const tags = marks.filter(Boolean).map((mark) => t(mark));
  if (fact.until) tags.push(t("until {}", fact.until.slice(0, 10)));
  if (!fact.own) tags.push(t("shared"));
  for (const rival of fact.rivals.length && !isArchived ? facts : [])
    if (fact.rivals.includes(rival.id) && rival.state === "current")
      tags.push(t("may clash with “{}”", rival.text));
  return element(
    "li",
    { className: isArchived ? "past" : "", id: `fact-${fact.id}` },
    element("time", {}, fact.date?.slice(0, 10) ?? ""),
    element("p", {}, span("said", fact.text), ...tags.map((tag) => span("tag", tag))),
    ...(offers(tool) && fact.own ? [element("button", { className: "button", onclick: act }, t(label))] : []),
  );
}

async function showMemory() {
  const filter = element("input", { type: "search", placeholder: t("Filter the facts") });
  const archive = element("input", { type: "checkbox", checked: true });
  const list = element("div", { className: "timeline" });
  let facts = [];

  function draw() {
    const wanted = fold(filter.value.trim());
    const kept = facts
      .filter((fact) => archive.checked || !ARCHIVED.includes(fact.state))
      .filter((fact) => fold(`${fact.about} ${fact.text}`).includes(wanted))
      .sort((a, b) => (b.date ?? "").localeCompare(a.date ?? ""));
    const subjects = Map.groupBy(kept.slice(0, MAX_FACTS), (fact) => fact.about);
    const nothing = facts.length
      ? "No fact matches."
      : "Nothing is remembered yet. Agents add facts with `remember`.";
    list.replaceChildren(
      ...[...subjects].flatMap(([about, own]) => [
        element("h2", {}, ["User", "General"].includes(about) ? t(about) : about),
        element("ol", {}, ...own.map((fact) => factRow(fact, facts, refresh))),
      ]),
      ...(kept.length ? [] : [note(t(nothing))]),
      ...(kept.length > MAX_FACTS ? [note(t("and {} more", kept.length - MAX_FACTS))] : []),
    );
  }

  async function refresh(focused) {
    ({ facts } = await post("/view/facts"));
    draw();
    byId(`fact-${focused}`)?.querySelector("button")?.focus();
  }

  filter.ariaLabel = filter.placeholder;
  filter.oninput = archive.onchange = draw;
  await refresh();
  if (location.hash !== "#/memory") return;
  const controls = [filter, element("label", {}, archive, t("Show the archive"))];
  openReader("", [], element("h1", {}, t("Memory")), element("div", { className: "filters" }, ...controls), list);
  document.title = `${t("Memory")} · wikimem`;
}
