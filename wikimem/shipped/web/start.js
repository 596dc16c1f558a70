// Takes the token from the link, fetches the graph, and then loads the scripts that need it.
"use strict";

const SCRIPTS = [
  ...["force-graph.min", "model", "labels", "drawing", "elements"].map((name) => `picture/${name}`),
  ...["results", "reader", "memory", "app"].map((name) => `web/${name}`),
];
const NOTICE_SECONDS = 6;

function takeToken() {
  const given = location.hash.match(/^#token=([\w-]+)$/)?.[1];
  if (!given) return false;
  localStorage.token = given;
  history.replaceState(null, "", "/");
  return true;
}

let noticeTimer = 0;

function tell(text, seconds = NOTICE_SECONDS) {
  document.getElementById("status").textContent = text.replaceAll("`", "");
  clearTimeout(noticeTimer);
  if (text && seconds) noticeTimer = setTimeout(() => tell(""), 1000 * seconds);
}

/** Posts JSON. A failure throws an error whose message is fit to show. */
async function post(path, body = {}) {
  const headers = { Authorization: `Bearer ${localStorage.token}` };
  const reply = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) }).catch(
    () => Promise.reject(Error(t("The server does not answer. Start `wikimem serve` again."))),
  );
  if (reply.status === 401)
    throw Error(t("Open the link that `wikimem serve` printed. It holds the key to this page."));
  const fields = await reply.json();
  if (!reply.ok) throw Error(fields.error);
  return fields;
}

async function start() {
  tell(t("Loading the vault. The first time, it is indexed…"), 0);
  document.getElementById("data").textContent = JSON.stringify(await post("/view/scene"));
  for (const name of SCRIPTS) {
    const script = document.createElement("script");
    document.body.append(Object.assign(script, { src: `/static/${name}.js`, async: false }));
  }
  tell("");
}

const wantsDark = () =>
  localStorage.theme ? localStorage.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;

document.documentElement.classList.toggle("dark", wantsDark());
takeToken();
addEventListener("hashchange", () => takeToken() && location.reload());
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  tell(event.reason.message, 0);
});
start();
