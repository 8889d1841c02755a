// A job: its progress, and then its result.

import { html } from "htm/preact";
import { useAnswer } from "../../api/answers.js";
import { post, routeOf } from "../../api/requests.js";
import { linkTo } from "../../app/address.js";
import { offerFor } from "../../forms/submit.js";
import { Action } from "../../ui/action.js";
import { capitalized, when } from "../../ui/format.js";
import { screenOf } from "../../ui/loaded.js";
import { Failure, Warnings } from "../../ui/message.js";
import { NamedHeading } from "../../ui/naming.js";
import { Card, dotted, own } from "../../ui/parts.js";
import { linkToRunAgain } from "../adapt/request.js";
import { Result } from "./result.js";
import { isLive, StateBadge } from "./state.js";

const SECONDS = 0.5;
const INPUTS = { source: "datasets", dataset: "datasets", model: "models", target: "datasets", audit: "audits" };

/** @param {{id: string}} props */
export function JobScreen({ id }) {
  /** @type {import("../../api/answers.js").Answer<Api.Job>} */
  const answer = useAnswer(routeOf("jobs", id), { seconds: (job) => (isLive(job) ? SECONDS : 0) });
  return screenOf(
    answer,
    (job) => html`
      <${NamedHeading} kind="jobs" item=${job} onRenamed=${answer.put} badge=${html`<${StateBadge} job=${job} />`}
        about=${facts(job)}>
        ${
          job.result &&
          job.options.reference &&
          html`<a class="button primary" href=${linkToApply(job)}>Apply to a new file</a>`
        }
        ${
          !isLive(job) &&
          html`<a class="button" href=${linkToRunAgain(job, offerFor(job.error?.message))}>Change it and run again</a>`
        }
      <//>
      ${isLive(job) && html`<${Progress} job=${job} />`}
      <${Failure} error=${job.error}><a href=${linkToRunAgain(job, offerFor(job.error?.message))}>Change that</a><//>
      ${job.result && html`<${Result} job=${job} result=${job.result} />`}`,
  );
}

/** The model, the series and the way to read the file carry over. The period is a new one.
 * @param {Api.Job} job */
function linkToApply({ series, result, options, target }) {
  const model = result?.model_id;
  if (series) return linkTo("add-period", null, { series, model });
  return linkTo("adapt", null, { model, by: options.by, like: target });
}

/** @param {Api.Job} job */
function facts(job) {
  const sources = (job.sources ?? []).map(
    (id, place) => html`<a href=${linkTo("datasets", id)}>source ${place + 1}</a>`,
  );
  const inputs = Object.entries(INPUTS).map(
    ([role, kind]) => job[role] && html`<a href=${linkTo(kind, job[role])}>${role}</a>`,
  );
  const place =
    job.series &&
    html`${own(job.period)} of <a href=${linkTo("series", job.series, { period: job.period })}>${own(job.series)}</a>`;
  return dotted([when(job.created_at), place, !job.model && `method ${job.options.method}`, ...sources, ...inputs]);
}

/** @param {{job: Api.Job}} props */
const Progress = ({ job }) => html`
  <${Card} title=${capitalized(job.progress.stage)} aside=${`${Math.floor(100 * job.progress.fraction)}%`}>
    <progress aria-label="The job's progress" value=${job.progress.fraction} />
    <${Warnings} notices=${job.warnings} />
    <div class="actions">
      <${Action} onClick=${() => post(routeOf("jobs", job.id, "cancel"))}>Cancel<//>
      <span class="quiet">The job goes on if you leave this screen.</span>
    </div>
  <//>`;
