// The labels so far. Each row leads back to where it can be corrected.

import { html } from "htm/preact";
import { currentQuery, inQuery, linkWith } from "../../app/address.js";
import { BareSelect } from "../../forms/controls.js";
import { count } from "../../ui/format.js";
import { Card, dotted, own } from "../../ui/parts.js";
import { Table } from "../../ui/table.js";
import { votesOf } from "./use-labelling.js";

const MOST_ROWS = 100;

/** The rater's own label if they gave one, and else the row's.
 * @param {Api.Audit} audit @param {Api.AuditItem} item @param {string} [rater] */
export function labelText(audit, item, rater) {
  const votes = votesOf(item);
  const label = (rater === undefined ? undefined : votes.get(rater)) ?? item.label;
  if (label === null) return votes.size ? "a tie" : item.skipped ? "skipped" : "no label";
  return audit.label_kind === "tags" && label === "-" ? "no tags" : html`<b>${own(label)}</b>`;
}

/** @param {import("./labelling.js").LabellingProps} props */
export function GivenLabels({ audit, labelling }) {
  const filter = inQuery("only");
  const disputed = new Set(audit.estimate?.agreement?.disputed_rows);
  const filters = {
    "": (item) => item.skipped || votesOf(item).size > 0,
    skipped: (item) => item.skipped,
    disputed: (item) => disputed.has(item.row),
  };
  const isListed = Object.hasOwn(filters, filter.value) ? filters[filter.value] : filters[""];
  // A second opinion is given without seeing the first.
  const isVisible = (item) => !labelling.isSecondOpinion || votesOf(item).has(labelling.rater);
  const items = audit.items.filter((item) => isListed(item) && isVisible(item)).toReversed();
  const shown = currentQuery().has("all") ? items : items.slice(0, MOST_ROWS);

  const raters = (item) =>
    dotted([...votesOf(item)].map(([name, label]) => html`${own(name || "no name")}: ${own(label)}`));
  const open = ({ row }) => html`<a href=${linkWith({ row })} onClick=${() => scrollTo(0, 0)}>Correct row ${row}</a>`;
  const columns = [
    { title: "Row", cell: open },
    { title: "Label", cell: (item) => labelText(audit, item) },
    audit.items.some((item) => Object.keys(item.raters).length) && { title: "Raters", cell: raters },
  ];
  const choices = [
    ["", "all"],
    ["skipped", "skipped"],
    ["disputed", "where raters differ"],
  ];
  return html`
    <${Card} title="Labels so far"
      aside=${html`<${BareSelect} aria-label="Which rows to list" choices=${choices} ...${filter} />`}>
      ${
        shown.length
          ? html`<${Table} title="Labels" items=${shown} columns=${columns} keyOf=${({ row }) => row} isShort />`
          : html`<p class="quiet">There are none.</p>`
      }
      ${shown.length < items.length && html`<p><a href=${linkWith({ all: 1 })}>Show all ${count(items.length)}</a></p>`}
    <//>`;
}
