// Two files in, a job out. The form is made once, so it stays as it was filled in while other screens are shown.

import { get, post } from "./api.js";
import { button, card, field, fill, go, h, quiet, row, select } from "./dom.js";
import { Fields, given, propertiesOf } from "./fields.js";
import { titleOf } from "./figures.js";
import { Picker } from "./picker.js";
import { requestOf } from "./requests.js";

const MAIN_FIELDS = {
  name: "Name",
  tags: "Tags",
  series: "Series",
  period: "Period, such as 2026-03",
  method: "Method",
};
// These have controls of their own.
const OWN_FIELDS = [
  "source",
  "sources",
  "dataset",
  "model",
  "classifier",
  "target",
  "target_labeled",
  "learner",
  "by",
  "date_column",
];

let form;

async function theForm() {
  form ??= new StartForm(await propertiesOf("jobs"), await propertiesOf("datasets/{dataset_id}/reread"));
  const lists = ["datasets?view=brief", "models?view=brief", "classifiers"].map(
    async (route) => (await get(route)).items,
  );
  form.offer(...(await Promise.all(lists)));
  return form;
}

export async function showStart(view) {
  fill(view, (await theForm()).element);
}

export async function showStartFromJob(view, id) {
  await (await theForm()).restore(await get(`jobs/${id}`));
  location.replace("#/");
}

export async function showStartFromModel(view, id) {
  (await theForm()).useModel(await get(`models/${id}`));
  location.replace("#/");
}

class StartForm {
  constructor(jobProperties, properties) {
    const onchange = () => this.element && this.#update();
    const hint = "Rows with labels: CSV, Parquet, Excel, NPZ, or a zip of pictures.";
    this.source = new Picker({ id: "source", title: "1. Source", hint, isSource: true, properties, onchange });
    this.target = new Picker({
      id: "target",
      title: "2. Target",
      hint: "The rows to adapt to. They need no labels, and any that they have only score the result.",
      properties,
      onchange,
    });
    this.fields = new Fields(jobProperties, {
      titles: MAIN_FIELDS,
      without: OWN_FIELDS,
      summary: "More options",
      onchange,
    });
    const names = ["model", "classifier", "target_labeled", "by", "date_column"];
    this.choices = Object.fromEntries(names.map((name) => [name, select([], { name, onchange })]));
    this.learner = select(jobProperties.learner.properties.name.enum, { name: "learner" });
    this.isOneFile = h("input", { type: "checkbox", name: "dataset", onchange });
    [this.moreSources, this.missing, this.start] = [
      h("div"),
      quiet(),
      button("Start", () => this.#submit(), "primary"),
    ];
    const { model, classifier, target_labeled: labelled, by, date_column: date } = this.choices;
    this.fields.more.append(row(field("target_labeled", labelled)));
    this.element = h(
      "div",
      {},
      h("h1", {}, "How have your classes shifted?"),
      quiet("Reprior estimates the class proportions of rows that have no labels, and adapts a classifier to them."),
      row(field("Start from", model)),
      h("div", { className: "pair" }, this.source.element, this.target.element),
      card(
        h("h2", {}, "3. Adapt"),
        h("label", { className: "switch" }, this.isOneFile, "The source's rows without a label are the target"),
        this.fields.main,
        row(
          field("Learner", this.learner),
          field("Or your own classifier", classifier),
          field("Estimate by", by),
          field("Split into periods by", date),
        ),
        this.fields.more,
        h("details", {}, h("summary", {}, "More sources, from other sites or periods"), this.moreSources),
        row(this.start, this.missing),
      ),
    );
  }

  offer(datasets, models, classifiers) {
    const [labelled, ticked] = [datasets.filter((dataset) => dataset.class_counts), this.#tickedSources()];
    const titled = (items) => items.map((item) => [item.id, titleOf(item)]);
    this.source.offer(labelled);
    this.target.offer(datasets);
    refill(
      this.choices.model,
      "labelled rows",
      titled(models).map(([id, title]) => [id, `the model ${title}, with no training`]),
    );
    refill(this.choices.classifier, "none", titled(classifiers));
    refill(this.choices.target_labeled, "none", titled(labelled));
    const box = ({ id }) => h("input", { type: "checkbox", name: "sources", value: id, checked: ticked.includes(id) });
    fill(
      this.moreSources,
      labelled.map((dataset) => h("label", { className: "switch" }, box(dataset), titleOf(dataset))),
    );
    this.#update();
  }

  useModel(model) {
    this.#pick("model", model.id, titleOf(model));
    this.#update();
  }

  async restore(job) {
    const request = requestOf(job);
    await Promise.all([
      this.source.choose(job.source ?? job.dataset ?? job.sources?.[0]),
      this.target.choose(job.target),
    ]);
    this.fields.clear();
    this.fields.set(request);
    for (const name of Object.keys(this.choices)) this.#pick(name, request[name] ?? "");
    for (const box of this.moreSources.querySelectorAll("input")) box.checked = job.sources?.includes(box.value);
    [this.learner.value, this.isOneFile.checked] = [request.learner.name, Boolean(job.dataset)];
    this.fields.point(job.error?.message);
    this.#update();
  }

  /** What is chosen may be older than the choices that were listed. */
  #pick(name, value, title = value) {
    const control = this.choices[name];
    if (![...control.options].some((option) => option.value === value)) control.append(h("option", { value }, title));
    control.value = value;
  }

  #tickedSources() {
    return [...this.moreSources.querySelectorAll(":checked")].map((box) => box.value);
  }

  #update() {
    const { source, target, choices } = this;
    const [hasModel, isOneFile] = [Boolean(choices.model.value), this.isOneFile.checked && !choices.model.value];
    [source.element.hidden, target.element.hidden] = [hasModel, isOneFile];
    this.isOneFile.parentNode.hidden = hasModel;
    const rows = (isOneFile ? source : target).dataset;
    const names = rows?.columns?.map((column) => column.name) ?? rows?.metadata_columns ?? [];
    if (rows || !choices.by.length) {
      refill(choices.by, "the whole target only", names);
      refill(choices.date_column, "nothing", names);
    }
    const lack =
      (source.isBusy || target.isBusy ? "A file is being read." : "") ||
      (!hasModel && !source.dataset ? "Add a source." : "") ||
      (!hasModel && !source.dataset.class_counts ? "The source needs labels. Choose its label column." : "") ||
      (!rows && !this.fields.values.target_prior ? "Add a target." : "") ||
      (choices.date_column.value && !this.fields.values.series ? "Name the series for the periods." : "");
    fill(this.missing, lack);
    this.start.disabled = Boolean(lack);
  }

  #request() {
    const chosen = Object.fromEntries(Object.entries(this.choices).map(([name, { value }]) => [name, value || null]));
    const request = {
      ...this.fields.values,
      ...chosen,
      learner: this.learner.value,
      target: this.target.dataset?.id ?? null,
    };
    if (request.model) return given(request);
    const sources = [...new Set([this.source.dataset.id, ...this.#tickedSources()])];
    if (this.isOneFile.checked) return given({ ...request, target: null, dataset: sources[0] });
    return given({ ...request, ...(sources.length > 1 ? { sources } : { source: sources[0] }) });
  }

  async #submit() {
    const request = this.#request();
    const series = `series/${encodeURIComponent(request.series)}`;
    const isSplit = request.date_column && !request.period;
    const answer = await post(
      isSplit ? `${series}/periods` : "jobs",
      isSplit ? { every: "month", ...request } : request,
    ).catch((error) => {
      for (const fields of [this.fields, this.source.fields]) fields.point(error.message);
      throw error;
    });
    this.fields.point();
    for (const picker of [this.source, this.target]) picker.keep();
    if (answer.skipped?.length) {
      alert(`These periods exist, and were left as they are: ${answer.skipped.join(", ")}. See the option replace.`);
    }
    go(isSplit ? series : `jobs/${answer.id}`);
  }
}

/** What was chosen stays chosen, if it is still there. */
function refill(control, none, choices) {
  const { value } = control;
  fill(control, [...select([["", none], ...choices]).options]).value = value;
  if (control.selectedIndex < 0) control.value = "";
}
