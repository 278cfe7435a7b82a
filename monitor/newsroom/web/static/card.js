// One proposal on the desk, and what an editor can do with it.

import { $, ask, copy, duration, element, toast } from "./page.js";

const DONE = { accept: "Accepted", edit: "Edited", dismiss: "Dismissed" };
const KINDS = { wrong: "Wrong", behind: "Behind" };
const marked = (runs, tag) => runs.map(([text, changed]) => (changed ? element(tag, "", text) : text));

export class Card {
  constructor(onClosed) {
    this.node = $("#card").content.firstElementChild.cloneNode(true);
    this.onClosed = onClosed;
    const [edit, dismiss] = this.node.querySelectorAll("form");
    this.node.addEventListener("click", ({ target }) => target.dataset.do && this[target.dataset.do]());
    edit.addEventListener("input", () => (this.$("output").value = `${edit.headline.value.length} characters`));
    dismiss.reason.addEventListener("change", () => (dismiss.other.hidden = !(dismiss.other.required = !dismiss.reason.value)));
    edit.addEventListener("submit", (event) => {
      event.preventDefault();
      this.send({ action: "edit", headline: edit.headline.value });
    });
    dismiss.addEventListener("submit", (event) => {
      event.preventDefault();
      this.send({ action: "dismiss", reason: dismiss.reason.value || dismiss.other.value });
    });
    this.$(".timeline").addEventListener("toggle", () => this.drawTimeline());
  }

  $(selector) {
    return $(selector, this.node);
  }

  get isInUse() {
    return this.$(".actions").hidden;
  }

  show(proposal) {
    const isSame = this.proposal?.sequence === proposal.sequence;
    this.proposal = proposal;
    this.$(".closed").hidden = true;
    this.drawAge();
    if (isSame) return;
    const { score, current_headline: current, choices } = proposal;
    const sureness = score >= 1 ? "fact changed" : `${Math.floor(100 * score)}%`;
    const title = proposal.title === "headline" ? [] : [proposal.title];
    const kind = current ? [KINDS[proposal.kind] ?? "Stale", ...title, sureness].join(" · ") : "No headline";
    Object.assign(this.$(".badge"), { textContent: kind, className: proposal.kind === "wrong" || score >= 1 ? "badge sure" : "badge" });
    this.node.dataset.story = proposal.article_id;
    this.$(".origin").textContent = [proposal.source, proposal.section].filter(Boolean).join(" · ") || proposal.article_id;
    Object.assign(this.$(".story"), { href: proposal.url ?? "#", hidden: !proposal.url });
    this.$(".reason").textContent = proposal.reason + (proposal.edit === "rewrite" && current ? " This is more than a small edit, so check every word against the story." : "");
    this.$(".evidence").replaceChildren(...proposal.evidence.map(drawEvidence));
    this.$(".alternatives").hidden = choices.length < 2;
    this.$(".alternatives summary").textContent = `${choices.length - 1} alternative${choices.length > 2 ? "s" : ""}`;
    this.$(".choices").replaceChildren(...choices.map((choice) => this.drawChoice(choice)));
    this.$("[data-do=accept]").hidden = this.$("[data-do=copy]").hidden = !choices.length;
    this.choose(choices[0]);
    this.drawTimeline();
  }

  drawAge() {
    this.$("time").textContent = `${duration(Date.now() / 1000 - this.proposal.opened_at)} ago`;
  }

  drawChoice(choice) {
    const input = Object.assign(element("input"), { type: "radio", name: this.proposal.proposal_id });
    input.checked = choice === this.proposal.choices[0];
    input.addEventListener("change", () => this.choose(choice));
    return element("label", "", input, element("span", "", ...marked(choice.marked[1], "ins")));
  }

  choose(choice) {
    this.chosen = choice?.text;
    const current = this.proposal.current_headline;
    const none = (text) => [element("em", "", text)];
    this.$(".current").replaceChildren(...(!current ? none("None yet") : marked(choice ? choice.marked[0] : this.proposal.stale, "del")));
    this.$(".proposed").replaceChildren(...(choice ? marked(choice.marked[1], "ins") : none("Nothing that the story safely supports")));
  }

  async drawTimeline() {
    if (!this.$(".timeline").open) return;
    const entries = await ask(`v1/timeline?${new URLSearchParams({ article_id: this.proposal.article_id })}`).catch(() => []);
    this.$(".timeline ol").replaceChildren(...entries.map(drawEntry));
  }

  accept() {
    if (this.chosen) this.send({ action: "accept", headline: this.chosen });
  }

  edit() {
    const field = this.$("[name=headline]");
    field.value = this.chosen ?? this.proposal.current_headline;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    this.open(".edit", field);
  }

  dismiss() {
    this.open(".dismiss", this.$("[name=reason]"));
  }

  timeline() {
    this.$(".timeline").toggleAttribute("open");
  }

  async copy() {
    if (this.chosen) toast((await copy(this.chosen)) ? "Copied." : "This browser would not copy it.");
  }

  cancel() {
    this.open(".actions", this.node);
    if (!this.$(".closed").hidden) this.onClosed(this);
  }

  open(part, focus) {
    for (const name of [".actions", ".edit", ".dismiss"]) this.$(name).hidden = name !== part;
    focus.focus();
  }

  async send(judgement) {
    if (this.isSending) return;
    this.isSending = true;
    try {
      const path = `v1/proposals/${encodeURIComponent(this.proposal.proposal_id)}/verdict`;
      const verdict = await ask(path, { ...judgement, editor: $("#editor").value || null });
      toast(verdict.headline ? `${DONE[verdict.action]}: ${verdict.headline}` : "Dismissed until the facts change again.");
      this.onClosed(this);
    } catch (error) {
      toast(error.status ? error.message : "The server could not be reached. Please try again.", true);
    } finally {
      this.isSending = false;
    }
  }
}

function drawEvidence([before, after]) {
  const line = (name, runs, tag) =>
    runs.some(([text]) => text) ? [element("span", "label", name), Object.assign(element("p", "", ...marked(runs, tag)), { dir: "auto" })] : [];
  const has = (runs) => runs.some(([text]) => text);
  return element("div", "change", ...line(has(after) ? "Story was" : "Cut", before, "del"), ...line(has(before) ? "Story is" : "Story says", after, "ins"));
}

function drawEntry({ decided_at, version, outcome, editor, headline, reason }) {
  const when = new Date(decided_at).toLocaleString([], { weekday: "short", hour: "2-digit", minute: "2-digit" });
  const what = DONE[outcome] ? `${DONE[outcome]} by ${editor ?? "an editor"}` : `${version == null ? "" : `v${version} `}${outcome.replace("_", " ")}`;
  return element("li", "", element("b", "", `${when} · ${what}`), element("span", "", headline ?? ""), element("small", "", reason ?? ""));
}
