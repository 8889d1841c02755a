// Try a model on one typed row, or on a file.

import { formOf, post, save, send } from "./api.js";
import { button, card, field, fill, h, quiet, row, select, table, warnings } from "./dom.js";
import { amount, bars, count, percent } from "./figures.js";

const MOST_FIELDS = 60;
const MOST_ROWS = 50;

export function trial(model) {
  const answer = h("div", { id: "answer", role: "status" });
  const route = `models/${model.id}/predict`;
  const { label_scale: scale, has_reference: hasReference } = model.manifest;
  const coverage = h("input", { type: "number", name: "coverage", step: "any", value: model.manifest.coverage ?? "" });
  const withCoverage = (fields) => ({ ...fields, coverage: coverage.value ? coverage.valueAsNumber : null });
  const predict = async (body, ...more) => {
    fill(answer);
    fill(answer, more, describeAnswer(await post(route, body), scale));
  };
  const typed = instanceFields(model.manifest);
  const file = h("input", { type: "file" });
  function sendFile() {
    if (!file.files.length) return file.click();
    const form = formOf(withCoverage({ file: file.files[0] }));
    const saveAll = async () => save(await send("POST", route, form, { Accept: "text/csv" }), "predictions.csv");
    return predict(form, row(button("Download all its predictions", saveAll)));
  }
  return card(
    h("h2", {}, "Try a prediction"),
    typed && [
      row(typed.fields),
      row(button("Predict", () => predict(withCoverage({ instances: [typed.read()] })), "primary")),
    ],
    row(
      field(typed ? "Or a file of rows" : "A picture, or a file like the target", file),
      button("Predict the file", sendFile),
    ),
    hasReference && scale?.kind !== "number" && row(field("Coverage of prediction sets, such as 0.9", coverage)),
    answer,
  );
}

/** Null where typing one row is no help. */
function instanceFields({ input, by }) {
  if (["images", "sparse"].includes(input.kind)) return null;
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
  for (const name of [...(input.texts ?? []), ...(input.passed ?? []), ...(input.columns ?? []), ...(by ? [by] : [])]) {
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

function describeAnswer({ classes, labels, probabilities, ids, sets, values, warnings: notices }, scale) {
  const setOf = (i) => h("bdi", {}, sets[i].join(", ") || "(empty)");
  if (labels.length === 1) {
    const shares = classes.map((name, k) => [name, probabilities[0][k]]);
    return [
      values ? h("h3", {}, `Value: ${amount(values[0])}`) : h("h3", {}, "Label: ", h("bdi", {}, labels[0])),
      sets && h("p", {}, "Set: ", setOf(0)),
      bars(shares, percent, scale && classes),
      warnings(notices),
    ];
  }
  const rows = labels
    .slice(0, MOST_ROWS)
    .map((label, i) => [
      ids[i],
      values && amount(values[i]),
      h("bdi", {}, label),
      percent(probabilities[i][classes.indexOf(label)]),
      sets && setOf(i),
    ]);
  return [
    warnings(notices),
    labels.length > MOST_ROWS && quiet(`The first ${MOST_ROWS} of ${count(labels.length)} rows.`),
    h("div", { className: "columns" }, table(["Row", values && "Value", "Label", "Probability", sets && "Set"], rows)),
  ];
}
