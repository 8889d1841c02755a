// A bar for each class.

import { html } from "htm/preact";
import { count, percent } from "../ui/format.js";
import { own } from "../ui/parts.js";

const MOST_CLASSES = 12;

/** The largest come first. Grades and bins have an `order`, and are all shown.
 * @param {{amounts: Record<string, number>, write?: (amount: number) => string, order?: string[] | null}} props */
export function Bars({ amounts, write = percent, order }) {
  const all = Object.entries(amounts);
  const total = all.reduce((sum, [, amount]) => sum + amount, 0);
  const shown = order
    ? all.toSorted(([a], [b]) => order.indexOf(a) - order.indexOf(b))
    : all.toSorted(([, a], [, b]) => b - a).slice(0, MOST_CLASSES);
  const bar = ([name, amount]) => html`
    ${own(name)}
    <div class="bar"><div style=${{ width: `${(100 * amount) / total}%` }} /></div>
    <span>${write(amount)}</span>`;
  return html`
    <div class="bars">${shown.map(bar)}</div>
    ${
      all.length > shown.length && html`<p class="quiet">And ${count(all.length - shown.length)} smaller classes.</p>`
    }`;
}
