// What would make a job's answer surer: labels, or leaving out a column that has drifted.

import { html } from "htm/preact";
import { get, post, routeOf } from "../../api/requests.js";
import { go, linkTo } from "../../app/address.js";
import { Action } from "../../ui/action.js";
import { counted } from "../../ui/format.js";
import { own } from "../../ui/parts.js";
import { fieldsOfJob, requestOf } from "../adapt/request.js";
import { adviceText, LabelButton } from "../audit/start.js";
import { mayTakePlace } from "../series/place.js";

const OFFERED_COLUMNS = 3;
const USUAL_LABELS = 100;
const NO_NAMES = "An array's columns have no names. Remove this one from both files, and upload them again.";

/** @param {import("./result.js").Finished & {audit?: Api.Audit}} props */
export function NextSteps({ job, result, audit }) {
  const hasLabels = result.correction?.basis === "audit" || Boolean(audit?.labeled);
  const advice = hasLabels ? null : result.advice;
  const hasDrifted = !hasLabels && result.diagnosis?.verdict === "other_shift";
  const moved = hasDrifted && !job.model && !job.classifier ? (result.diagnosis?.moved_columns ?? []) : [];
  const isUrged = Boolean(advice || hasDrifted);

  function need() {
    if (audit) return `Its audit has ${counted(audit.labeled, "label")}.`;
    if (advice) return adviceText(advice);
    return "A few labels give an answer that holds however wrong the model is.";
  }
  const offer = ({ name }) =>
    html`<${Action} onClick=${() => runWithout(job, name)}>Run again without ${own(name)}<//>`;
  return html`
    <section id="advice" class="note ${isUrged || audit?.waiting ? "offer" : ""}">
      <p>
        ${hasDrifted && "More than the proportions changed. "}${need()}
        ${moved.length > 0 && " If a column was measured in another way, leave it out."}
      </p>
      <div class="actions">
        ${audit && !audit.waiting && html`<a class="button" href=${linkTo("audits", audit.id)}>Open the audit</a>`}
        <${LabelButton} audit=${audit} job=${job.id} rows=${advice?.labels ?? USUAL_LABELS} isUrged=${isUrged} />
        ${moved.slice(0, OFFERED_COLUMNS).map(offer)}
      </div>
    </section>`;
}

/** @param {Api.Job} job @param {string} column */
async function runWithout(job, column) {
  async function without(id) {
    if (!id) return null;
    const { options, columns } = await get(routeOf("datasets", id));
    if (!columns) throw new Error(NO_NAMES);
    return (await post(routeOf("datasets", id, "reread"), { ignore_columns: [...options.ignore_columns, column] })).id;
  }
  const joining = await mayTakePlace(job);
  if (!joining) return;
  const sources = {
    source: await without(job.source),
    dataset: await without(job.dataset),
    sources: job.sources && (await Promise.all(job.sources.map(without))),
  };
  const again = await post("jobs", requestOf({ ...fieldsOfJob(job), ...sources, ...joining }));
  go(linkTo("jobs", again.id));
}
