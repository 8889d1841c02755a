// A model in, a stream out.

import { html } from "htm/preact";
import { post } from "../../api/requests.js";
import { STREAM_FIELDS, valuesIn } from "../../api/schema.js";
import { currentQuery, go, linkTo } from "../../app/address.js";
import { ObjectSelect, useChosen } from "../../forms/object-select.js";
import { MoreOptions, QueryOptions } from "../../forms/options.js";
import { Submit } from "../../forms/submit.js";
import { Card, Heading } from "../../ui/parts.js";

const MAIN = ["name", "tags"];
const FOLDED = Object.keys(STREAM_FIELDS).filter((name) => ![...MAIN, "model"].includes(name));

export function StartStreamScreen() {
  const model = useChosen("models", "model");
  async function start() {
    const options = valuesIn(STREAM_FIELDS, [...MAIN, ...FOLDED], currentQuery());
    const stream = await post("streams", { ...options, model: model.id });
    go(linkTo("streams", stream.id));
  }
  return html`
    <${Heading} title="Start a stream" about="It predicts for the rows that you send it, and follows their proportions." />
    <${Card}>
      <div class="fields">
        <${ObjectSelect} chosen=${model} none="choose one" />
        <${QueryOptions} fields=${STREAM_FIELDS} names=${MAIN} hints=${{}} />
      </div>
      <${MoreOptions} fields=${STREAM_FIELDS} names=${FOLDED} />
      <${Submit} action="Start" onSubmit=${start} uploads=${{}} fields=${STREAM_FIELDS} folded=${FOLDED}
        lacks=${[model.problem, !model.id && "Choose a model."]} />
    <//>`;
}
