// The way into labelling from a job or a period. It goes on with the audit that there is, and never starts a second.

import { html } from "htm/preact";
import { get, listRoute, post, routeOf } from "../../api/requests.js";
import { go, linkTo } from "../../app/address.js";
import { Action } from "../../ui/action.js";
import { amount, counted, points } from "../../ui/format.js";

/** Of several audits of the same rows, it is the one with the most labels.
 * @param {Api.Audit[]} audits @returns {Api.Audit | undefined} */
export const auditUnderWay = (audits) => audits.toSorted((a, b) => b.labeled - a.labeled)[0];

/** In a series of numbers the width is the mean's, in the label's own unit.
 * @param {Api.Advice} advice @param {{hasLabels?: boolean, isOfMean?: boolean}} [how] */
export function adviceText({ labels, width }, { hasLabels, isOfMean } = {}) {
  const size = counted(labels, hasLabels ? "more label" : "label");
  const widthText = isOfMean ? `a width of ${amount(width)}` : `${points(width)} points`;
  return html`About <b>${size}</b> would narrow the interval to ${widthText}.`;
}

/** @param {{audit?: Api.Audit, job: string | null, rows: number, isUrged: boolean}} props */
export function LabelButton({ audit, job, rows, isUrged }) {
  if (audit?.waiting) {
    return html`
      <a class="button primary" href=${linkTo("audits", audit.id)}>
        Go on labelling: ${counted(audit.waiting, "row")} left
      </a>`;
  }
  async function draw() {
    if (audit) return post(routeOf("audits", audit.id, "extend"), { rows });
    // Someone may have started one since this screen was loaded.
    const { items } = await get(listRoute("audits", { job }));
    return auditUnderWay(items) ?? post("audits", { job, rows });
  }
  const start = async () => go(linkTo("audits", (await draw()).id));
  return html`
    <${Action} kind=${isUrged ? "primary" : ""} onClick=${start}>
      Label ${counted(rows, audit ? "more row" : "row")}
    <//>`;
}
