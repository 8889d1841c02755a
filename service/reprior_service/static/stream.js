// A stream: its proportions over time, its alerts, and its snapshots.

import { get, post, watch } from "./api.js";
import { button, card, failure, fill, go, h, link, quiet, row, table, warnings } from "./dom.js";
import { count, when } from "./figures.js";
import { heading } from "./naming.js";
import { rulesCard } from "./rules.js";
import { trends } from "./trend.js";

export async function showStream(view, id, signal) {
  const route = `streams/${id}`;
  const [top, state, problem, body, past, rules] = [
    h("div"),
    h("span"),
    h("div"),
    h("div"),
    h("div"),
    rulesCard(route),
  ];
  const load = () => Promise.all([get(route), get(`${route}/history`), get(`${route}/snapshots`)]);
  for await (const answer of watch(load, 2, signal)) {
    if (!view.hasChildNodes()) fill(view, top, problem, body, rules.element, past);
    fill(problem, answer instanceof Error && [failure(answer), quiet("This page keeps trying.")]);
    if (answer instanceof Error) continue;
    const [stream, history, snapshots] = answer;
    if (!top.hasChildNodes()) fill(top, heading("streams", stream, state));
    fill(state, stream.paused && h("span", { className: "state" }, "paused"));
    fill(body, overview(route, stream, history));
    fill(past, snapshotsCard(route, snapshots.items));
    rules.update(stream);
  }
}

function overview(route, stream, history) {
  const facts = ` · method ${stream.method} · step ${count(stream.step)} · ${count(stream.rows)} rows · `;
  const nothing = quiet("Nothing is learned yet. Send rows to ", h("code", {}, `POST /v1/${route}/predict`), ".");
  return [
    quiet(h("code", {}, stream.id), facts, link(`models/${stream.model_id}`, "model")),
    row(
      button(stream.paused ? "Resume learning" : "Pause learning", () =>
        post(`${route}/${stream.paused ? "resume" : "pause"}`),
      ),
      button("Freeze as a model", async () =>
        go(`models/${(await post(`${route}/freeze`, { name: stream.name })).id}`),
      ),
    ),
    warnings(stream.warnings),
    card(h("h2", {}, "Estimated proportions"), stream.step ? trends(history) : nothing),
  ];
}

function snapshotsCard(route, snapshots) {
  const rollBack = ({ id, step }) =>
    confirm(`Forget all that came after step ${count(step)}?`) && post(`${route}/rollback`, { snapshot: id });
  const cells = (snapshot) => [
    count(snapshot.step),
    when(snapshot.created_at),
    snapshot.automatic ? "automatic" : "yours",
    button("Roll back", () => rollBack(snapshot), "small"),
  ];
  return card(
    h("h2", {}, "Snapshots"),
    table(["Step", "Taken", "Kind", ""], snapshots.map(cells)),
    row(button("Take a snapshot", () => post(`${route}/snapshots`))),
  );
}
