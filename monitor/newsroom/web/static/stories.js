// The pages that look back: closed proposals, the watched stories, and one story.

import { Card, DONE, drawChange } from "./card.js";
import { $, address, ask, clock, element, link, redraw, setText, storyPage, toast } from "./page.js";
import { drawMutes } from "./status.js";

const PAGE = 30;
const OUTCOMES = {
  first_seen: "First seen", fits: "Fits", stale: "Stale", retitled: "Retitled", unchanged: "Unchanged", untitled: "No headline",
  held: "Not published", withdrawn: "Withdrawn", suspect: "Unreadable", late: "Arrived late", rejected: "Rejected",
};
const badge = (outcome) => element("span", outcome === "stale" ? "badge sure" : "quiet", OUTCOMES[outcome] ?? outcome);

// A list is drawn when it is opened or searched, and then holds still.
function searchedList(section, route, nothing, draw) {
  let [limit, turn] = [PAGE, 0];
  async function load() {
    const [mine, q] = [++turn, address().get("q") ?? ""];
    const items = await ask(`${route}?${new URLSearchParams({ q, limit })}`).catch((error) => toast(error.message, true));
    if (mine !== turn || !items) return;
    $(".list", section).replaceChildren(...(items.length ? draw(items) : [element("p", "empty", nothing(q))]));
    $(".more", section).hidden = items.length < limit;
  }
  $(".more", section).addEventListener("click", () => ((limit += PAGE), load()));
  return (isNew) => isNew && ((limit = PAGE), load());
}

export const drawHistory = searchedList(
  $("#history"), "v1/board/closed",
  (q) => (q ? "No closed proposal matches." : "No proposal has been closed in the last 90 days."),
  (proposals) => proposals.map((proposal) => new Card(proposal).node),
);

export const drawStories = searchedList(
  $("#stories"), "v1/stories",
  (q) => (q ? "No watched story matches, so none of its revisions has reached the monitor." : "No story has come in yet."),
  (stories) => [element("ul", "rows panel", ...stories.map((story) =>
    element("li", "", link(story.headline ?? story.article_id, storyPage(story.article_id)), badge(story.outcome),
      element("small", "", [story.source, story.section, clock(1000 * story.decided_at)].filter(Boolean).join(" · ")))))],
);

let [story, card] = [null, null];

export async function drawStory(isNew) {
  const id = address().get("id") ?? "";
  const found = await ask(`v1/board/story?${new URLSearchParams({ article_id: id })}`).catch((error) => ({ article_id: id, error }));
  if (id !== address().get("id") || (found.error && !isNew)) return;
  if (story?.article_id !== id) card = null;
  story = { timeline: [], mutes: [], ...found };
  const origin = [story.source, story.section, story.article_id].filter(Boolean).join(" · ");
  redraw($("#story .meta"), [origin, story.url], () => [element("span", "", origin), ...(story.url ? [Object.assign(link("Open story", story.url), { target: "_blank", rel: "noopener noreferrer" })] : [])]);
  setText($("#story .headline"), story.headline ?? "No headline is known");
  const mutes = story.mutes.filter(({ scope, name }) => name === (scope === "story" ? id : story.section));
  setText($("#story .verdict"), story.error?.message ?? explain(story, mutes));
  $("#flag").hidden = !story.headline || story.card?.status === "open" || story.outcome === "withdrawn";
  $("#mute").hidden = Boolean(story.error);
  $("#mute [value=section]").disabled = !story.section;
  drawMutes($("#story .mutes"), mutes);
  if (card && story.card) card.show(story.card);
  else $("#story .list").replaceChildren(...(story.card ? [(card = new Card(story.card)).node] : []));
  redraw($("#story .timeline"), story.timeline, (entries) => entries.map(drawEntry));
}

// The answer to "why was this not flagged?"
function explain({ card: proposal, timeline }, mutes) {
  if (proposal?.status === "open") return mutes.length ? "It is flagged, but muted, so no alert goes out." : "It is flagged, and waits for an editor.";
  const last = timeline.find(({ outcome }) => !["unchanged", "late"].includes(outcome)) ?? timeline[0];
  if (!last || DONE[last.outcome]) return last ? `Not flagged now, since ${last.editor ?? "an editor"} has answered its proposal.` : "";
  if (last.outcome === "stale") return last.reason;
  const scored = last.score == null ? "" : ` The chance that it needs an alert was put at ${Math.round(100 * last.score)}%, which is below the threshold.`;
  return `Not flagged. ${last.reason}${last.reason.includes("dismissed") ? "" : scored}`;
}

function drawEntry({ decided_at, version, outcome, editor, headline, reason, score, changes = [], reopened }) {
  const what = DONE[outcome] ? `${DONE[outcome]} by ${editor ?? "an editor"}${reopened ? ", and reopened" : ""}` : OUTCOMES[outcome];
  const title = [clock(decided_at), version != null && `v${version}`, what, score != null && `${Math.floor(100 * score)}%`].filter(Boolean).join(" · ");
  const said = changes.length ? (reason ?? "").split(" The story says: “")[0] : (reason ?? "");
  return element("li", "", element("b", "", title), element("span", "", headline ?? ""), element("small", "", said), element("div", "evidence", ...changes.map(drawChange)));
}

async function act(route, body, done) {
  await ask(route, body).then(() => toast(done), (error) => toast(error.message, true));
  drawStory();
}

$("#flag").addEventListener("click", () => act("v1/flags", { article_id: story.article_id }, "Flagged. A proposal is on its way, and the miss is kept to learn from."));
$("#mute").addEventListener("submit", (event) => {
  event.preventDefault();
  const [scope, hours] = [event.target.scope.value, Number(event.target.hours.value) || null];
  act("v1/mutes", { scope, name: scope === "story" ? story.article_id : story.section, hours }, "Muted.");
});
