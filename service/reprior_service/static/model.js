// A model: what it assumes, and a form to try it.

import { download, formOf, get, post } from "./api.js";
import { button, card, field, fill, h, link, quiet, row, select, table, warnings } from "./dom.js";
import { bars, count, percent, when } from "./figures.js";

const MOST_FIELDS = 60;
const MOST_ROWS = 50;

export async function showModel(view, id) {
  const model = await get(`models/${id}`);
  const { learners, has_reference: canStream, by } = model.manifest;
  const startStream = async () => (location.hash = `#/streams/${(await post("streams", { model: model.id })).id}`);
  fill(
    view,
    h("h1", {}, model.name ?? "Model"),
    quiet(
      h("code", {}, model.id),
      ` · ${when(model.created_at)} · ${learners.join(", ")}`,
      model.job_id && [" · ", link(`jobs/${model.job_id}`, "job")],
    ),
    row(
      button("Download the model", () => download(`models/${model.id}/artifact`, "model.zip")),
      canStream && button("Start a stream", startStream),
    ),
    h(
      "div",
      { className: "pair" },
      trial(model),
      card(
        h("h2", {}, "The proportions that it assumes"),
        bars(Object.entries(model.prior)),
        by && quiet(`Each known value of ${by} has proportions of its own.`),
      ),
    ),
  );
}

function trial(model) {
  const answer = h("div", { id: "answer", role: "status" });
  const predict = async (body) => {
    fill(answer);
    fill(answer, describeAnswer(await post(`models/${model.id}/predict`, body)));
  };
  const typed = instanceFields(model.manifest);
  const file = h("input", { type: "file" });
  const sendFile = () => (file.files.length ? predict(formOf({ file: file.files[0] })) : file.click());
  return card(
    h("h2", {}, "Try a prediction"),
    typed && [row(typed.fields), row(button("Predict", () => predict({ instances: [typed.read()] }), "primary"))],
    row(
      field(typed ? "Or a file of rows" : "A picture, or a file like the target", file),
      button("Predict the file", sendFile),
    ),
    answer,
  );
}

/** Null where typing one row is no help. */
function instanceFields({ input, by }) {
  if (input.kind === "images") return null;
  if (input.kind === "array") {
    const numbers = h("textarea", { name: "numbers", rows: 3 });
    const read = () =>
      numbers.value
        .split(/[\s,[\]]+/)
        .filter(Boolean)
        .map((text) => (isFinite(text) ? Number(text) : text));
    return { fields: field("The row's numbers, with commas or spaces", numbers), read };
  }
  const columns = new Map((input.features ?? []).map((feature) => [feature.name, feature]));
  for (const name of [...(input.texts ?? []), ...(input.columns ?? []), ...(by ? [by] : [])]) {
    if (!columns.has(name)) columns.set(name, { name });
  }
  if (columns.size > MOST_FIELDS) return null;
  const controls = [...columns.values()].map((column) => [column.name, controlFor(column)]);
  const valueOf = (control) =>
    control.value === "" ? null : control.type === "number" ? Number(control.value) : control.value;
  return {
    fields: controls.map(([name, control]) => field(name, control)),
    read: () => Object.fromEntries(controls.map(([name, control]) => [name, valueOf(control)])),
  };
}

/** A number starts at the source's mean. */
function controlFor({ type, categories, center }) {
  if (type === "category") return select(categories.map((name) => (name === null ? ["", "(missing)"] : name)));
  if (type === "number") return h("input", { type, step: "any", value: Number(center.toPrecision(4)) });
  return h("input", { type: type === "date" ? "date" : "text" });
}

function describeAnswer({ classes, labels, probabilities, ids, warnings: notices }) {
  if (labels.length === 1) {
    const shares = classes.map((name, k) => [name, probabilities[0][k]]);
    return [h("h3", {}, "Label: ", h("bdi", {}, labels[0])), bars(shares), warnings(notices)];
  }
  const rows = labels
    .slice(0, MOST_ROWS)
    .map((label, i) => [ids[i], h("bdi", {}, label), percent(probabilities[i][classes.indexOf(label)])]);
  return [
    warnings(notices),
    labels.length > MOST_ROWS && quiet(`The first ${MOST_ROWS} of ${count(labels.length)} rows.`),
    h("div", { className: "columns" }, table(["Row", "Label", "Probability"], rows)),
  ];
}
