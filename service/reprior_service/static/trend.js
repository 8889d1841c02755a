// A stream's past: a small chart for each class, each on its own scale, so that a rare one shows as well as a common one.

import { h, quiet, svg, text } from "./dom.js";
import { count, percent } from "./figures.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [420, 150, 44, 8, 10, 22];
const TOPS = [0.002, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8];
// The browser slows past this many.
const MOST_CHARTS = 300;

export function trends({ classes, points, times, change_points: changes }) {
  const last = points.at(-1);
  const shown = classes.toSorted((a, b) => last.target_prior[b] - last.target_prior[a]).slice(0, MOST_CHARTS);
  const axis = timeAxis(points, times);
  return [
    h(
      "div",
      { className: "trends" },
      shown.map((name) => trend(name, points, changes, axis)),
    ),
    changes.length > 0 && quiet("A dotted line is a detected change."),
    classes.length > shown.length &&
      quiet(`These are the ${shown.length} largest of ${count(classes.length)} classes.`),
  ];
}

/** Steps stand in for times where some are from before times were kept. */
function timeAxis(points, times) {
  const isTimed = times?.every(Boolean);
  const values = points.map((point, i) => (isTimed ? Date.parse(times[i]) : point.step));
  const [first, length] = [values[0], values.at(-1) - values[0] || 1];
  const style = length > 2 * 86_400_000 ? { dateStyle: "medium" } : { dateStyle: "short", timeStyle: "medium" };
  const write = (value) => (isTimed ? new Date(value).toLocaleString([], style) : `step ${count(value)}`);
  return {
    xs: values.map((value) => LEFT + ((value - first) / length) * (WIDTH - LEFT - RIGHT)),
    ends: [first, values.at(-1)].map(write),
  };
}

function trend(name, points, changes, { xs, ends }) {
  const shares = points.map((point) => point.target_prior[name]);
  const top = TOPS.find((end) => end >= Math.max(...shares)) ?? 1;
  const y = (share) => TOP + (1 - share / top) * (HEIGHT - TOP - BOTTOM);
  const picture = svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Its share over time" },
    [0, top / 2, top].map((share) => [
      svg("path", { class: "grid", d: `M${LEFT} ${y(share)}H${WIDTH - RIGHT}` }),
      svg("text", { class: "end", x: LEFT - 6, y: y(share) + 4 }, `${Number((100 * share).toFixed(1))}%`),
    ]),
    svg("text", { x: LEFT, y: HEIGHT - 4 }, ends[0]),
    svg("text", { class: "end", x: WIDTH - RIGHT, y: HEIGHT - 4 }, ends[1]),
    changes.map(({ step }) =>
      svg("path", { class: "change", d: `M${xs[points.findIndex((point) => point.step >= step)]} ${TOP}V${y(0)}` }),
    ),
    svg("polyline", { class: "line", points: shares.map((share, i) => [xs[i], y(share)]).join(" ") }),
  );
  return h("figure", {}, h("figcaption", {}, text(name), `: ${percent(shares.at(-1))}`), picture);
}
