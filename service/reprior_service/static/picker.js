// Drop a file or choose an earlier one, see how it was read, and correct that.

import { formOf, post, send } from "./api.js";
import { describeDataset } from "./dataset.js";
import { failure, field, fill, h, quiet, row, select } from "./dom.js";
import { titleOf, when } from "./figures.js";

const TYPES = ["number", "category", "text", "date", "id", "group", "domain", "ignored"];
// One column at most has each of these.
const ROLES = ["id", "group", "domain"];
const MORE_FIELDS = {
  kind: [
    "Holds",
    [
      ["", "rows"],
      ["scores", "a model's scores"],
    ],
  ],
  positive_class: ["Class of a lone score"],
  decimal: ["Decimal mark", [["", "as found"], ".", ","]],
  header_row: ["Header row"],
  sheet: ["Sheet"],
};

export class Picker {
  dataset = null;
  isBusy = false;
  #file = null;
  #fields = {};
  #types = new Map();
  // The upload that this picker made last. A new one replaces it on the service too.
  #draft = null;
  #error = null;

  constructor({ id, title, hint, isSource, earlier, onchange }) {
    Object.assign(this, { isSource, onchange });
    const input = h("input", { type: "file", onchange: () => this.#take(input.files[0]) });
    this.input = input;
    this.name = h("b");
    const zone = h("label", { className: "drop" }, input, this.name, h("span", { className: "quiet" }, hint));
    const choices = earlier.map((dataset) => [dataset.id, `${titleOf(dataset)}, ${when(dataset.created_at)}`]);
    this.chooser = select([["", "Or choose an earlier upload"], ...choices], {
      hidden: !earlier.length,
      ariaLabel: "An earlier upload",
      onchange: () => this.#choose(earlier.find((dataset) => dataset.id === this.chooser.value)),
    });
    this.details = h("div");
    this.element = h("fieldset", { id, className: "card" }, h("h2", {}, title), zone, this.chooser, this.details);
    this.#draw();
  }

  #choose(dataset = null) {
    [this.dataset, this.#file, this.#error] = [dataset, null, null];
    this.#draw();
    this.onchange();
  }

  #take(file) {
    if (!file) return;
    [this.dataset, this.#file, this.#fields, this.#types] = [null, file, {}, new Map()];
    this.chooser.value = this.input.value = "";
    this.#read({}, this.#types);
  }

  /** If the service refuses a change, the dataset stays as it was read before. */
  async #read(fields, types) {
    [this.isBusy, this.#error] = [true, null];
    this.#draw();
    this.onchange();
    try {
      const dataset = await post("datasets", formOf({ ...fields, ...typeFields(types), file: this.#file }));
      // The service keeps a dataset that a job still needs, which is as it should be.
      if (this.#draft) await send("DELETE", `datasets/${this.#draft.id}`).catch(() => {});
      this.dataset = this.#draft = dataset;
    } catch (error) {
      this.#error = error;
    }
    if (!this.#error || !this.dataset) [this.#fields, this.#types] = [fields, types];
    this.isBusy = false;
    this.#draw();
    this.onchange();
  }

  #draw() {
    const { dataset } = this;
    this.element.disabled = this.isBusy;
    fill(this.name, this.#file?.name ?? (dataset ? titleOf(dataset) : "Drop a file here, or click to choose"));
    if (this.isBusy) return fill(this.details, h("p", { role: "status" }, "Uploading and reading…"), h("progress"));
    fill(
      this.details,
      this.#error && failure(this.#error),
      this.#file && dataset?.columns && this.isSource && this.#labelField(),
      dataset && describeDataset(dataset, this.#file && this.isSource ? (column) => this.#typeCell(column) : undefined),
      dataset?.columns && !this.isSource && quiet("The job will read each of these columns as it reads the source's."),
      this.#file && this.#moreFields(),
    );
  }

  #labelField() {
    const { columns } = this.dataset;
    const control = select([["", "Choose the column that holds the classes"], ...columns.map(({ name }) => name)], {
      name: "label_column",
      value: columns.find((column) => column.type === "label")?.name ?? "",
      onchange: () => {
        const types = [...this.#types].filter(([name]) => name !== control.value);
        this.#read({ ...this.#fields, label_column: control.value }, new Map(types));
      },
    });
    return field("Label", control);
  }

  #typeCell({ name, type }) {
    if (!TYPES.includes(type)) return type;
    return select(TYPES, {
      value: this.#types.get(name) ?? type,
      ariaLabel: `Read ${name} as`,
      onchange: ({ target: { value } }) => {
        const others = [...this.#types].filter(([, other]) => other !== value || !ROLES.includes(value));
        this.#read(this.#fields, new Map([...others, [name, value]]));
      },
    });
  }

  #moreFields() {
    const controls = Object.entries(MORE_FIELDS).map(([name, [title, choices]]) => {
      const onchange = (event) => this.#read({ ...this.#fields, [name]: event.target.value }, this.#types);
      const properties = { name, value: this.#fields[name] ?? "", onchange };
      return field(title, choices ? select(choices, properties) : h("input", properties));
    });
    const open = !this.dataset || Object.keys(MORE_FIELDS).some((name) => this.#fields[name]);
    return h("details", { open }, h("summary", {}, "More about the file"), row(controls));
  }
}

function typeFields(types) {
  const named = (wanted) => [...types].filter(([, type]) => type === wanted).map(([name]) => name);
  const features = [...types].filter(([, type]) => ![...ROLES, "ignored"].includes(type));
  return {
    id_column: named("id")[0],
    group_column: named("group")[0],
    domain_column: named("domain")[0],
    ignore_columns: named("ignored").join(),
    column_types: JSON.stringify(Object.fromEntries(features)),
  };
}
