// How a dataset was read.

import { get } from "./api.js";
import { card, fill, h, quiet, table, warnings } from "./dom.js";
import { bars, count } from "./figures.js";
import { heading } from "./naming.js";

const MOST_COLUMNS = 200;

/** `typeCell` shows a column's type. */
export function describeDataset(dataset, typeCell = (column) => column.type) {
  const { columns, shape } = dataset;
  const form = columns ? `${count(columns.length)} columns` : `shape ${shape.join(" × ")}`;
  const rows = columns
    ?.slice(0, MOST_COLUMNS)
    .map((column) => [h("bdi", {}, column.name), typeCell(column), count(column.missing)]);
  const order = dataset.label_kind === "number" ? Object.keys(dataset.class_counts ?? {}) : dataset.class_order;
  return [
    quiet(`${count(dataset.rows)} rows, ${form}${dataset.groups ? `, ${count(dataset.groups)} groups` : ""}.`),
    dataset.class_counts && bars(Object.entries(dataset.class_counts), count, order),
    warnings(dataset.warnings),
    rows && h("div", { className: "columns" }, table(["Column", "Read as", "Missing"], rows)),
    columns?.length > MOST_COLUMNS && quiet(`These are the first ${MOST_COLUMNS} columns.`),
  ];
}

export async function showDataset(view, id) {
  const dataset = await get(`datasets/${id}`);
  fill(
    view,
    heading("datasets", dataset),
    quiet("Dataset ", h("code", {}, dataset.id)),
    card(describeDataset(dataset)),
  );
}
