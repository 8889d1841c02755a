// An axis with round ends and round ticks.

/** @typedef {{low: number, high: number, ticks: number[], at: (value: number) => number}} Scale */

/** `at` gives a value's place, from 0 to 1.
 * @param {number[]} values @param {number} [steps] About how many. @returns {Scale} */
export function scaleOf(values, steps = 4) {
  const least = values.reduce((a, b) => Math.min(a, b));
  const most = values.reduce((a, b) => Math.max(a, b));
  const rough = (most - least || Math.abs(most) || 1) / steps;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 2.5, 5].find((factor) => factor * power >= rough) ?? 10);
  const first = Math.floor(least / step);
  const last = Math.max(Math.ceil(most / step - 1e-9), first + 1);
  const ticks = Array.from({ length: last - first + 1 }, (_, place) => (first + place) * step);
  const low = first * step;
  const high = last * step;
  return { low, high, ticks, at: (value) => (value - low) / (high - low) };
}
