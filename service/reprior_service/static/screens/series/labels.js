// The labels that a period needs, by the series' advice.

import { html } from "htm/preact";
import { useItems } from "../../api/answers.js";
import { currentQuery, inQuery } from "../../app/address.js";
import { BareSelect, Input } from "../../forms/controls.js";
import { counted } from "../../ui/format.js";
import { own } from "../../ui/parts.js";
import { adviceText, auditUnderWay, LabelButton } from "../audit/start.js";

const WIDTHS = [0.01, 0.02, 0.03, 0.05, 0.1, 0.15, 0.2].map((width) => [
  String(width),
  counted(Math.round(100 * width), "point"),
]);
const USUAL_LABELS = 30;

export function wantedWidth() {
  const width = Number(currentQuery().get("width"));
  return width > 0 ? width : null;
}

/** @param {{series: Api.Series, period: Api.Period}} props */
export function LabelOffer({ series, period }) {
  const audits = useItems("audits", { series: series.name, period: period.period }, { version: period.labels });
  if (!audits) return null;
  // The audits of a period are pooled, so rows that wait in any of them are worth labelling.
  const audit = audits.find(({ waiting }) => waiting) ?? auditUnderWay(audits);
  const isOfMean = series.label_kind === "number";
  const isLatest = period === series.periods.at(-1);
  const advice = isLatest ? series.advice : null;

  function need() {
    if (audit?.waiting) return html`In ${own(period.period)}, rows are waiting for a label.`;
    if (advice) return adviceText(advice, { hasLabels: Boolean(period.labels), isOfMean });
    return isLatest
      ? "The interval is narrow enough. A few labels would check it all the same."
      : "Labels would narrow this period's interval.";
  }
  return html`
    <section id="advice" class="note ${advice || audit?.waiting ? "offer" : ""}">
      <p>${need()}</p>
      <div class="actions">
        ${isLatest && !audit?.waiting && html`<${WantedWidth} isOfMean=${isOfMean} />`}
        <${LabelButton} audit=${audit} job=${period.job} rows=${advice?.labels ?? USUAL_LABELS}
          isUrged=${Boolean(advice)} />
      </div>
    </section>`;
}

/** @param {{isOfMean: boolean}} props */
function WantedWidth({ isOfMean }) {
  const title = "The widest interval that will do";
  if (isOfMean) return html`<${Input} title=${title} type="number" step="any" min="0" isLazy ...${inQuery("width")} />`;
  return html`
    <${BareSelect} aria-label=${title} choices=${[["", "the usual width"], ...WIDTHS]} ...${inQuery("width")} />`;
}
