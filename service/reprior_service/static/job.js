// A job: its progress, and then its report.

import { download, post, send, watch } from "./api.js";
import { button, card, failure, fill, h, link, quiet, row, warnings } from "./dom.js";
import { when } from "./figures.js";

const ROLES = { source: "datasets", model: "models", target: "datasets", audit: "audits" };

export const stateOf = (job) => h("span", { className: `state ${job.state}` }, job.state);

export async function showJob(view, id, signal) {
  const [heading, status, body] = [h("div"), h("div", { role: "status" }), h("div")];
  // Made once, so that progress does not take it from under a click.
  const cancel = row(button("Cancel", () => post(`jobs/${id}/cancel`)));
  fill(view, heading, fill(body, card(status, cancel)));
  for await (const job of watch(`jobs/${id}`, 0.5, signal)) {
    if (job instanceof Error) {
      fill(status, failure(job), quiet("The job goes on, and this page keeps trying."));
      continue;
    }
    const inputs = Object.entries(ROLES).map(
      ([role, kind]) => job[role] && [" · ", link(`${kind}/${job[role]}`, role)],
    );
    inputs.unshift(...(job.sources ?? []).map((id, i) => [" · ", link(`datasets/${id}`, `source ${i + 1}`)]));
    fill(
      heading,
      h("h1", {}, "Job ", stateOf(job)),
      quiet(`${when(job.created_at)} · method ${job.options.method}`, inputs),
    );
    if (job.result) return fill(body, outputs(job), await report(job));
    if (job.error) return fill(body, failure(job.error));
    if (job.state === "cancelled") return fill(body);
    const { stage, fraction } = job.progress;
    fill(
      status,
      h("p", {}, `${Math.floor(100 * fraction)}%: ${stage}`),
      h("progress", { value: fraction }),
      warnings(job.warnings),
    );
  }
}

function outputs(job) {
  const model = `models/${job.result.model_id}`;
  const audit = async () => (location.hash = `#/audits/${(await post("audits", { job: job.id })).id}`);
  const saves = (text, route, name) => button(text, () => download(route, name));
  return row(
    h("a", { href: `#/${model}`, className: "button primary" }, "Try a prediction"),
    job.target && button("Audit 100 rows", audit),
    saves("Save the report", `jobs/${job.id}/report`, "report.html"),
    saves("Download the model", `${model}/artifact`, "model.zip"),
    job.target && saves("Predictions", `jobs/${job.id}/predictions`, "predictions.csv"),
    !job.model && saves("Weights", `jobs/${job.id}/weights`, "weights.csv"),
  );
}

async function report(job) {
  const srcdoc = await (await send("GET", `jobs/${job.id}/report`)).text();
  // No script runs in it. It shares our origin only so that its height can be read.
  const frame = h("iframe", { sandbox: "allow-same-origin", title: "Report", srcdoc });
  frame.onload = () => {
    const content = frame.contentDocument.documentElement;
    new ResizeObserver(() => (frame.height = content.offsetHeight + 4)).observe(content);
  };
  return frame;
}
