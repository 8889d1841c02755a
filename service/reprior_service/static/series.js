// A series: its chart, its periods and its alerts.

import { download, get, send, watch } from "./api.js";
import { comparisonCard } from "./comparison.js";
import { button, card, failure, fill, h, link, quiet, row, select, table, text } from "./dom.js";
import { count } from "./figures.js";
import { reportFrame } from "./report.js";
import { rulesCard } from "./rules.js";

export async function showSeries(view, name, signal) {
  const route = `series/${encodeURIComponent(name)}`;
  const [problem, body, rules] = [h("div"), h("div"), rulesCard(route)];
  const saves = [
    button("Save the report", () => download(`${route}/report`, "series.html")),
    button("Download as CSV", () => download(`${route}/csv`, "series.csv")),
  ];
  const load = async () => [
    await get(route),
    (await get(`jobs?${new URLSearchParams({ view: "brief", series: name, limit: 400 })}`)).items,
  ];
  let drawn;
  for await (const answer of watch(load, 2, signal)) {
    if (!view.hasChildNodes()) fill(view, h("h1", {}, text(name)), row(saves), problem, body, rules.element);
    if (answer instanceof Error) {
      fill(problem, failure(answer));
      continue;
    }
    const [series, jobs] = answer;
    fill(problem, unfinished(jobs, series));
    rules.update(series);
    const figures = JSON.stringify([series.periods, series.rules, series.alerts.map((alert) => alert.state)]);
    if (figures === drawn) continue;
    const report = await reportFrame(`${route}/report`).catch(failure);
    fill(body, report, series.periods.length > 1 && comparison(route, series), periodsCard(route, series));
    drawn = figures;
  }
}

function unfinished(jobs, { periods }) {
  const waiting = jobs.filter((job) => ["queued", "running"].includes(job.state));
  const failed = jobs.filter((job) => job.error && !periods.some(({ period }) => period === job.period));
  return [
    waiting.length > 0 && quiet(`${count(waiting.length)} of its jobs have yet to finish.`),
    failed.map((job) =>
      h("p", { className: "warning" }, link(`jobs/${job.id}`, text(job.period)), " failed: ", job.error.message),
    ),
  ];
}

function comparison(route, { periods }) {
  const names = periods.map(({ period }) => period);
  const [later, earlier] = [
    select(names, { name: "period", value: names.at(-1) }),
    select(names, { name: "with", value: names.at(-2) }),
  ];
  const request = () =>
    `${route}/periods/${encodeURIComponent(later.value)}/compare?with=${encodeURIComponent(earlier.value)}`;
  return comparisonCard({ Period: later, Against: earlier }, request);
}

function periodsCard(route, { periods }) {
  const remove = (period) =>
    confirm(`Remove ${period} from the series?`) && send("DELETE", `${route}/periods/${encodeURIComponent(period)}`);
  const cells = ({ period, job, rows, verdict, audited }) => [
    link(`jobs/${job}`, text(period)),
    count(rows),
    [verdict?.replace("_", " "), audited && ", audited"],
    button("Remove", () => remove(period), "small"),
  ];
  const rows = periods.toReversed().map(cells);
  return (
    periods.length > 0 &&
    card(h("h2", {}, "Periods"), h("div", { className: "columns" }, table(["Job", "Rows", "Diagnosis", ""], rows)))
  );
}
