// What an audit's labels show so far.

import { button, h, quiet, row, table, text, warnings } from "./dom.js";
import { amount, count, percent, span } from "./figures.js";

const MOST_SEGMENT_CLASSES = 4;
const MOST_DISPUTED = 30;

const withInterval = (value, interval, write = percent) => {
  if (value === null) return "";
  return interval ? `${write(value)} (${span(interval, write)})` : write(value);
};
const meanOf = ({ target_distribution: of }) => (of ? withInterval(of.mean, of.mean_interval, amount) : "");

/** `showRow` opens one of the audit's rows. */
export function describeEstimate(audit, showRow) {
  const { estimate } = audit;
  const heading = h("h2", {}, `${count(audit.labeled)} of ${count(audit.items.length)} labelled`);
  if (!estimate) return [heading, quiet("The estimate shows after the first label."), warnings(audit.warnings)];
  return [
    heading,
    estimate.target_distribution && h("p", {}, h("b", {}, `The mean is ${meanOf(estimate)}.`)),
    classTable(estimate),
    h("p", {}, verdict(estimate), audit.label_kind !== "number" && accuracy(estimate)),
    estimate.segments && segmentTable(estimate),
    estimate.agreement && agreement(estimate.agreement, showRow),
    warnings([...audit.warnings, ...estimate.warnings]),
  ];
}

function classTable({ target_prior: shares, target_prior_interval: intervals, performance }) {
  const scoresOf = ({ precision, precision_interval, recall, recall_interval }) => [
    withInterval(precision, precision_interval),
    withInterval(recall, recall_interval),
  ];
  const rows = Object.entries(shares).map(([name, share]) => [
    text(name),
    percent(share),
    span(intervals[name]),
    ...(performance ? scoresOf(performance[name]) : []),
  ]);
  return table(["Class", "Share", "95% interval", ...(performance ? ["Precision", "Recall"] : [])], rows);
}

function verdict({ agrees_with_job: agrees }) {
  return agrees !== null && `The labels ${agrees ? "agree with" : "refute"} the job's proportions. `;
}

function accuracy({ accuracy: share, accuracy_interval: interval, agrees_with_job: agrees }) {
  return (
    share !== null && `${agrees === null ? "The predictions'" : "Its"} accuracy is ${withInterval(share, interval)}.`
  );
}

function segmentTable({ segments, target_prior: shares, target_distribution: hasMean }) {
  const classes = Object.keys(shares)
    .toSorted((a, b) => shares[b] - shares[a])
    .slice(0, MOST_SEGMENT_CLASSES);
  const figuresOf = (segment) =>
    hasMean
      ? [meanOf(segment)]
      : classes.map((name) => withInterval(segment.target_prior[name], segment.target_prior_interval[name]));
  const rows = Object.entries(segments).map(([name, segment]) => [
    text(name),
    `${count(segment.labeled)} of ${count(segment.rows)}`,
    ...figuresOf(segment),
  ]);
  return h(
    "div",
    { id: "segments" },
    table(["Segment", "Labelled", ...(hasMean ? ["Mean"] : classes.map(text))], rows),
  );
}

function agreement({ alpha, disputed_rows: disputed }, showRow) {
  return h(
    "div",
    { id: "agreement" },
    h(
      "p",
      {},
      `The raters differ on ${count(disputed.length)} rows. `,
      alpha !== null && `Krippendorff's alpha is ${alpha.toFixed(2)}, where 1 is full agreement and 0 is chance.`,
    ),
    row(disputed.slice(0, MOST_DISPUTED).map((number) => button(`Row ${number}`, () => showRow(number)))),
  );
}
