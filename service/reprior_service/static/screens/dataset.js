// How a dataset was read.

import { html } from "htm/preact";
import { useAnswer } from "../api/answers.js";
import { routeOf } from "../api/requests.js";
import { linkTo } from "../app/address.js";
import { when } from "../ui/format.js";
import { screenOf } from "../ui/loaded.js";
import { NamedHeading } from "../ui/naming.js";
import { Card, dotted } from "../ui/parts.js";
import { ColumnTable, DatasetSummary } from "../upload/summary.js";

/** @param {{id: string}} props */
export function DatasetScreen({ id }) {
  /** @type {import("../api/answers.js").Answer<Api.Dataset>} */
  const answer = useAnswer(routeOf("datasets", id));
  return screenOf(
    answer,
    (dataset) => html`
      <${NamedHeading} kind="datasets" item=${dataset} onRenamed=${answer.put}
        about=${dotted(["Dataset", when(dataset.created_at), html`<code>${id}</code>`])}>
        <a class="button" href=${linkTo("measure", null, { dataset: id })}>Measure a rate in it</a>
        <a class="button" href=${linkTo("adapt", null, { target: id })}>Adapt to it</a>
      <//>
      <${Card}>
        <${DatasetSummary} dataset=${dataset} />
        ${dataset.columns && html`<${ColumnTable} columns=${dataset.columns} />`}
      <//>`,
  );
}
