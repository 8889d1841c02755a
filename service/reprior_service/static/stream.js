// A stream's proportions over time.

import { get, post, watch } from "./api.js";
import { button, card, failure, fill, h, link, quiet, row, svg, warnings } from "./dom.js";
import { count, percent } from "./figures.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [900, 320, 44, 20, 10, 40];
// As many as page.css has colours and dashes for.
const MOST_LINES = 6;

export async function showStream(view, id, signal) {
  for await (const stream of watch(`streams/${id}`, 2, signal)) {
    if (stream instanceof Error) {
      view.prepend(failure(stream));
      continue;
    }
    const history = await get(`streams/${id}/history`);
    const facts = ` · method ${stream.method} · step ${count(stream.step)} · ${count(stream.rows)} rows · `;
    fill(
      view,
      h("h1", {}, stream.name ?? "Stream", " ", stream.paused && h("span", { className: "state" }, "paused")),
      quiet(h("code", {}, id), facts, link(`models/${stream.model_id}`, "model")),
      row(
        button(stream.paused ? "Resume learning" : "Pause learning", () =>
          post(`streams/${id}/${stream.paused ? "resume" : "pause"}`),
        ),
      ),
      warnings(stream.warnings),
      card(
        h("h2", {}, "Estimated proportions"),
        stream.step
          ? plot(history)
          : quiet("Nothing is learned yet. Send rows to ", h("code", {}, `POST /v1/streams/${id}/predict`), "."),
      ),
    );
  }
}

function plot({ classes, points, change_points: changes }) {
  const peaks = new Map(classes.map((name) => [name, Math.max(...points.map((point) => point.target_prior[name]))]));
  const largest = new Set(classes.toSorted((a, b) => peaks.get(b) - peaks.get(a)).slice(0, MOST_LINES));
  const shown = classes.filter((name) => largest.has(name));
  const last = points.at(-1);
  const top = [0.04, 0.2, 0.4, 0.6, 0.8].find((end) => end >= Math.max(...peaks.values())) ?? 1;
  const x = (step) => LEFT + (step / Math.max(last.step, 1)) * (WIDTH - LEFT - RIGHT);
  const y = (share) => TOP + (1 - share / top) * (HEIGHT - TOP - BOTTOM);
  const quarters = [0, 0.25, 0.5, 0.75, 1];
  const picture = svg(
    "svg",
    { class: "plot", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Each class's share, step by step" },
    quarters.map((part) => [
      svg("path", { class: "grid", d: `M${LEFT} ${y(part * top)}H${WIDTH - RIGHT}` }),
      svg("text", { x: LEFT / 2, y: y(part * top) + 4 }, `${Math.round(100 * part * top)}%`),
    ]),
    [...new Set(quarters.map((part) => Math.round(part * last.step)))].map((step) =>
      svg("text", { x: x(step), y: y(0) + 18 }, count(step)),
    ),
    svg("text", { x: x(last.step / 2), y: HEIGHT - 2 }, "step"),
    changes.map(({ step }) => svg("path", { class: "change", d: `M${x(step)} ${TOP}V${y(0)}` })),
    shown.map((name, k) =>
      svg("polyline", {
        class: `line line-${k}`,
        points: points.map((point) => [x(point.step), y(point.target_prior[name])]).join(" "),
      }),
    ),
  );
  const key = (className, d, ...text) =>
    h("span", {}, svg("svg", { width: 32, height: 12 }, svg("path", { class: className, d })), " ", text);
  return [
    picture,
    row(
      shown.map((name, k) =>
        key(`line line-${k}`, "M0 6H32", h("bdi", {}, name), `: ${percent(last.target_prior[name])}`),
      ),
      changes.length > 0 && key("change", "M26 0V12", "a detected change"),
    ),
    classes.length > shown.length &&
      quiet(`These are the ${shown.length} largest of ${count(classes.length)} classes.`),
  ];
}
