// Where a job or an audit goes in a series. A period that exists is replaced only after a question.

import { html } from "htm/preact";
import { useAnswer, useItems } from "../../api/answers.js";
import { get, getIfThere, listRoute, routeOf } from "../../api/requests.js";
import { JOB_FIELDS, typeOf } from "../../api/schema.js";
import { currentQuery, inQuery, setQuery } from "../../app/address.js";
import { Input, Select } from "../../forms/controls.js";
import { fieldTitle } from "../../forms/titles.js";
import { confirmed } from "../../ui/dialog.js";
import { counted } from "../../ui/format.js";
import { own } from "../../ui/parts.js";
import { isLive } from "../job/state.js";
import { proposedPeriod } from "./next-period.js";

/** @typedef {ReturnType<typeof usePlace>} Place */
/** @typedef {{period: string, labels?: number | null}} Taken */

/** The periods of a series, and then those that a job or an audit is on the way to making.
 * @param {string} name @returns {Promise<Taken[]>} */
async function takenPeriods(name) {
  const [series, jobs, audits] = await Promise.all([
    getIfThere(routeOf("series", name)),
    get(listRoute("jobs", { series: name })),
    get(listRoute("audits", { series: name })),
  ]);
  /** @type {Taken[]} */
  const taken = series?.periods ?? [];
  const coming = [...jobs.items.filter(isLive), ...audits.items].toReversed().map(({ period }) => period);
  const isNew = (name) => name && !taken.some(({ period }) => period === name);
  return [...taken, ...[...new Set(coming.filter(isNew))].map((period) => ({ period }))];
}

/** @param {string | null | undefined} fileName
 * @param {{canSplit?: boolean, series?: string, usualSplit?: {date_column: string | null,
 *   every: string | null}}} [how] */
export function usePlace(fileName, { canSplit = false, series: fixedSeries, usualSplit } = {}) {
  const query = currentQuery();
  const series = fixedSeries ?? query.get("series")?.trim() ?? "";
  const { data, error } = useAnswer(series, { load: takenPeriods });
  const taken = data?.map(({ period }) => period) ?? [];
  const dateColumn = canSplit && series && (query.get("date_column") ?? usualSplit?.date_column);
  const split = dateColumn
    ? { date_column: dateColumn, every: query.get("every") ?? usualSplit?.every ?? "month" }
    : null;
  const proposal = data && !split ? proposedPeriod(taken, fileName ?? "") : "";
  const period = series && (query.get("period") ?? proposal).trim();
  const lack = series && (error?.message ?? (!period && !split && "Name the period."));
  return {
    series,
    period,
    proposal,
    split,
    canSplit,
    lack,
    isTaken: taken.includes(period),
    isFixed: Boolean(fixedSeries),
  };
}

/** The fields that give a request its place, or null if the user would rather not replace what is there.
 * @param {{series: string | null, period: string | null}} place @returns {Promise<Values | null>} */
export async function mayTakePlace({ series, period }) {
  if (!series) return {};
  const existing = (await takenPeriods(series)).find((each) => each.period === period);
  if (!existing) return { series, period };
  const details = html`
    <p>${own(series)} has the period ${own(period)} already. Its figures would be replaced.</p>
    ${
      Boolean(existing.labels) &&
      html`
        <p>
          <b>Its ${counted(existing.labels ?? 0, "label")} will count no longer,</b> unless the file has the same rows.
        </p>`
    }`;
  return (await confirmed(`Replace ${period}?`, details, "Replace it")) ? { series, period, replace: true } : null;
}

/** @param {{place: Place, columns?: string[]}} props */
export function PlaceFields({ place, columns = [] }) {
  const { series, split, isFixed } = place;
  const known = useItems(!isFixed && "series") ?? [];
  const setDateColumn = (column) => setQuery({ date_column: column, period: null });
  return html`
    <div class="fields">
      ${
        !isFixed &&
        html`
        <${Input} title="Series" list="known-series" hint="Name one to follow this rate over time."
          ...${inQuery("series")} />
        <datalist id="known-series">${known.map(({ name }) => html`<option value=${name} />`)}</datalist>`
      }
      ${
        series &&
        html`
        <${Input} title="Period" ...${inQuery("period", place.proposal)} placeholder=${split ? "each in the file" : ""}
          hint=${place.isTaken ? "The series has it. You are asked before it is replaced." : "Such as 2026-03."} />`
      }
      ${
        series &&
        place.canSplit &&
        (columns.length > 0 || split) &&
        html`
        <${Select} title=${fieldTitle("date_column")} name="date_column"
          choices=${[["", "nothing: it is one period"], ...columns]}
          value=${split?.date_column ?? ""} onChange=${setDateColumn} />`
      }
      ${
        split &&
        html`<${Select} title=${fieldTitle("every")} choices=${typeOf(JOB_FIELDS.every).enum}
          ...${inQuery("every", split.every)} />`
      }
    </div>`;
}
