// Every period of a series, and those that are on their way.

import { html } from "htm/preact";
import { remove, routeOf } from "../../api/requests.js";
import { linkTo, linkWith } from "../../app/address.js";
import { changeText } from "../../figures/change.js";
import { Action } from "../../ui/action.js";
import { confirmed } from "../../ui/dialog.js";
import { count, counted, span, verdictTitle } from "../../ui/format.js";
import { Message } from "../../ui/message.js";
import { Card, own } from "../../ui/parts.js";
import { Table } from "../../ui/table.js";
import { isLive } from "../job/state.js";
import { linkToOrigin } from "./period.js";

/** @param {import("./period.js").Shown & {onRemoved: () => void}} props */
export function Periods({ series, subject, onRemoved }) {
  /** @param {Api.Period} period */
  async function askAndRemove({ period, labels }) {
    const details = html`
      <p>Its job or audit stays.</p>
      ${Boolean(labels) && html`<p>Its ${counted(labels ?? 0, "label")} will count no longer in this series.</p>`}`;
    if (!(await confirmed(`Remove ${period} from the series?`, details, "Remove it"))) return;
    await remove(routeOf("series", series.name, "periods", period));
    onRemoved();
  }
  function estimate(period) {
    const figure = subject.figureIn(period);
    return (
      figure &&
      html`
        <b>${subject.write(figure.value)}</b>
        <small>${figure.interval && span(figure.interval, subject.write)}</small>`
    );
  }
  function change(period) {
    const found = subject.changeIn(period);
    return found && changeText(found, subject);
  }
  /** @type {import("../../ui/table.js").Column<Api.Period>[]} */
  const columns = [
    { title: "Period", cell: ({ period }) => html`<a href=${linkWith({ period, with: null })}>${own(period)}</a>` },
    { title: "Estimate", kind: "number", cell: estimate },
    { title: "Change", cell: change },
    { title: "Rows", kind: "number", cell: ({ rows }) => count(rows) },
    { title: "Labels", kind: "number", cell: ({ labels }) => (labels === null ? "some" : count(labels)) },
    {
      title: "From",
      cell: (period) =>
        html`
        <a href=${linkToOrigin(period)}>${period.job ? "a job" : "an audit"}</a>
        <small>${verdictTitle(period.verdict)}</small>`,
    },
    {
      title: "Remove",
      kind: "action",
      cell: (period) =>
        html`
          <${Action} kind="small plain" label="Remove ${period.period}" onClick=${() => askAndRemove(period)}>
            Remove
          <//>`,
    },
  ];
  return html`
    <${Card}>
      <${Table} title="Periods" items=${series.periods.toReversed()} columns=${columns}
        keyOf=${({ period }) => period} />
    <//>`;
}

/** @param {{series: Api.Series, jobs: Api.Job[], audits: Api.Audit[]}} props */
export function Unfinished({ series, jobs, audits }) {
  const isMissing = (name) => !series.periods.some(({ period }) => period === name);
  const live = jobs.filter(isLive);
  // Jobs come newest first, and only a period's latest one speaks for it.
  const failed = jobs.filter((job) => job.error && jobs.find(({ period }) => period === job.period) === job);
  const unlabelled = audits.filter(({ dataset, period }) => dataset && isMissing(period));
  const linkOf = (kind, { id, period }) => html`<a href=${linkTo(kind, id)}>${own(period)}</a>`;
  const failure = (job) =>
    html`<p class="note error">The job for ${linkOf("jobs", job)} failed. <${Message} text=${job.error.message} /></p>`;
  const wait = (audit) => html`<p class="note offer">${linkOf("audits", audit)} waits for its first label.</p>`;
  return html`
    ${
      live.length > 0 &&
      html`
      <div class="note offer" role="status">
        <p>
          ${
            live.length > 1
              ? `${count(live.length)} periods are on their way.`
              : html`${linkOf("jobs", live[0])} is on its way.`
          }
          ${live[0].warnings.map(({ message }) => html` <${Message} text=${message} />`)}
        </p>
        <progress aria-label="The work on it" />
      </div>`
    }
    ${failed.map(failure)}
    ${unlabelled.map(wait)}`;
}
