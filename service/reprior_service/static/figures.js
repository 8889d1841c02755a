// Numbers, times and class proportions for people.

import { h, quiet } from "./dom.js";

const MOST_CLASSES = 12;

export const count = (value) => value.toLocaleString("en");
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const titleOf = (item) => item.name ?? item.title ?? item.id;
export const span = ([low, high], write = percent) => `${write(low)} to ${write(high)}`;
export const amount = (value) => value.toLocaleString("en", { maximumSignificantDigits: 6 });
export const points = (change) => `${change < 0 ? "−" : "+"}${Math.abs(100 * change).toFixed(1)}`;

export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  return share > 0.999 && share < 1 ? ">99.9%" : `${(100 * share).toFixed(1)}%`;
}

/** A bar for each of the largest [class, amount] pairs. Grades and bins keep their order. */
export function bars(amounts, write = percent, order = null) {
  const total = amounts.reduce((sum, [, amount]) => sum + amount, 0);
  const shown = order
    ? amounts.toSorted((a, b) => order.indexOf(a[0]) - order.indexOf(b[0]))
    : amounts.toSorted((a, b) => b[1] - a[1]).slice(0, MOST_CLASSES);
  const cells = shown.map(([name, amount]) => [
    h("bdi", {}, name),
    h("progress", { value: amount / total, ariaHidden: "true" }),
    h("span", {}, write(amount)),
  ]);
  const rest = amounts.length - shown.length;
  return [h("div", { className: "bars" }, cells), rest > 0 && quiet(`And ${count(rest)} smaller classes.`)];
}
