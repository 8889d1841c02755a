// Deleting an object, after saying what stands in the way or what goes with it.

import { html } from "htm/preact";
import { get, remove, routeOf } from "../api/requests.js";
import { go, linkTo } from "../app/address.js";
import { Action } from "./action.js";
import { confirmed, tell } from "./dialog.js";
import { counted } from "./format.js";
import { own } from "./parts.js";

const CONSEQUENCES = {
  datasets: "Its jobs keep their results, but can no longer be audited or run again.",
  jobs: "Its report, predictions and weights go with it. Its model stays, and so do its figures in a series.",
  series: "Its jobs and audits stay.",
  audits: "In a series its labels count no longer, though a period that has nothing else keeps its figures.",
  models: "Its job keeps its result, but can no longer be audited or applied to a new file.",
  classifiers: "The models that were made with it stay, but their jobs cannot be run again with it.",
  streams: "All that it has learned goes with it. Its model stays.",
};
const DEPENDENTS = {
  jobs: { noun: "Job", screen: "jobs", remedy: "Wait for it, or cancel it." },
  audits: { noun: "Audit of", screen: "audits", remedy: "Delete it first." },
  streams: { noun: "Stream", screen: "streams", remedy: "Delete it first." },
  names: { noun: "Stable name", screen: "models", remedy: "Move or remove it first." },
};

/** @param {{kind: string, id: string, title: string, onDeleted?: () => void}} props */
export function DeleteButton({ kind, id, title, onDeleted }) {
  const route = routeOf(kind, id);

  /** Null once the user has been told what is in the way. */
  async function partsIfFree() {
    /** @type {Api.Dependents} */
    const { needed_by: dependents, deleted_with: parts } = await get(`${route}/dependents`);
    if (!dependents.length) return parts;
    tell("It cannot be deleted yet", html`<p>These need ${own(title)}:</p><ul>${dependents.map(dependentItem)}</ul>`);
    return null;
  }

  async function askAndDelete() {
    const parts = await partsIfFree();
    if (!parts || !(await confirmed(`Delete ${title}?`, consequences(kind, parts), "Delete"))) return;
    try {
      await remove(route);
    } catch (error) {
      // Something may have come to need it while the question was open.
      if (await partsIfFree()) throw error;
      return;
    }
    if (onDeleted) onDeleted();
    else go(linkTo(kind));
  }

  const look = onDeleted ? "small plain" : "plain";
  return html`<${Action} kind=${look} label="Delete ${title}" onClick=${askAndDelete}>Delete<//>`;
}

/** @param {Api.Dependent} dependent */
function dependentItem({ kind, id, name }) {
  const { noun, screen, remedy } = DEPENDENTS[kind];
  return html`<li>${noun} <a href=${linkTo(screen, id)}>${own(name ?? id)}</a>. ${remedy}</li>`;
}

/** @param {string} kind @param {Record<string, number>} parts */
function consequences(kind, parts) {
  const listed = Object.entries(parts).map(([plural, number]) => counted(number, plural.slice(0, -1)));
  return html`
    ${listed.length > 0 && html`<p><b>This also deletes its ${new Intl.ListFormat("en").format(listed)}.</b></p>`}
    <p>${CONSEQUENCES[kind]} This cannot be undone.</p>`;
}
