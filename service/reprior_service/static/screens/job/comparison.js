// A job's change from an earlier one.

import { html } from "htm/preact";
import { useAnswer, useItems } from "../../api/answers.js";
import { routeOf, withQuery } from "../../api/requests.js";
import { inQuery, linkTo } from "../../app/address.js";
import { Comparison, changeText } from "../../figures/change.js";
import { BareSelect } from "../../forms/controls.js";
import { choiceOf } from "../../forms/object-select.js";
import { Card } from "../../ui/parts.js";

/** @param {{job: Api.Job, subject: import("../../figures/subject.js").Subject}} props */
export function JobComparison({ job, subject }) {
  /** @type {Api.Job[]} */
  const others = (useItems("jobs", { state: "succeeded" }) ?? []).filter(({ id }) => id !== job.id);
  const { data: series } = useAnswer(job.series && routeOf("series", job.series));
  const { data: model } = useAnswer(job.model && routeOf("models", job.model));
  const usual = job.series ? jobOfPeriodBefore(job, series) : earlierRelative(job, others, model);
  const chosen = inQuery("with", others.some(({ id }) => id === usual) ? usual : "");
  const route = withQuery(routeOf("jobs", job.id, "compare"), { with: chosen.value });
  const chooser =
    others.length > 0 &&
    html`
    <${BareSelect} aria-label="The job to compare with" choices=${[["", "choose a job"], ...others.map((other) => choiceOf(other))]}
      ...${chosen} />`;
  const nothing = others.length
    ? "Choose a job, to see whether this went up or down from it."
    : "Apply this to a new file, and that job shows whether it went up or down.";
  return html`
    <${Card} id="comparison" title="Against an earlier job" aside=${chooser}>
      ${
        chosen.value ? html`<${Comparison} route=${route} subject=${subject} />` : html`<p class="quiet">${nothing}</p>`
      }
      ${series && chosen.value === usual && html`<${ChangeInSeries} job=${job} series=${series} subject=${subject} />`}
    <//>`;
}

/** The series also counts earlier periods' labels, so it may see a change that the two jobs alone cannot.
 * @param {{job: Api.Job, series: Api.Series, subject: import("../../figures/subject.js").Subject}} props */
function ChangeInSeries({ job, series, subject }) {
  const period = series.periods.find((each) => each.job === job.id);
  const change = period?.earlier_labels ? subject.changeIn(period) : null;
  const link = linkTo("series", series.name, { period: job.period });
  return (
    change &&
    html`<p>With earlier periods' labels, in <a href=${link}>the series</a>: <b>${changeText(change, subject)}</b></p>`
  );
}

/** @param {Api.Job} job @param {Api.Series} [series] */
function jobOfPeriodBefore(job, series) {
  const place = series?.periods.findIndex(({ period }) => period === job.period) ?? 0;
  return series?.periods[place - 1]?.job ?? undefined;
}

/** The latest earlier job on other rows that has the same source or model, or that made this job's model.
 * @param {Api.Job} job @param {Api.Job[]} others Newest first. @param {Api.Model} [model] */
function earlierRelative(job, others, model) {
  const isRelated = (other) =>
    other.id === model?.job_id || ["source", "model"].some((role) => job[role] && job[role] === other[role]);
  return others.find(
    (other) => other.created_at < job.created_at && other.target && other.target !== job.target && isRelated(other),
  )?.id;
}
