// Numbers, times and names, as people read them.

/** @param {number} value */
export const count = (value) => value.toLocaleString("en");

/** @param {number} value @param {string} noun Its plural ends in s. */
export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} value */
export const amount = (value) =>
  value.toLocaleString("en", Math.abs(value) < 1000 ? { maximumSignificantDigits: 4 } : { maximumFractionDigits: 0 });

/** @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share > 0.999 && share < 1) return ">99.9%";
  return `${(100 * share).toFixed(share > 0 && share < 0.01 ? 2 : 1)}%`;
}

/** A share as it was typed, or as an axis shows it.
 * @param {number} share */
export const exactPercent = (share) => `${Number((100 * share).toPrecision(6))}%`;

/** A difference of shares, without its sign.
 * @param {number} change */
export const points = (change) => Math.abs(100 * change).toFixed(Math.abs(change) < 0.001 ? 2 : 1);

/** @param {(value: number) => string} write @returns {(value: number) => string} */
export const signed = (write) => (value) => `${value < 0 ? "−" : "+"}${write(Math.abs(value))}`;

/** @param {Api.Interval} interval @param {(value: number) => string} [write] */
export const span = ([low, high], write = percent) => `${write(low)} to ${write(high)}`;

/** @param {number | null} share @param {Api.Interval | null} interval */
export function withInterval(share, interval) {
  if (share === null) return "";
  return interval ? `${percent(share)} (${span(interval)})` : percent(share);
}

/** @param {string} time */
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** @param {{name?: string | null, title?: string | null, id?: string}} item */
export const titleOf = (item) => item.name ?? item.title ?? item.id ?? "";

/** @param {string} text */
export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {string} name */
export const segmentTitle = (name) => name || "(empty)";

const VERDICTS = {
  no_shift: "No shift was found",
  label_shift: "Only the proportions changed",
  other_shift: "More than the proportions changed",
  inconclusive: "Inconclusive",
};

/** @param {string | null | undefined} verdict @returns {string} */
export const verdictTitle = (verdict) => (verdict ? (VERDICTS[verdict] ?? verdict) : "");
