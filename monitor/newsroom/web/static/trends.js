// Volume, acceptance and time to fix, as bar charts.

import { $, ask, duration, element } from "./page.js";

const CHARTS = [
  { key: "proposals", title: "Proposals", note: "opened", say: String },
  { key: "acceptance", title: "Acceptance", note: "of verdicts were accept or edit", say: (share) => `${Math.round(100 * share)}%`, top: 1 },
  { key: "seconds_to_fix", title: "Time to fix", note: "median, from the revision to a new headline", say: duration },
];

export async function drawTrends() {
  const days = $("#days").value;
  const figures = await ask(`v1/statistics?days=${days}&utc_offset=${-new Date().getTimezoneOffset()}`).catch(() => null);
  if (!figures) return;
  const style = days === "1" ? { hour: "2-digit", minute: "2-digit" } : { day: "numeric", month: "short" };
  const name = (period) => new Date(period.start).toLocaleString([], style);
  $("#charts").replaceChildren(...CHARTS.map((chart) => drawChart(chart, figures, name)));
}

function drawChart({ key, title, note, say, top }, figures, name) {
  const { periods } = figures;
  const highest = top ?? Math.max(1, ...periods.map((period) => period[key] ?? 0));
  const every = Math.ceil(periods.length / 7);
  const columns = periods.map((period, index) => {
    const value = period[key];
    const bar = element("div", "bar", element("span", "", value && periods.length < 10 ? say(value) : ""));
    bar.style.height = `${(100 * (value ?? 0)) / highest}%`;
    const column = element("div", "column", bar, element("small", "", (periods.length - 1 - index) % every ? "" : name(period)));
    return Object.assign(column, { title: `${name(period)}: ${value == null ? "none" : say(value)}` });
  });
  const total = element("p", "", element("strong", "", figures[key] == null ? "–" : say(figures[key])), ` ${note}`);
  return element("figure", `panel ${key}`, element("h2", "", title), total, element("div", "bars", ...columns));
}
