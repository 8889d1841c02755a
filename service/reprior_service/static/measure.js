// One file in, an audit out: measure a rate with a few labels, and with no model.

import { get, post } from "./api.js";
import { button, card, field, fill, go, h, quiet, row, select } from "./dom.js";
import { given, propertiesOf } from "./fields.js";
import { Picker } from "./picker.js";

export async function showMeasure(view) {
  const by = select([], { name: "by" });
  const rows = h("input", { type: "number", name: "rows", min: 1, value: 100 });
  const classes = h("input", { name: "classes", placeholder: "spam, ham" });
  const areRandom = h("input", { type: "checkbox", name: "random_labels", onchange: update });
  const randomSwitch = h(
    "label",
    { className: "switch" },
    areRandom,
    "Use its labels. Those rows were picked at random",
  );
  const start = button("Start", submit, "primary");
  let picker = null;

  function update() {
    const dataset = picker?.dataset;
    const names = dataset?.columns?.map((column) => column.name) ?? dataset?.metadata_columns ?? [];
    const chosen = by.value;
    if (dataset || !by.length) {
      fill(by, [...select([["", "the whole file only"], ...names]).options]);
      by.value = names.includes(chosen) ? chosen : "";
    }
    randomSwitch.hidden = !dataset?.class_counts;
    rows.disabled = usesOwnLabels();
    start.disabled = !dataset;
  }

  function usesOwnLabels() {
    return areRandom.checked && !randomSwitch.hidden;
  }

  async function submit() {
    const size = usesOwnLabels() ? { random_labels: true } : { rows: Number(rows.value) };
    const options = given({ by: by.value || null, classes: classes.value.trim() || null });
    const audit = await post("audits", { dataset: picker.dataset.id, ...size, ...options });
    picker.keep();
    go(`audits/${audit.id}`);
  }

  picker = new Picker({
    id: "data",
    title: "1. The rows",
    hint: "A table or a zip of pictures. Then mark any columns that hold a judge, a rater, a prediction or a weight.",
    isSource: true,
    properties: await propertiesOf("datasets/{dataset_id}/reread"),
    onchange: update,
  });
  picker.offer((await get("datasets?view=brief")).items);
  update();
  fill(
    view,
    h("h1", {}, "What is the rate?"),
    quiet("Label about a hundred rows. Any models or rules that have judged all of them make those labels go further."),
    picker.element,
    card(
      h("h2", {}, "2. Measure"),
      randomSwitch,
      row(field("Rows to label", rows), field("Classes to choose from", classes), field("Estimate by", by)),
      row(start),
    ),
  );
}
