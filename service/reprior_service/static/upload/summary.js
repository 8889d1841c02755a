// How a dataset was read.

import { html } from "htm/preact";
import { Bars } from "../charts/bars.js";
import { count, counted } from "../ui/format.js";
import { Message, Warnings } from "../ui/message.js";
import { own } from "../ui/parts.js";
import { Table } from "../ui/table.js";

const MOST_COLUMNS = 200;

/** @param {{dataset: Api.Dataset}} props */
export function DatasetSummary({ dataset }) {
  const { columns, shape, groups, class_counts: classCounts } = dataset;
  const sizes = [
    counted(dataset.rows, "row"),
    columns ? counted(columns.length, "column") : shape && `shape ${shape.join(" × ")}`,
    groups && counted(groups, "group"),
    !classCounts && "no labels",
  ];
  const order = dataset.label_kind === "number" ? Object.keys(classCounts ?? {}) : dataset.class_order;
  return html`
    <p class="quiet">${sizes.filter(Boolean).join(", ")}.</p>
    ${classCounts && html`<${Bars} amounts=${classCounts} write=${count} order=${order} />`}
    <${Warnings} notices=${dataset.warnings} />`;
}

/** @param {{columns: Api.Column[], reading?: (column: Api.Column) => View, isShort?: boolean}} props */
export function ColumnTable({ columns, reading = (column) => column.type, isShort }) {
  const nameCell = ({ name, reason }) => [own(name), reason && html`<small><${Message} text=${reason} /></small>`];
  const parts = [
    { title: "Column", cell: nameCell },
    { title: "Read as", cell: reading },
    { title: "Missing", cell: ({ missing }) => count(missing), kind: "number" },
  ];
  return html`
    <${Table} title="Columns" items=${columns.slice(0, MOST_COLUMNS)} columns=${parts} keyOf=${({ name }) => name}
      isShort=${isShort} />
    ${columns.length > MOST_COLUMNS && html`<p class="quiet">These are the first ${MOST_COLUMNS} columns.</p>`}`;
}
