// Estimates with their 95% intervals, on one axis. It is a table, so a screen reader can read it.

import { html } from "htm/preact";
import { currentQuery, linkWith } from "../app/address.js";
import { count, span } from "../ui/format.js";
import { scaleOf } from "./scale.js";

const MOST_ROWS = 12;

/**
 * @typedef {object} Row
 * @property {View} title
 * @property {number} value
 * @property {Api.Interval | null} interval
 * @property {number} [before] It is drawn as a hollow mark.
 * @property {View} [note]
 */

/** @param {{title: string, rows: Row[], subject: import("../figures/subject.js").Subject}} props */
export function Intervals({ title, rows, subject }) {
  const shown = currentQuery().has("all") ? rows : rows.slice(0, MOST_ROWS);
  if (!shown.length) return null;
  const values = shown.flatMap(({ value, interval, before }) => [value, ...(interval ?? []), before ?? value]);
  const scale = scaleOf(subject.isMean ? values : [0, ...values]);
  const x = (value) => `${100 * scale.at(value)}%`;
  /** @param {Row} row */
  const row = ({ title, value, interval, before, note }) => html`
    <tr>
      <th scope="row">${title}${note && html`<small>${note}</small>`}</th>
      <td class="number">
        <b>${subject.write(value)}</b>${interval && html`<small>${span(interval, subject.write)}</small>`}
      </td>
      <td class="plot">
        <svg aria-hidden="true" height="36">
          ${scale.ticks.map((tick) => html`<line class="grid" x1=${x(tick)} x2=${x(tick)} y1="0" y2="36" />`)}
          ${interval && html`<line class="range" x1=${x(interval[0])} x2=${x(interval[1])} y1="18" y2="18" />`}
          ${before !== undefined && html`<circle class="mark hollow before" cx=${x(before)} cy="18" r="4" />`}
          <circle class="mark" cx=${x(value)} cy="18" r="5" />
        </svg>
      </td>
    </tr>`;
  return html`
    <table class="intervals">
      <thead>
        <tr>
          <th scope="col">${title}</th>
          <th scope="col" class="number">Estimate<small>95% interval</small></th>
          <th scope="col" class="plot">
            <div><span>${subject.writeTick(scale.low)}</span><span>${subject.writeTick(scale.high)}</span></div>
          </th>
        </tr>
      </thead>
      <tbody>${shown.map(row)}</tbody>
    </table>
    ${shown.length < rows.length && html`<p><a href=${linkWith({ all: 1 })}>Show all ${count(rows.length)}</a></p>`}`;
}
