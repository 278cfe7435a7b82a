// The frame around the pages: signing in, the address, the masthead and the keys.

import { cardOf, session } from "./card.js";
import "./check.js";
import { $, address, ask, plural, setText, toast } from "./page.js";
import { pollQueue, sort } from "./queue.js";
import { drawStatus } from "./status.js";
import { drawHistory, drawStories, drawStory } from "./stories.js";
import { drawTrends } from "./trends.js";

const PAGES = { desk() {}, check() {}, history: drawHistory, stories: drawStories, story: drawStory, trends: drawTrends, status: drawStatus };
const KEYS = { a: "accept", e: "edit", c: "copy", d: "dismiss", t: "timeline", u: "undo" };
const everyTab = new BroadcastChannel("headline-monitor");
const isSignedIn = () => !document.body.classList.contains("signed-out");
const page = () => (address().has("trends") ? "trends" : Object.hasOwn(PAGES, address().get("page")) ? address().get("page") : "desk");
const filtersOf = (name) => [...$(`#${name}`).querySelectorAll(".filters [name]")];

async function refresh(isNew = false) {
  if (!isSignedIn()) return;
  const [board] = await Promise.allSettled([pollQueue(page() === "desk"), PAGES[page()](isNew)]);
  drawMasthead(board.value);
}

function drawMasthead(board) {
  const { sources, channels } = board?.failing ?? {};
  const failing = sources ? plural(sources, "source") : channels && plural(channels, "channel");
  setText($("#live"), !board ? "Reconnecting" : failing ? `${failing} failing` : "Live");
  $("#live").classList.toggle("on", Boolean(board && !failing));
  if (!board) return;
  session.skew = board.now - Date.now() / 1000;
  setText($("#count"), String(board.open));
  document.title = `${board.open ? `(${board.open}) ` : ""}Headline Monitor`;
}

function route() {
  for (const name of Object.keys(PAGES)) $(`#${name}`).hidden = name !== page();
  for (const tab of document.querySelectorAll("[data-page]")) tab.ariaCurrent = tab.dataset.page === page().replace(/^story$/, "stories") ? "page" : null;
  for (const field of filtersOf(page())) field.value = address().get(field.name) ?? "";
  refresh(true);
}

function onFilter() {
  const given = filtersOf(page()).filter((field) => field.value).map((field) => [field.name, field.value]);
  history.replaceState(null, "", `#${new URLSearchParams([...(page() === "desk" ? [] : [["page", page()]]), ...given])}`);
  refresh(true);
}

function clearFilters() {
  const fields = filtersOf(page()).filter((field) => field.value);
  for (const field of fields) field.value = "";
  document.activeElement.blur();
  if (fields.length) onFilter();
}

async function start() {
  const found = await ask("session").catch(() => null);
  if (!found) return setTimeout(start, 1000);
  Object.assign(session, found);
  setText($("#account"), found.editor ? `Sign out ${found.editor}` : "Sign in");
  $("#account").hidden = found.needs_token;
  $("#token").hidden = !($("#token input").required = found.needs_token);
  $("#sign-in").hidden = !found.needs_token;
  $("#sign-in").editor.value = found.editor ?? "";
  document.body.classList.toggle("signed-out", found.needs_token);
  if (!found.needs_token) route();
}

// Text is taken out of the page at once, and the page is then loaded anew, so that no script still holds any.
function forget() {
  if (!isSignedIn()) return;
  document.body.classList.add("signed-out");
  document.title = "Headline Monitor";
  $("main").replaceChildren("Signed out.");
  if (navigator.onLine) location.reload();
}

async function signOut() {
  try {
    await ask("session", null, "DELETE");
  } catch (error) {
    // Only the server can end the session, so the page does that before it next shows anything.
    localStorage.setItem("signing-out", "yes");
    toast(error.message, true);
  }
  everyTab.postMessage("signed-out");
  forget();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || !isSignedIn() || $("#keys").open) return;
  const card = page() === "check" ? null : cardOf.get(document.activeElement.closest(".card"));
  const key = event.key.toLowerCase();
  if (key === "escape") return card?.form ? card.cancel() : clearFilters();
  if (event.target.matches("input:not([type=radio]), select, textarea") || (card?.form && !card.isSaving)) return;
  if (key === "?") $("#keys").showModal();
  else if (key === "/") $(`#${page()} [type=search]`)?.focus();
  else if (key === "r" && page() === "desk") sort();
  else if (key === "j" || key === "k") (card ? card.node[key === "j" ? "nextElementSibling" : "previousElementSibling"] : $(`#${page()} .card`))?.focus();
  else if (card && KEYS[key] && !event.repeat) card[KEYS[key]]();
  else return;
  event.preventDefault();
});

$("#sign-in").addEventListener("submit", async (event) => {
  event.preventDefault();
  const { editor, token } = event.target;
  await ask("session", { editor: editor.value, token: token.value }).then(start, (error) => setText($("#sign-in .problem"), error.message));
  token.value = "";
});
$("#account").addEventListener("click", () => {
  if (session.editor) return signOut();
  $("#sign-in").hidden = !$("#sign-in").hidden;
  $("#sign-in").editor.focus();
});
$("#show-keys").addEventListener("click", () => $("#keys").showModal());
for (const field of document.querySelectorAll(".filters [name]")) field.addEventListener("input", onFilter);
addEventListener("hashchange", route);
addEventListener("signed-out", forget);
addEventListener("pageshow", (event) => event.persisted && forget());
everyTab.addEventListener("message", forget);

if (localStorage.getItem("signing-out")) {
  await ask("session", null, "DELETE");
  localStorage.removeItem("signing-out");
}
await start();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  await refresh();
}
