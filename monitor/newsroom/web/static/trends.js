// Volume, acceptance and time to fix, as bar charts.

import { $, address, ask, clock, duration, element, redraw, setText } from "./page.js";

const CHARTS = [
  { key: "proposals", title: "Proposals", note: "opened", say: String },
  { key: "acceptance", title: "Acceptance", note: "of verdicts were accept or edit", say: (share) => `${Math.round(100 * share)}%`, top: 1 },
  { key: "seconds_to_fix", title: "Time to fix", note: "median, from the first alert to the new headline", say: duration },
];

const ROUND_SECONDS = [10, 60, 120, 240, 600, 1200, 3600, 4 * 3600, 8 * 3600, 24 * 3600, 4 * 86400];
let [shownDays, drawnAt] = ["", 0];

export async function drawTrends(isNew) {
  const days = address().get("days") || "7";
  if (!isNew && days === shownDays && Date.now() - drawnAt < 10000) return;
  const figures = await ask(`v1/statistics?days=${encodeURIComponent(days)}&utc_offset=${-new Date().getTimezoneOffset()}`).catch(() => null);
  if (figures) [shownDays, drawnAt] = [days, Date.now()];
  $("#charts").className = figures ? "" : "out-of-date";
  $("#as-of").className = figures ? "quiet" : "problem";
  const stale = drawnAt ? `Out of date: these figures are from ${clock(drawnAt)}.` : "The figures could not be loaded.";
  setText($("#as-of"), figures ? `As of ${clock(drawnAt)}` : stale);
  const style = days === "1" ? { hour: "2-digit", minute: "2-digit" } : { day: "numeric", month: "short" };
  const name = (period) => new Date(period.start).toLocaleString([], style);
  if (figures) redraw($("#charts"), figures, () => CHARTS.map((chart) => drawChart(chart, figures, name)));
}

// The top of a scale whose half is a round figure too.
function roundUp(most, key) {
  if (key === "seconds_to_fix") return ROUND_SECONDS.find((seconds) => seconds >= most) ?? 4 * 86400 * Math.ceil(most / 4 / 86400);
  const step = 2 * 10 ** Math.max(0, Math.floor(Math.log10(most / 2 || 1)));
  return step * Math.max(1, Math.ceil(most / step));
}

function drawChart({ key, title, note, say, top }, figures, name) {
  const { periods } = figures;
  const highest = top ?? roundUp(Math.max(...periods.map((period) => period[key] ?? 0)), key);
  const every = Math.ceil(periods.length / 7);
  const columns = periods.map((period, index) => {
    const value = period[key];
    const bar = element("div", "bar", element("span", "", value && periods.length < 10 ? say(value) : ""));
    bar.style.height = `${(100 * (value ?? 0)) / highest}%`;
    const column = element("div", "column", bar, element("small", "", (periods.length - 1 - index) % every ? "" : name(period)));
    return Object.assign(column, { title: `${name(period)}: ${value == null ? "none" : say(value)}` });
  });
  const total = element("p", "", element("strong", "", figures[key] == null ? "–" : say(figures[key])), ` ${note}`);
  const lines = [highest, highest / 2].map((value) => element("div", "", element("small", "", say(value))));
  const bars = element("div", "bars", element("div", "scale", ...lines, element("small", "", "0")), ...columns);
  Object.assign(bars, { role: "img", ariaLabel: columns.map((column) => column.title).join("; ") });
  return element("figure", `panel ${key}`, element("h2", "", title), total, bars);
}
