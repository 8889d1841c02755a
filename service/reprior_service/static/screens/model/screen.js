// A model: what it assumes, and what can be done with it.

import { html } from "htm/preact";
import { useAnswer } from "../../api/answers.js";
import { routeOf } from "../../api/requests.js";
import { linkTo } from "../../app/address.js";
import { Bars } from "../../charts/bars.js";
import { Download } from "../../ui/action.js";
import { when } from "../../ui/format.js";
import { screenOf } from "../../ui/loaded.js";
import { NamedHeading } from "../../ui/naming.js";
import { Card, dotted, own } from "../../ui/parts.js";
import { StableNames } from "./stable-names.js";
import { Trial } from "./trial.js";

/** @param {{id: string}} props The id may be a stable name. */
export function ModelScreen({ id }) {
  /** @type {import("../../api/answers.js").Answer<Api.Model>} */
  const answer = useAnswer(routeOf("models", id));
  return screenOf(answer, (model) => {
    const { learners, classifier, has_reference: hasReference, by, label_scale: scale } = model.manifest;
    const facts = [
      when(model.created_at),
      own(classifier ?? learners.join(", ")),
      model.job_id && html`<a href=${linkTo("jobs", model.job_id)}>its job</a>`,
      html`<code>${model.id}</code>`,
    ];
    const streamLink = linkTo("start-stream", null, { model: model.id, name: model.name });
    return html`
      <${NamedHeading} kind="models" item=${model} onRenamed=${answer.put} about=${dotted(facts)}>
        ${
          hasReference &&
          html`<a class="button primary" href=${linkTo("adapt", null, { model: model.id })}>Apply to a new file</a>`
        }
        <${Download} route=${routeOf("models", model.id, "artifact")} fileName="model.zip">Download the model<//>
        ${hasReference && scale?.kind !== "number" && html`<a class="button" href=${streamLink}>Start a stream</a>`}
      <//>
      <div class="pair">
        <${Trial} model=${model} />
        <div class="stack">
          <${Card} title="The proportions that it assumes">
            <${Bars} amounts=${model.prior} order=${scale && model.classes} />
            ${by && html`<p class="quiet">Each known value of ${own(by)} has proportions of its own.</p>`}
          <//>
          <${StableNames} model=${model} />
        </div>
      </div>`;
  });
}
