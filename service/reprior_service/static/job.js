// A job: its progress, and then its report.

import { download, get, post, watch } from "./api.js";
import { comparisonCard } from "./comparison.js";
import { button, card, failure, fill, go, h, link, quiet, row, select, text, warnings } from "./dom.js";
import { titleOf, when } from "./figures.js";
import { heading } from "./naming.js";
import { reportFrame } from "./report.js";
import { requestOf } from "./requests.js";

const ROLES = {
  source: "datasets",
  dataset: "datasets",
  model: "models",
  target: "datasets",
  audit: "audits",
  series: "series",
};
const OFFERED_COLUMNS = 3;

export const stateOf = (job) => h("span", { className: `state ${job.state}` }, job.state);

export async function showJob(view, id, signal) {
  const [top, state, status, body] = [h("div"), h("span"), h("div", { role: "status" }), h("div")];
  // Made once, so that progress does not take it from under a click.
  const cancel = row(button("Cancel", () => post(`jobs/${id}/cancel`)));
  const again = h("a", { href: `#/again/${id}`, className: "button" }, "Change it and run again");
  fill(view, top, fill(body, card(status, cancel)));
  for await (const job of watch(() => get(`jobs/${id}`), 0.5, signal)) {
    if (job instanceof Error) {
      fill(status, failure(job), quiet("The job goes on, and this page keeps trying."));
      continue;
    }
    if (!top.hasChildNodes()) fill(top, heading("jobs", job, state), facts(job));
    fill(state, stateOf(job));
    if (job.result)
      return fill(
        body,
        nextSteps(job),
        outputs(job, again),
        await reportFrame(`jobs/${id}/report`),
        await comparison(job),
      );
    if (job.error || job.state === "cancelled") return fill(body, job.error && failure(job.error), row(again));
    const { stage, fraction } = job.progress;
    fill(
      status,
      h("p", {}, `${Math.floor(100 * fraction)}%: ${stage}`),
      h("progress", { value: fraction }),
      warnings(job.warnings),
    );
  }
}

function facts(job) {
  const sources = (job.sources ?? []).map((id, i) => link(`datasets/${id}`, `source ${i + 1}`));
  const inputs = Object.entries(ROLES).map(
    ([role, kind]) => job[role] && link(`${kind}/${encodeURIComponent(job[role])}`, role),
  );
  return quiet(
    `${when(job.created_at)} · method ${job.options.method}`,
    [...sources, ...inputs].map((each) => each && [" · ", each]),
  );
}

const auditButton = (job, caption, rows) =>
  button(caption, async () => go(`audits/${(await post("audits", { job: job.id, rows })).id}`));

function outputs(job, again) {
  const [model, hasTarget] = [job.result.model_id, job.target ?? job.dataset];
  const saves = (caption, route, name) => button(caption, () => download(route, name));
  return row(
    h("a", { href: `#/models/${model}`, className: "button primary" }, "Try a prediction"),
    job.options.reference && h("a", { href: `#/apply/${model}`, className: "button" }, "Apply to a new file"),
    hasTarget && auditButton(job, "Audit 100 rows"),
    again,
    saves("Save the report", `jobs/${job.id}/report`, "report.html"),
    saves("Download the model", `models/${model}/artifact`, "model.zip"),
    hasTarget && saves("Predictions", `jobs/${job.id}/predictions`, "predictions.csv"),
    !job.model && saves("Weights", `jobs/${job.id}/weights`, "weights.csv"),
    job.result.segments && saves("Segments", `jobs/${job.id}/segments`, "segments.csv"),
  );
}

function nextSteps(job) {
  const { advice, diagnosis, correction } = job.result;
  const hasDrifted = diagnosis?.verdict === "other_shift";
  if (!(hasDrifted || advice) || correction?.basis === "audit") return null;
  const moved = !hasDrifted || job.model || job.classifier ? [] : diagnosis.moved_columns.slice(0, OFFERED_COLUMNS);
  const offers = moved.map(({ name }) => button(["Run again without ", text(name)], () => runWithout(job, name)));
  const labels = advice?.labels ?? 100;
  return h(
    "section",
    { id: "next", className: "warning" },
    advice && `Without labels the rate is unknown within a range of ${points(widest(job.result))} points. `,
    hasDrifted && "More than the proportions changed. ",
    advice
      ? `About ${labels} labels would narrow that to ${points(advice.width)}.`
      : "A few labels give an answer that holds all the same.",
    offers.length > 0 && " If a column was measured in another way, leave it out.",
    row(auditButton(job, `Label ${labels} rows`, labels), offers),
  );
}

const points = (share) => Math.round(100 * share);
const widest = (result) => Math.max(...Object.values(result.target_prior_interval).map(([low, high]) => high - low));

async function runWithout(job, column) {
  async function without(id) {
    const { options, columns } = await get(`datasets/${id}`);
    if (!columns)
      throw new Error("An array's columns have no names. Remove this one from both files, and upload them again.");
    return (await post(`datasets/${id}/reread`, { ignore_columns: [...options.ignore_columns, column] })).id;
  }
  const request = requestOf(job);
  for (const role of ["source", "dataset"]) if (request[role]) request[role] = await without(request[role]);
  if (request.sources) request.sources = await Promise.all(request.sources.map(without));
  go(`jobs/${(await post("jobs", request)).id}`);
}

async function comparison(job) {
  const others = (await get("jobs?view=brief&state=succeeded")).items.filter((other) => other.id !== job.id);
  if (!others.length || !job.result.target_prior_interval) return null;
  const other = select(
    others.map((each) => [each.id, `${titleOf(each)}, ${when(each.created_at)}`]),
    { name: "with" },
  );
  return comparisonCard({ "This target, against that of": other }, () => `jobs/${job.id}/compare?with=${other.value}`);
}
