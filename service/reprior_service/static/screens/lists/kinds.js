// What each list shows, in the order of the menu.

import { html } from "htm/preact";
import { linkTo } from "../../app/address.js";
import { count, verdictTitle } from "../../ui/format.js";
import { Badge, own } from "../../ui/parts.js";
import { StateBadge } from "../job/state.js";
import { AddClassifier, ImportModel } from "./adding.js";

const MOST_NAMES = 8;

/**
 * @typedef {object} List
 * @property {string} title
 * @property {string} about
 * @property {import("../../ui/table.js").Column<any>[]} columns Between the name and the date.
 * @property {string} [search] What a search finds them by. A list without it has no search and no tags.
 * @property {string[]} [states] To filter by.
 * @property {[string, string]} [start] The screen that makes one, and the words of its link.
 * @property {(props: {onAdded: () => void}) => View} [Form] It adds one.
 * @property {boolean} [hasNoScreen]
 * @property {boolean} [isWhole] It needs fields that the brief view leaves out.
 */

/** @param {string} title @param {(item: any) => number} figure @returns {import("../../ui/table.js").Column<any>} */
const numbers = (title, figure) => ({ title, kind: "number", cell: (item) => count(figure(item)) });
const firing = (alerts) => alerts > 0 && html`<${Badge} tone="firing">${alerts} open<//>`;
const madeBy = (job) => (job.model ? "from a model" : `method ${job.options.method}`);
const few = (names) => own(names.slice(0, MOST_NAMES).join(", "));

/** @type {Record<string, List>} */
export const LISTS = {
  series: {
    title: "Series",
    about: "A series follows a rate from period to period.",
    start: ["add-period", "Add a period"],
    columns: [
      numbers("Periods", (each) => each.period_count),
      { title: "Alerts", cell: (each) => firing(each.firing_alerts) },
    ],
  },
  jobs: {
    title: "Jobs",
    about: "A job estimates the proportions of new rows, and adapts a model to them.",
    start: ["adapt", "Adapt a model"],
    search: "name, file, series or period",
    states: ["queued", "running", "succeeded", "failed", "cancelled"],
    columns: [
      { title: "State", cell: (job) => html`<${StateBadge} job=${job} />` },
      {
        title: "Series",
        cell: ({ series, period }) =>
          series &&
          html`<a href=${linkTo("series", series, { period })}>${own(series)}</a><small>${own(period)}</small>`,
      },
      { title: "Diagnosis", cell: (job) => html`${verdictTitle(job.verdict)}<small>${madeBy(job)}</small>` },
    ],
  },
  audits: {
    title: "Audits",
    about: "An audit measures a rate with a few labels.",
    start: ["measure", "Measure a rate"],
    columns: [
      numbers("Labelled", (each) => each.labeled),
      numbers("Waiting", (each) => each.waiting),
      numbers("Rows", (each) => each.target_rows),
    ],
  },
  datasets: {
    title: "Datasets",
    about: "The files that were uploaded to measure or to adapt.",
    search: "name",
    columns: [
      { title: "Kind", cell: ({ kind }) => kind },
      numbers("Rows", ({ rows }) => rows),
      {
        title: "Classes",
        kind: "number",
        cell: ({ class_counts: counts }) => (counts ? count(Object.keys(counts).length) : "no labels"),
      },
    ],
  },
  models: {
    title: "Models",
    about: "Each job makes a model, which predicts for rows like its target's.",
    search: "name",
    Form: ImportModel,
    columns: [
      { title: "Takes", cell: ({ takes }) => takes },
      { title: "Classes", cell: ({ classes }) => few(classes) },
    ],
  },
  classifiers: {
    title: "Classifiers",
    about: "Classifiers of your own, for jobs to adapt.",
    hasNoScreen: true,
    Form: AddClassifier,
    columns: [
      { title: "Classes", cell: ({ classes }) => few(classes) },
      { title: "Takes", cell: ({ takes, inputs }) => takes ?? few(inputs.map(({ name }) => name)) },
    ],
  },
  streams: {
    title: "Streams",
    about: "A stream follows proportions that keep changing.",
    start: ["start-stream", "Start a stream"],
    search: "name",
    columns: [
      { title: "Method", cell: ({ method }) => method },
      numbers("Step", ({ step }) => step),
      numbers("Rows", ({ rows }) => rows),
      { title: "Alerts", cell: ({ alerts }) => firing(alerts.filter(({ state }) => state === "firing").length) },
    ],
    isWhole: true,
  },
};
