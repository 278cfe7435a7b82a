// The open proposals. A story keeps its card and its place; new ones join the end, until the editor sorts again.

import { Card } from "./card.js";
import { $, address, ask, element, link, plural, setText, storyPage } from "./page.js";

const PAGE = 50;
const MOST_CARDS = 1000;
const IDLE_MS = 120000;
const FILTERS = ["q", "source", "section", "muted"];
const cards = new Map();
let [stamp, limit, shownFilters, order, turn, linked, usedAt] = ["", PAGE, null, [], 0, "", performance.now()];

// It is asked on every page, since the masthead shows its count and health.
export async function pollQueue(isShown) {
  const filters = isShown || shownFilters === null ? new URLSearchParams(FILTERS.map((name) => [name, isShown && address().get(name)]).filter(([, value]) => value)).toString() : shownFilters;
  const [mine, isNew] = [++turn, filters !== shownFilters];
  const held = isNew ? [] : [...cards.values()];
  const story = (isShown && address().get("story")) || "";
  const editing = held.find((card) => card.form === ".edit")?.proposal.proposal_id ?? "";
  if (isNew) limit = PAGE;
  const query = { since: isNew ? "" : stamp, held: held.map((card) => (card.newer ?? card.proposal).number), limit, editing, story: story === linked && !isNew ? "" : story };
  const board = await ask(`v1/board?${filters}&${new URLSearchParams(query)}`);
  if (mine !== turn) return board;
  if (isNew) clear(() => true);
  [stamp, shownFilters, order] = [board.stamp, filters, board.order];
  draw(board);
  if (query.story) goTo(story);
  linked = story;
  if (performance.now() - usedAt > IDLE_MS && !held.some((card) => card.form)) sort();
  return board;
}

function draw(board) {
  const top = (card) => card.node.getBoundingClientRect().top;
  const before = new Map([...cards.values()].map((card) => [card, top(card)]));
  for (const proposal of board.cards) {
    const card = cards.get(proposal.article_id);
    if (card) card.show(proposal);
    else if (cards.size < MOST_CARDS) $("#cards").append(cards.set(proposal.article_id, new Card(proposal)).get(proposal.article_id).node);
  }
  for (const card of cards.values()) card.tick(board.editing);
  for (const [card, was] of before) if (Math.abs(top(card) - was) > 4) card.movedAt = performance.now();
  const isFiltered = FILTERS.some((name) => address().get(name));
  setText($("#matching"), [isFiltered ? `${board.matching} of ${board.open + board.muted} match` : `${board.open} open`, board.muted && `${board.muted} muted`].filter(Boolean).join(" · "));
  drawSortButton();
  $("#more").hidden = board.matching <= limit || limit >= MOST_CARDS;
  $("#empty").hidden = cards.size > 0;
  if (!cards.size) drawEmpty(board, isFiltered);
  fill($("#desk [name=source]"), board.sources);
  fill($("#desk [name=section]"), board.sections);
}

function drawSortButton() {
  const open = [...cards.values()].filter((card) => card.isOpen);
  const ranks = open.map(rankOf);
  const ahead = ranks.filter((rank, index) => ranks.slice(0, index).some((earlier) => earlier > rank)).length;
  const closed = cards.size - open.length;
  Object.assign($("#sort"), { hidden: !ahead && !closed, className: ahead ? "link has-news" : "link" });
  setText($("#sort"), ahead ? `Bring ${ahead} more urgent to the top` : `Clear ${plural(closed, "closed card")}`);
}

function drawEmpty(board, isFiltered) {
  const [title, ...lines] = isFiltered
    ? ["No open proposal matches", link("Clear the filters", "#")]
    : board.has_stories
      ? ["No headline needs attention", "New proposals appear here by themselves.", link("See the stories that are watched", "#page=stories")]
      : board.watched
        ? ["No story has come in yet", link("See how the sources are doing", "#page=status")]
        : ["Nothing is being watched yet", "Give the monitor your site's address:", element("code", "", "headline-monitor serve --feed https://example.org"), link("Or send revisions to the API", "docs"), link("Or check one headline now", "#page=check")];
  if ($("#empty h2")?.textContent !== title) $("#empty").replaceChildren(element("h2", "", title), ...lines.map((line) => element("p", "", line)));
}

function fill(select, names) {
  const chosen = address().get(select.name) ?? "";
  const all = [...new Set([...names, chosen].filter(Boolean))];
  if (select === document.activeElement || all.join("\n") === [...select.options].slice(1).map((option) => option.value).join("\n")) return;
  select.replaceChildren(select.options[0], ...all.map((name) => Object.assign(element("option", "", name), { value: name })));
  select.value = chosen;
}

// A story from an alert that has no card has a page, which says why.
function goTo(story) {
  if (cards.has(story)) cards.get(story).node.focus();
  else location.replace(storyPage(story));
}

const rankOf = (card) => (order.includes(card.proposal.number) ? order.indexOf(card.proposal.number) : Infinity);

function clear(isDone) {
  for (const [story, card] of cards) {
    if (!isDone(card)) continue;
    card.node.remove();
    cards.delete(story);
  }
}

export function sort() {
  const focused = document.activeElement;
  clear((card) => !card.form && !card.isSaving && !card.proposal.verdict?.is_pending && card.proposal.verdict?.publication !== "failed" && (!card.isOpen || rankOf(card) === Infinity));
  const sorted = [...cards].sort(([, a], [, b]) => rankOf(a) - rankOf(b));
  if (sorted.some(([, card], index) => $("#cards").children[index] !== card.node)) {
    cards.clear();
    for (const [story, card] of sorted) cards.set(story, Object.assign(card, { movedAt: performance.now() }));
    $("#cards").append(...sorted.map(([, card]) => card.node));
    if (focused?.isConnected) focused.focus({ preventScroll: true });
  }
  drawSortButton();
}

for (const kind of ["pointermove", "pointerdown", "keydown", "scroll"]) addEventListener(kind, () => (usedAt = performance.now()), { passive: true });
$("#sort").addEventListener("click", sort);
$("#more").addEventListener("click", () => ((limit += PAGE), pollQueue(true).catch(() => {})));
