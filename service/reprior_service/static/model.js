// A model: what it assumes, and what can be done with it.

import { download, get, post, put } from "./api.js";
import { button, card, field, fill, go, h, link, quiet, row, text } from "./dom.js";
import { bars, percent, when } from "./figures.js";
import { heading } from "./naming.js";
import { trial } from "./trial.js";

export async function showModel(view, id) {
  const model = await get(`models/${id}`);
  const { learners, classifier, has_reference: hasReference, by, label_scale: scale } = model.manifest;
  const startStream = async () => go(`streams/${(await post("streams", { model: model.id, name: model.name })).id}`);
  fill(
    view,
    heading("models", model),
    quiet(
      h("code", {}, model.id),
      ` · ${when(model.created_at)} · `,
      text(classifier ?? learners.join(", ")),
      model.job_id && [" · ", link(`jobs/${model.job_id}`, "job")],
    ),
    row(
      hasReference && h("a", { href: `#/apply/${model.id}`, className: "button" }, "Apply to a new file"),
      button("Download the model", () => download(`models/${model.id}/artifact`, "model.zip")),
      hasReference && scale?.kind !== "number" && button("Start a stream", startStream),
    ),
    h(
      "div",
      { className: "pair" },
      trial(model),
      h(
        "div",
        {},
        card(
          h("h2", {}, "The proportions that it assumes"),
          bars(Object.entries(model.prior), percent, scale && model.classes),
          by && quiet(`Each known value of ${by} has proportions of its own.`),
        ),
        await stableNames(model),
      ),
    ),
  );
}

async function stableNames(model) {
  const [listed, name] = [quiet(), h("input", { name: "stable_name" })];
  async function draw() {
    const own = (await get("names?limit=1000")).items.filter((each) => each.model_id === model.id);
    fill(
      listed,
      own.length
        ? `It is served as ${own.map((each) => each.name).join(", ")}.`
        : "Clients can call a name, which you move from model to model.",
    );
  }
  await draw();
  const point = () => put(`names/${encodeURIComponent(name.value)}`, { model: model.id }).then(draw);
  return card(h("h2", {}, "Stable names"), listed, row(field("Name", name), button("Serve it under this name", point)));
}
