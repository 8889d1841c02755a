// Whether each class went up or down from one target to another.

import { get } from "./api.js";
import { button, card, field, fill, h, row, table, text, warnings } from "./dom.js";
import { amount, points, span } from "./figures.js";

/** `controls` are selects by their titles, and `route` gives the request for what they hold. */
export function comparisonCard(controls, route) {
  const answer = h("div", { id: "comparison", role: "status" });
  async function compare() {
    fill(answer);
    const { change, mean_change: mean, warnings: notices } = await get(route());
    const cells = ([name, { direction, difference, interval }]) => [
      text(name),
      direction,
      points(difference),
      span(interval, points),
    ];
    fill(
      answer,
      mean && h("p", {}, `The mean: ${mean.direction}, by ${amount(mean.difference)} (${span(mean.interval, amount)}).`),
      Object.keys(change).length > 0 &&
        table(["Class", "Change", "In points", "95% interval"], Object.entries(change).map(cells)),
      warnings(notices),
    );
  }
  const fields = Object.entries(controls).map(([title, control]) => field(title, control));
  return card(h("h2", {}, "Compare"), row(fields, button("Compare", compare)), answer);
}
