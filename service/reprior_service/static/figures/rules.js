// The rules of a series or a stream, and the alerts that they have set off.

import { html } from "htm/preact";
import { useState } from "preact/hooks";
import { given, put } from "../api/requests.js";
import { Input, Select } from "../forms/controls.js";
import { Action, ShortForm } from "../ui/action.js";
import { amount, exactPercent, segmentTitle, verdictTitle, when } from "../ui/format.js";
import { Badge, Card, own } from "../ui/parts.js";
import { Table } from "../ui/table.js";

const EACH_SEGMENT = "*";
const STALE = "Someone else has changed the rules or the webhook. Theirs are shown now, so make your change again.";

/** @param {Api.Watched} owner */
export const firingAlerts = (owner) => owner.alerts.filter(({ state }) => state === "firing");

/** @param {{owner: Api.Watched}} props */
export const FiringAlerts = ({ owner }) =>
  firingAlerts(owner).map(({ id, message }) => html`<p key=${id} class="note alarm"><b>Alert.</b> ${message}</p>`);

/** The thresholds that rules hold a figure of the whole against.
 * @param {Api.Watched} owner @param {import("./subject.js").Subject} subject @returns {number[]} */
export const limitsOn = (owner, subject) =>
  owner.rules
    .filter((rule) => rule.segment === undefined && (rule.class ?? "") === subject.name)
    .flatMap((rule) => rule.above ?? rule.below ?? rule.mean_above ?? rule.mean_below ?? []);

/** @param {{route: string, owner: Api.Watched, answer: import("../api/answers.js").Answer<any>, segments?: string[],
 *   usualClass?: string}} props */
export function Alerts({ route, owner, answer, segments = [], usualClass }) {
  /** @param {Values} changes */
  async function save(changes) {
    const { rules, webhook, rules_revision: revision } = owner;
    try {
      await put(`${route}/rules`, { rules, webhook, revision, ...changes });
    } catch (error) {
      throw /** @type {any} */ (error).code === "rules_changed" ? new Error(STALE) : error;
    } finally {
      answer.reload();
    }
  }
  const without = (rule) => () => save({ rules: owner.rules.filter((other) => other !== rule) });
  const ruleItem = (rule) => html`
    <li key=${JSON.stringify(rule)}>
      <span>${describe(rule)}</span><${Action} kind="small plain" onClick=${without(rule)}>Remove<//>
    </li>`;
  const columns = [
    { title: "State", cell: ({ state }) => html`<${Badge} tone=${state}>${state}<//>` },
    { title: "Why", cell: ({ message }) => own(message) },
    { title: "When", cell: ({ fired_at }) => when(fired_at) },
    owner.webhook && { title: "Webhook", cell: ({ webhook_state }) => webhook_state },
  ];
  return html`
    <${Card} title="Rules" id="rules">
      <p class="quiet">An alert fires only when the figure is surely past its threshold.</p>
      <ul class="rows">${owner.rules.map(ruleItem)}</ul>
      <${NewRule} owner=${owner} segments=${segments} usualClass=${usualClass}
        onAdd=${(rule) => save({ rules: [...owner.rules, rule] })} />
      <${Webhook} owner=${owner} save=${save} />
    <//>
    <${Card} title="Alerts so far">
      ${
        owner.alerts.length
          ? html`<${Table} title="Alerts" items=${owner.alerts.toReversed()} columns=${columns} isShort />`
          : html`<p class="quiet">No alert has fired.</p>`
      }
    <//>`;
}

/** @param {Api.Rule} rule */
function describe(rule) {
  const place = rule.segment === EACH_SEGMENT ? "any segment" : own(segmentTitle(rule.segment ?? ""));
  const where = rule.segment !== undefined && html` in ${place}`;
  if (rule.verdict) return [verdictTitle(rule.verdict), where];
  const side = "above" in rule || "mean_above" in rule ? "above" : "below";
  if (!rule.class) return [`The mean is ${side} ${amount(rule[`mean_${side}`] ?? 0)}`, where];
  return [own(rule.class), ` is ${side} ${exactPercent(rule[side] ?? 0)}`, where];
}

/** @param {{owner: Api.Watched, segments: string[], usualClass?: string, onAdd: (rule: Api.Rule) => unknown}} props */
function NewRule({ owner, segments, usualClass = owner.classes[0], onAdd }) {
  const hasMean = owner.label_kind === "ordinal" || owner.label_kind === "number";
  const [rule, setRule] = useState({
    watch: hasMean ? "mean" : "share",
    class: usualClass ?? "",
    side: "above",
    limit: "",
    segment: "",
  });
  const tied = (name) => ({
    name,
    value: rule[name],
    onChange: (value) => setRule((now) => ({ ...now, [name]: value })),
  });
  const watchable = [
    ["share", "a class's share"],
    ...(hasMean ? [["mean", "the mean"]] : []),
    ["drift", "more than the proportions changed"],
  ];
  // A segment's own name may be empty, so the choices are JSON.
  const places = [
    ["", "the whole"],
    [JSON.stringify(EACH_SEGMENT), "any segment"],
    ...segments.map((name) => [JSON.stringify(name), segmentTitle(name)]),
  ];
  const conditions = {
    share: { class: rule.class, [rule.side]: Number(rule.limit) / 100 },
    mean: { [`mean_${rule.side}`]: Number(rule.limit) },
    drift: { verdict: "other_shift" },
  };
  const add = () =>
    onAdd(given({ ...conditions[rule.watch], segment: rule.segment ? JSON.parse(rule.segment) : null }));
  const range = rule.watch === "share" ? { title: "Percent", min: 0, max: 100 } : { title: "Value" };
  return html`
    <${ShortForm} action="Add the rule" onSubmit=${add}>
      <${Select} title="Watch" choices=${watchable} ...${tied("watch")} />
      ${
        rule.watch === "share" &&
        html`<${owner.classes.length ? Select : Input} title="Class" choices=${owner.classes} ...${tied("class")} />`
      }
      ${
        rule.watch !== "drift" &&
        html`
        <${Select} title="Goes" choices=${["above", "below"]} ...${tied("side")} />
        <${Input} type="number" step="any" required ...${range} ...${tied("limit")} />`
      }
      ${segments.length > 0 && html`<${Select} title="In" choices=${places} ...${tied("segment")} />`}
    <//>`;
}

/** An edit keeps the revision that it started from, so it cannot overwrite a webhook that the user never saw.
 * @param {{owner: Api.Watched, save: (changes: Values) => Promise<void>}} props */
function Webhook({ owner, save }) {
  const [edit, setEdit] = useState(/** @type {{webhook: string, revision: string} | null} */ (null));
  const onChange = (webhook) => setEdit({ webhook, revision: edit?.revision ?? owner.rules_revision });
  async function submit() {
    if (!edit) return;
    await save({ ...edit, webhook: edit.webhook || null }).catch((error) => {
      if (error.message === STALE) setEdit(null);
      throw error;
    });
    setEdit(null);
  }
  return html`
    <${ShortForm} action="Save the webhook" onSubmit=${submit}>
      <${Input} type="url" name="webhook" title="Webhook, which is told of each alert"
        value=${edit?.webhook ?? owner.webhook ?? ""} onChange=${onChange} />
    <//>`;
}
