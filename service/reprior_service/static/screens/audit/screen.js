// An audit: its rows to label beside what the labels show so far.

import { html } from "htm/preact";
import { useAnswer } from "../../api/answers.js";
import { post, routeOf } from "../../api/requests.js";
import { go, linkTo } from "../../app/address.js";
import { subjectFor } from "../../figures/subject.js";
import { Action } from "../../ui/action.js";
import { DeleteButton } from "../../ui/deletion.js";
import { titleOf, when } from "../../ui/format.js";
import { screenOf } from "../../ui/loaded.js";
import { dotted, Heading, own, Tabs } from "../../ui/parts.js";
import { fieldsOfJob, requestOf } from "../adapt/request.js";
import { AuditAnswer, AuditSegments, Performance, Raters } from "./estimate.js";
import { GivenLabels } from "./given-labels.js";
import { Labelling } from "./labelling.js";
import { Sheets } from "./sheets.js";
import { useLabelling } from "./use-labelling.js";

const SECONDS = 5;

/** @param {{id: string}} props */
export function AuditScreen({ id }) {
  /** @type {import("../../api/answers.js").Answer<Api.Audit>} */
  const answer = useAnswer(routeOf("audits", id), { seconds: SECONDS });
  return screenOf(answer, (audit) => html`<${Audit} audit=${audit} onChanged=${answer.put} />`);
}

/** @param {{audit: Api.Audit, onChanged: (audit: Api.Audit) => void}} props */
function Audit({ audit, onChanged }) {
  const labelling = useLabelling(audit, onChanged);
  const origin = audit.job ? ["jobs", audit.job] : ["datasets", audit.dataset ?? ""];
  const { data: rows } = useAnswer(routeOf(...origin));
  const title = rows ? `Audit of ${titleOf(rows)}` : "Audit";
  const { series, period } = audit.series ? audit : (rows ?? {});
  const seriesLink = series && linkTo("series", series, { period });
  const judges = rows?.options.judge_columns ?? [];
  const facts = [
    when(audit.created_at),
    html`<a href=${linkTo(origin[0], origin[1])}>its ${audit.job ? "job" : "dataset"}</a>`,
    series && html`${own(period)} of <a href=${seriesLink}>${own(series)}</a>`,
    judges.length > 0 && html`judged by ${own(judges.join(", "))}`,
  ];

  const weightColumn = audit.job ? rows?.result?.target_weighting?.column : rows?.options.weight_column;
  const { estimate } = audit;
  const shown = { audit, estimate, subject: estimate && subjectFor(estimate) };
  const tabs = [
    { name: "labels", title: "Labels", view: html`<${GivenLabels} audit=${audit} labelling=${labelling} />` },
    {
      name: "performance",
      title: "Precision and recall",
      view: estimate?.performance && html`<${Performance} ...${shown} />`,
    },
    { name: "segments", title: "Segments", view: estimate?.segments && html`<${AuditSegments} ...${shown} />` },
    { name: "raters", title: "Raters", view: estimate?.agreement && html`<${Raters} ...${shown} />` },
    { name: "files", title: "Label elsewhere", view: html`<${Sheets} audit=${audit} labelling=${labelling} />` },
  ];
  return html`
    <${Heading} title=${title} about=${dotted(facts)}>
      ${series && html`<a class="button" href=${seriesLink}>See the series</a>`}
      ${
        audit.job &&
        rows &&
        estimate &&
        html`<${Action} onClick=${() => learnFrom(audit, rows)}>Run a job that learns from it<//>`
      }
      <${DeleteButton} kind="audits" id=${audit.id} title=${title} />
    <//>
    <div class="pair">
      <${Labelling} audit=${audit} labelling=${labelling} />
      <${AuditAnswer} ...${shown} weightColumn=${weightColumn} />
    </div>
    <${Tabs} tabs=${tabs} />`;
}

/** The new job has the same rows, so its period keeps its labels.
 * @param {Api.Audit} audit @param {Api.Job} job */
async function learnFrom(audit, job) {
  const settledByAudit = { by: null, assume: null, target_labeled: null };
  const learner = await post("jobs", requestOf({ ...fieldsOfJob(job), ...settledByAudit, audit: audit.id }));
  go(linkTo("jobs", learner.id));
}
