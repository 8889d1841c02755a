// Two files in, a job out.

import { get, post } from "./api.js";
import { button, card, field, fill, h, quiet, row, select } from "./dom.js";
import { titleOf } from "./figures.js";
import { Picker } from "./picker.js";

const METHODS = [
  ["auto", "auto"],
  ["als", "als, as published"],
  ["reweight", "reweight: train again"],
  ["posthoc", "posthoc: adjust the scores"],
];
const ASSUMPTIONS = [
  ["", "the method's default"],
  ["auto", "as far as the evidence goes"],
  ["label_shift", "in full: only proportions changed"],
  ["covariate_shift", "not at all: only inputs changed"],
];
const EFFORTS = [
  [0.2, "quick"],
  [1, "normal"],
  [3, "thorough"],
];

export async function showStart(view) {
  const earlier = (await get("datasets")).items;
  const labelled = earlier.filter((dataset) => dataset.class_counts);
  const source = new Picker({
    id: "source",
    title: "1. Source",
    hint: "Rows with labels: CSV, Parquet, Excel, NPZ, or a zip of pictures.",
    isSource: true,
    earlier: labelled,
    onchange: update,
  });
  const target = new Picker({
    id: "target",
    title: "2. Target",
    hint: "The rows to adapt to. They need no labels, and any that they have only score the result.",
    earlier,
    onchange: update,
  });
  const method = select(METHODS, { name: "method" });
  const learner = select(["auto", "linear", "mlp", "trees", "cnn", "pretrained"], { name: "learner" });
  const effort = select(EFFORTS, { name: "effort", value: 1 });
  const assume = select(ASSUMPTIONS, { name: "assume" });
  const moreSources = labelled.map((dataset) => h("input", { type: "checkbox", name: "sources", value: dataset.id }));
  const by = select([], { name: "by" });
  const missing = quiet();
  const start = button("Start", submit, "primary");

  function update() {
    const names = target.dataset?.columns?.map((column) => column.name) ?? [];
    const value = names.includes(by.value) ? by.value : "";
    fill(by, [...select([["", "the whole target only"], ...names]).options]).value = value;
    const lack =
      (source.isBusy || target.isBusy ? "A file is being read." : "") ||
      (!source.dataset ? "Add a source." : "") ||
      (!source.dataset.class_counts ? "The source needs labels. Choose its label column." : "") ||
      (!target.dataset ? "Add a target." : "");
    fill(missing, lack);
    start.disabled = Boolean(lack);
  }

  async function submit() {
    const options = {
      method: method.value,
      learner: learner.value,
      effort: Number(effort.value),
      assume: assume.value || null,
      by: by.value || null,
    };
    const ticked = moreSources.filter((box) => box.checked).map((box) => box.value);
    const sources = [...new Set([source.dataset.id, ...ticked])];
    const from = sources.length > 1 ? { sources } : { source: sources[0] };
    const job = await post("jobs", { ...from, target: target.dataset.id, ...options });
    location.hash = `#/jobs/${job.id}`;
  }

  update();
  fill(
    view,
    h("h1", {}, "How have your classes shifted?"),
    quiet("Reprior estimates the class proportions of rows that have no labels, and adapts a classifier to them."),
    h("div", { className: "pair" }, source.element, target.element),
    card(
      h("h2", {}, "3. Adapt"),
      row(field("Method", method), field("Learner", learner), field("Effort", effort), field("Estimate by", by)),
      row(field("Correct for label shift", assume)),
      labelled.length > 0 &&
        h(
          "details",
          {},
          h("summary", {}, "More sources, from other sites or periods"),
          labelled.map((dataset, i) => h("p", {}, h("label", {}, moreSources[i], " ", titleOf(dataset)))),
        ),
      row(start, missing),
    ),
  );
}
