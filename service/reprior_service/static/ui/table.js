// A table that scrolls by itself. On a phone, each row of a wide one becomes a small card.

import { html } from "htm/preact";

const MOST_COLUMNS_ON_A_PHONE = 3;

/**
 * @template Item
 * @typedef {object} Column
 * @property {string} title
 * @property {(item: Item) => View} cell
 * @property {"number" | "time" | "action"} [kind]
 */

/**
 * @template Item
 * @param {{title: string, items: Item[], columns: (Column<Item> | false | null)[], keyOf?: (item: Item) => unknown,
 *   isShort?: boolean}} props
 */
export function Table({ title, items, columns, keyOf, isShort }) {
  const shown = /** @type {Column<Item>[]} */ (columns.filter(Boolean));
  /** @param {Column<Item>} column */
  const header = ({ title, kind }) =>
    html`<th scope="col" class=${kind}><span class=${kind === "action" ? "unseen" : null}>${title}</span></th>`;
  const row = (item, place) => html`
    <tr key=${keyOf?.(item) ?? place}>
      ${shown.map(({ title, kind, cell }) => html`<td class=${kind} data-title=${title}>${cell(item)}</td>`)}
    </tr>`;
  return html`
    <div class="scrolling ${isShort ? "short" : ""}" role="group" aria-label=${title} tabindex="0">
      <table class=${shown.length > MOST_COLUMNS_ON_A_PHONE ? "wide" : null}>
        <thead><tr>${shown.map(header)}</tr></thead>
        <tbody>${items.map(row)}</tbody>
      </table>
    </div>`;
}
