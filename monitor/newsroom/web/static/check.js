// Paste a headline and a story, and get the verdict.

import { Card } from "./card.js";
import { $, ask, element } from "./page.js";

const form = $("#check form");
const say = (className, text) => $("#check .list").replaceChildren(element("p", `panel ${className}`, text));

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [headline, old] = [form.headline.value, form.old.value.trim()];
  say("", "Reading…");
  try {
    const decision = await ask("v1/check", { new: { headline, body: form.body.value }, old: old ? { headline, body: old } : null }, "POST", 180);
    if (decision.outcome === "stale") return show(await ask("v1/board/card", decision.proposal));
    const unread = decision.score == null ? "It could not be judged: the story is not in English." : "The story does not plainly contradict the headline.";
    say("", decision.outcome === "first_seen" ? unread : decision.reason);
  } catch (error) {
    say("problem", error.message);
  }
});

function show(proposal) {
  const card = new Card({ ...proposal, status: "open", article_id: "" });
  for (const part of [".links", "[data-do=accept]", "[data-do=edit]", "[data-do=dismiss]"]) card.$(part).hidden = true;
  $("#check .list").replaceChildren(card.node);
}
