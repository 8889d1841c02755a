// The rules of a series or a stream, and the alerts that they have set off.

import { put } from "./api.js";
import { button, card, field, fill, h, quiet, row, select, table, text } from "./dom.js";
import { amount, when } from "./figures.js";

const SHOWN_ALERTS = 20;

/** Made once, so that news does not wipe what is being typed. `update` takes the owner as it is now. */
export function rulesCard(route) {
  let owner;
  const [listed, fired, chosen] = [
    h("div", { id: "rules" }),
    h("div", { id: "alerts" }),
    select([], { name: "class" }),
  ];
  const side = select(["above", "below"], { name: "side" });
  const share = h("input", { type: "number", name: "percent", min: 0, max: 100, step: "any" });
  const meanSide = select(["above", "below"], { name: "mean_side" });
  const mean = h("input", { type: "number", name: "mean", step: "any" });
  const addOfMean = () => add({ [`mean_${meanSide.value}`]: mean.valueAsNumber });
  const ofMean = row(
    field("The mean's interval is wholly", meanSide),
    field("Value", mean),
    button("Add the rule on the mean", addOfMean),
  );
  const webhook = h("input", { type: "url", name: "webhook" });
  const set = async (rules) => update(await put(`${route}/rules`, { rules, webhook: webhook.value || null }));
  const add = (rule) => set([...owner.rules, rule]);

  function update(latest) {
    if (!owner) webhook.value = latest.webhook ?? "";
    if (chosen.length !== latest.classes.length) fill(chosen, [...select(latest.classes).options]);
    owner = latest;
    ofMean.hidden = (owner.label_kind ?? "class") === "class";
    const remove = (rule) => button("Remove", () => set(owner.rules.filter((other) => other !== rule)), "small");
    fill(
      listed,
      owner.rules.map((rule) => row(h("span", {}, describe(rule)), remove(rule))),
    );
    const alerts = owner.alerts.toReversed().slice(0, SHOWN_ALERTS);
    const cells = ({ state, message, fired_at, webhook_state }) => [
      h("span", { className: `state ${state}` }, state),
      text(message),
      when(fired_at),
      webhook_state,
    ];
    fill(
      fired,
      alerts.length ? table(["Alert", "Why", "When", "Webhook"], alerts.map(cells)) : quiet("No alert has fired."),
    );
  }

  const element = card(
    h("h2", {}, "Alerts"),
    fired,
    listed,
    ofMean,
    row(
      field("Class", chosen),
      field("Its interval is wholly", side),
      field("Percent", share),
      button("Add the rule", () => add({ class: chosen.value, [side.value]: share.valueAsNumber / 100 })),
      button("Alert on other_shift", () => add({ verdict: "other_shift" })),
    ),
    row(
      field("Webhook", webhook),
      button("Save the webhook", () => set(owner.rules)),
    ),
  );
  return { element, update };
}

function describe(rule) {
  if (rule.verdict) return `The verdict is ${rule.verdict}`;
  if ("mean_above" in rule) return `The mean is above ${amount(rule.mean_above)}`;
  if ("mean_below" in rule) return `The mean is below ${amount(rule.mean_below)}`;
  const side = "above" in rule ? "above" : "below";
  return [text(rule.class), ` is ${side} ${Number((100 * rule[side]).toPrecision(6))}%`];
}
