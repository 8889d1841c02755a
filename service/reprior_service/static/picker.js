// Drop a file or choose an earlier one, see how it was read, and correct that.

import { formOf, get, post, send } from "./api.js";
import { describeDataset } from "./dataset.js";
import { failure, field, fill, h, quiet, row, select } from "./dom.js";
import { Fields, given } from "./fields.js";
import { titleOf, when } from "./figures.js";

// One column at most has each of these.
const ROLES = ["id", "group", "domain", "weight", "prediction"];
// Any number of columns may have these, and each has a field that lists them.
const LISTED = { judge: "judge_columns", rater: "rater_columns", ignored: "ignore_columns" };
const LABEL_KINDS = [
  ["class", "classes"],
  ["ordinal", "grades in an order"],
  ["number", "a number"],
  ["tags", "any number of tags"],
];

export class Picker {
  /** Null until the file has been read with the fields as they stand. */
  dataset = null;
  isBusy = false;
  #file = null;
  // The last reading that the service took, whose columns stay in view while a mistake is corrected.
  #shown = null;
  // The upload that this picker made last. A new one replaces it on the service too.
  #draft = null;
  #error = null;

  constructor({ id, title, hint, isSource, properties, onchange }) {
    Object.assign(this, { isSource, onchange });
    const reread = () => this.#read();
    this.types = [...properties.column_types.additionalProperties.enum, ...ROLES, ...Object.keys(LISTED)];
    this.fields = new Fields(properties, { summary: "More about the file", onchange: reread });
    this.input = h("input", { type: "file", onchange: () => this.#take(this.input.files[0]) });
    this.metadata = h("input", { type: "file", name: "metadata", onchange: reread });
    this.fields.more.append(row(field("metadata: a table about the pictures", this.metadata)));
    this.scores = h("input", { type: "checkbox", name: "scores", onchange: () => this.#switchScores() });
    this.chooser = select([], { ariaLabel: "An earlier upload", onchange: () => this.choose(this.chooser.value) });
    [this.name, this.details] = [h("b"), h("div")];
    this.element = h(
      "fieldset",
      { id, className: "card" },
      h("h2", {}, title),
      h("label", { className: "drop" }, this.input, this.name, h("span", { className: "quiet" }, hint)),
      this.chooser,
      isSource &&
        h("label", { className: "switch" }, this.scores, "It holds a model's scores or answers, not its inputs"),
      this.details,
      this.fields.more,
    );
    this.#draw();
  }

  offer(earlier) {
    const choices = earlier.map((dataset) => [dataset.id, `${titleOf(dataset)}, ${when(dataset.created_at)}`]);
    const { value } = this.chooser;
    fill(this.chooser, [...select([["", "Or choose an earlier upload"], ...choices]).options]);
    Object.assign(this.chooser, { value, hidden: !earlier.length });
  }

  async choose(id) {
    this.#file = this.#shown = this.#draft = null;
    await this.#load(async () => (id ? get(`datasets/${id}`) : null));
    this.fields.clear();
    if (this.dataset) this.fields.set({ ...this.dataset.options, tags: this.dataset.tags });
    this.#draw();
  }

  /** A job has used the dataset, so a later change must leave it on the service. */
  keep() {
    this.#draft = null;
  }

  #take(file) {
    if (!file) return;
    // Another file has other columns, but it is most likely of the same kind.
    const { kind, score_type } = this.fields.values;
    if (this.#file || this.#shown) this.fields.clear();
    this.fields.set({ kind, score_type });
    [this.#file, this.#shown, this.chooser.value, this.input.value] = [file, null, "", ""];
    this.#read();
  }

  #switchScores() {
    this.#change({ kind: this.scores.checked ? "scores" : null });
  }

  #change(values) {
    this.fields.set(values);
    this.#read();
  }

  #read() {
    if (!this.#file && !this.#shown) return this.#draw();
    return this.#load(async () => {
      const { values } = this.fields;
      const dataset = await (this.#file
        ? post("datasets", formOf({ ...values, file: this.#file, metadata: this.metadata.files[0] }))
        : post(`datasets/${this.#shown.id}/reread`, { ...given(values), ...this.#emptied(values) }));
      if (this.#draft) await send("DELETE", `datasets/${this.#draft.id}`).catch(() => {});
      return (this.#draft = dataset);
    });
  }

  /** The stored dataset's fields that have been emptied here, each with the value that stands for none. */
  #emptied(values) {
    const none = (value) => (Array.isArray(value) ? [] : typeof value === "object" && value ? {} : null);
    const stored = Object.entries(this.#shown.options).filter(([name]) => !["label_type", "label_kind"].includes(name));
    return Object.fromEntries(
      stored.filter(([name]) => values[name] === null).map(([name, value]) => [name, none(value)]),
    );
  }

  async #load(request) {
    [this.isBusy, this.dataset, this.#error] = [true, null, null];
    this.#draw();
    try {
      this.dataset = this.#shown = await request();
    } catch (error) {
      this.#error = error;
    }
    this.isBusy = false;
    this.#draw();
  }

  #draw() {
    const shown = this.#shown;
    this.element.disabled = this.isBusy;
    this.scores.checked = this.fields.values.kind === "scores" || (shown?.kind === "scores" && Boolean(this.dataset));
    this.fields.point(this.#error?.message);
    fill(this.name, this.#file?.name ?? (shown ? titleOf(shown) : "Drop a file here, or click to choose"));
    if (this.isBusy) fill(this.details, h("p", { role: "status" }, "Uploading and reading…"), h("progress"));
    else {
      fill(
        this.details,
        this.#error && failure(this.#error),
        shown?.columns && this.isSource && this.#labelField(),
        shown && describeDataset(shown, this.isSource ? (column) => this.#typeCell(column) : undefined),
        shown?.columns && !this.isSource && quiet("The job will read each of these columns as it reads the source's."),
      );
    }
    this.onchange();
  }

  #labelField() {
    const { columns } = this.#shown;
    const control = select([["", "Choose the column that holds the classes"], ...columns.map(({ name }) => name)], {
      name: "label_column",
      value: this.fields.values.label_column ?? columns.find((column) => column.type === "label")?.name ?? "",
      onchange: () =>
        this.#change({ ...this.#withType(control.value, null), label_column: control.value, rater_columns: [] }),
    });
    const kind = select(LABEL_KINDS, {
      id: "label-kind",
      value: this.fields.values.label_kind ?? this.#shown.label_kind,
      onchange: () => this.#change({ label_kind: kind.value, class_order: null }),
    });
    return row(field("Label", control), field("It holds", kind));
  }

  #typeCell({ name, type }) {
    if (!this.types.includes(type)) return type;
    const onchange = ({ target }) => this.#change(this.#withType(name, target.value));
    return select(this.types, { value: type, ariaLabel: `Read ${name} as`, onchange });
  }

  /** The fields that make this column of this type, and of no other. */
  #withType(name, type) {
    const { values } = this.fields;
    const lists = Object.entries(LISTED).map(([role, key]) => {
      const others = [values[key] ?? []].flat().filter((other) => other !== name);
      return [key, role === type ? [...others, name] : others];
    });
    const { [name]: _, ...types } = values.column_types ?? {};
    const roles = ROLES.map((role) => [`${role}_column`, role === type, values[`${role}_column`]]);
    return {
      ...Object.fromEntries(roles.map(([key, isIts, old]) => [key, isIts ? name : old === name ? null : old])),
      ...Object.fromEntries(lists),
      ...(type === "rater" && { label_column: null }),
      column_types: [null, ...ROLES, ...Object.keys(LISTED)].includes(type) ? types : { ...types, [name]: type },
    };
  }
}
