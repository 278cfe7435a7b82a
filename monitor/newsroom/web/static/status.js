// The health of sources and channels, and what is muted.

import { $, ask, clock, element, link, plural, redraw, storyPage, toast } from "./page.js";

const state = (isWell, text) => element("span", isWell ? "quiet" : "badge sure", text);
const orElse = (rows, text) => (rows.length ? rows : [element("li", "quiet", text)]);

export async function drawStatus() {
  const [sources, channels, mutes] = await Promise.all(["sources", "channels", "mutes"].map((name) => ask(`v1/${name}`)));
  redraw($("#sources"), sources, () => orElse(sources.map(drawSource), "No site or feed is polled. Revisions can still come through the API or Kafka."));
  redraw($("#channels"), channels, () => orElse(channels.map(drawChannel), "No channel is set, so proposals are only on the desk. Add one with --notify."));
  drawMutes($("#status .mutes"), mutes, "Nothing is muted. A story's page can mute it, or its section.");
}

function drawSource({ name, kind, address, stories, last_success_at: success, error }) {
  const facts = [kind && `${kind} at ${address}`, `${plural(stories, "story", "stories")} watched`, success ? `last read ${clock(success)}` : "not read yet"];
  return element("li", "", element("b", "", name), state(!error, error ? "Failing" : success ? "Well" : "Starting"),
    element("small", "", facts.filter(Boolean).join(" · ")), element("p", "problem", error ?? ""));
}

function drawChannel({ name, waiting, set_aside: setAside, error }) {
  const refused = setAside ? ` · ${setAside} refused and set aside, which are tried again when the monitor restarts` : "";
  return element("li", "", element("b", "", name), state(!error, error ? "Failing" : "Well"), element("small", "", `${waiting} waiting${refused}`), element("p", "problem", error ?? ""));
}

export function drawMutes(list, mutes, nothing) {
  const row = ({ scope, name, until, editor }) => {
    const unmute = element("button", "", "Unmute");
    unmute.addEventListener("click", () => ask("v1/mutes", { scope, name, hours: 0 }).then(() => toast("Unmuted."), (error) => toast(error.message, true)));
    return element("li", "", scope === "story" ? link(name, storyPage(name)) : element("b", "", `The section ${name}`), unmute,
      element("small", "", `Muted ${until ? `until ${clock(until)}` : "for good"} by ${editor ?? "an editor"}`));
  };
  redraw(list, mutes, () => (nothing ? orElse(mutes.map(row), nothing) : mutes.map(row)));
}
