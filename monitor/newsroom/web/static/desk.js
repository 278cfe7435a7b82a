// The list of open proposals: kept up to date, filtered, and driven by the keyboard.

import { Card } from "./card.js";
import { $, ask, element, toast } from "./page.js";
import { drawTrends } from "./trends.js";

const KEYS = { a: "accept", e: "edit", c: "copy", d: "dismiss", t: "timeline" };
const PAGE = 50;
const cards = new Map();
let [stamp, limit, asked, linkedStory] = ["", PAGE, 0, ""];

async function refresh(force = false) {
  const turn = ++asked;
  if (force) stamp = "";
  const filters = { q: $("#search").value, source: $("#source").value, section: $("#section").value };
  try {
    const story = new URLSearchParams(location.hash.slice(1)).get("story") ?? "";
    const board = await ask(`v1/board?${new URLSearchParams({ ...filters, since: stamp, limit, story })}`);
    if (turn !== asked) return;
    stamp = board.stamp;
    if (board.cards) draw(board);
    setStatus("Live");
  } catch (error) {
    setStatus(error.status === 401 ? "Signed out" : "Reconnecting");
  }
  for (const card of cards.values()) card.drawAge();
}

function setStatus(text) {
  if ($("#live").textContent !== text) Object.assign($("#live"), { textContent: text, className: text === "Live" ? "live on" : "live" });
  $("#sign-in").hidden = text !== "Signed out";
  document.body.classList.toggle("signed-out", text === "Signed out");
}

function draw(board) {
  const wanted = new Set(board.cards.map((proposal) => proposal.proposal_id));
  for (const [id, card] of cards) {
    if (wanted.has(id)) continue;
    // What an editor is typing is never thrown away.
    if (card.isInUse) card.$(".closed").hidden = false;
    else remove(card);
  }
  let previous = null;
  for (const proposal of board.cards) {
    if (!cards.has(proposal.proposal_id)) cards.set(proposal.proposal_id, new Card(closeAndMoveOn));
    const card = cards.get(proposal.proposal_id);
    card.show(proposal);
    // Moving a node would take the focus from it.
    if (!card.node.contains(document.activeElement) && (!card.node.isConnected || card.node.previousElementSibling !== previous)) {
      if (previous) previous.after(card.node);
      else $("#cards").prepend(card.node);
    }
    previous = card.node;
  }
  $("#count").textContent = board.open;
  document.title = `${board.open ? `(${board.open}) ` : ""}Headline Monitor`;
  $("#more").hidden = board.matching <= limit;
  $("#empty").hidden = board.matching > 0;
  $("#empty").textContent = board.open ? "No open proposal matches." : "No headline needs attention. New proposals appear here by themselves.";
  fill($("#source"), board.sources);
  fill($("#section"), board.sections);
  if (linkedStory) goToLinkedStory();
}

function fill(select, names) {
  const chosen = select.value;
  const all = [...new Set([...names, chosen].filter(Boolean))];
  if (all.join("\n") === [...select.options].slice(1).map((option) => option.value).join("\n")) return;
  select.replaceChildren(select.options[0], ...all.map((name) => Object.assign(element("option", "", name), { value: name })));
  select.value = chosen;
}

function goToLinkedStory() {
  const card = [...cards.values()].find(({ proposal }) => proposal.article_id === linkedStory);
  if (card) card.node.focus();
  else toast("That proposal is no longer open.");
  linkedStory = "";
}

// When someone else closes a card the focus does not move on, so that a key meant for it cannot land on another story.
function remove(card) {
  cards.delete(card.proposal.proposal_id);
  card.node.remove();
}

function closeAndMoveOn(card) {
  (card.node.nextElementSibling ?? card.node.previousElementSibling)?.focus();
  remove(card);
  refresh(true);
}

function route() {
  const onTrends = location.hash === "#trends";
  [$("#desk").hidden, $("#trends").hidden] = [onTrends, !onTrends];
  $("#to-desk").classList.toggle("here", !onTrends);
  $("#to-trends").classList.toggle("here", onTrends);
  linkedStory = new URLSearchParams(location.hash.slice(1)).get("story") ?? "";
  if (onTrends) drawTrends();
  refresh(true);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || $("#desk").hidden) return;
  const card = [...cards.values()].find(({ node }) => node.contains(document.activeElement));
  const key = event.key.toLowerCase();
  if (key === "escape") return card ? card.cancel() : document.activeElement.blur();
  if (key === "enter" && event.target.name === "reason") return event.preventDefault(), event.target.form.requestSubmit();
  if (event.target.matches("input:not([type=radio]), select") || card?.isInUse) return;
  if (key === "/") $("#search").focus();
  else if (key === "j" || key === "k") (card ? card.node[key === "j" ? "nextElementSibling" : "previousElementSibling"] : $(".card"))?.focus();
  else if (card && KEYS[key] && !event.repeat) card[KEYS[key]]();
  else return;
  event.preventDefault();
});

$("#sign-in").addEventListener("submit", async (event) => {
  event.preventDefault();
  await ask("session", { token: $("#token").value }).then(route, (error) => toast(error.message, true));
  $("#token").value = "";
});
for (const id of ["#search", "#source", "#section"]) $(id).addEventListener("input", () => refresh(true));
$("#more").addEventListener("click", () => ((limit += PAGE), refresh(true)));
$("#days").addEventListener("input", drawTrends);
$("#editor").value = localStorage.getItem("editor") ?? "";
$("#editor").addEventListener("input", () => localStorage.setItem("editor", $("#editor").value));
addEventListener("hashchange", route);
setInterval(() => $("#trends").hidden || drawTrends(), 30000);

route();
(async () => {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    await refresh();
  }
})();
