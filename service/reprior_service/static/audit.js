// Label an audit's rows one at a time. No model's guess is shown, since it would sway the labels.

import { download, formOf, get, post, send } from "./api.js";
import { describeEstimate } from "./audit-estimate.js";
import { comparisonCard } from "./comparison.js";
import { button, card, failure, field, fill, go, h, link, quiet, row, select, table, text } from "./dom.js";
import { given } from "./fields.js";
import { requestOf } from "./requests.js";

const KEYS = [..."1234567890abcdefghijklmnopqrstuvwxyz"];
const RATER = "reprior-rater";
const VISITOR = "reprior-visitor";
const OTHER_CAPTIONS = { number: "Its value, then Enter", tags: "Another tag, then Enter" };

/** Classes such as digits are their own keys, since 1 for the class 0 would invite slips. */
function keysOf(classes) {
  const own = classes.map((name) => name.toLowerCase());
  const isOwn = (name) => KEYS.includes(name) && own.indexOf(name) === own.lastIndexOf(name);
  const free = KEYS.filter((key) => !own.includes(key));
  return own.map((name) => (isOwn(name) ? name : free.shift()));
}

/** Rows are handed out by name, so a tab whose user gives none makes one up. */
function visitorName() {
  if (!sessionStorage.getItem(VISITOR))
    sessionStorage.setItem(VISITOR, `visitor ${Math.random().toString(36).slice(2)}`);
  return sessionStorage.getItem(VISITOR);
}

export async function showAudit(view, id, signal) {
  const route = `audits/${id}`;
  let audit = await get(route);
  const kind = audit.label_kind;
  // The row on the screen, and for tags those that are ticked.
  let current = null;
  let ticked = new Set();
  // The answers that this visit has replaced, the latest last.
  const replaced = [];
  let isBusy = false;
  const [shown, answers, estimate, problem] = ["item", "answers", "estimate", "problem"].map((id) => h("div", { id }));
  const name = h("input", { name: "rater", value: sessionStorage.getItem(RATER) ?? "", onchange: changeRater });
  const secondOpinion = h("input", { type: "checkbox", name: "second_opinion", onchange: () => act(showNext) });
  const rater = () => name.value.trim() || null;

  /** A key that is pressed before the next row shows would label a row that nobody has seen. */
  async function act(work) {
    if (isBusy) return;
    isBusy = true;
    fill(problem);
    try {
      await work();
    } catch (error) {
      fill(problem, failure(error));
    } finally {
      isBusy = false;
    }
  }

  function changeRater() {
    sessionStorage.setItem(RATER, name.value);
    secondOpinion.disabled = !rater();
    replaced.length = 0;
  }

  async function showNext() {
    secondOpinion.disabled = !rater();
    const request = { rater: rater() ?? visitorName(), second_opinion: Boolean(rater()) && secondOpinion.checked };
    const response = await send("POST", `${route}/next`, request);
    show(response.status === 204 ? null : await response.json());
  }

  async function showRow(number) {
    const { row, id, ...columns } = await get(`${route}/items/${number}`);
    const image = columns.image?.startsWith?.("data:image/jpeg;") ? columns.image : null;
    if (image) delete columns.image;
    show({ row, id, columns, image });
  }

  function show(item) {
    current = item;
    ticked = new Set();
    fill(shown, item ? describeItem(item) : h("p", {}, "No row is waiting for a label."));
    fill(
      estimate,
      describeEstimate(audit, (number) => act(() => showRow(number))),
    );
    showAnswers();
  }

  function showAnswers() {
    const classes = kind === "number" ? [] : [...new Set([...audit.classes, ...ticked])];
    const keys = keysOf(audit.classes);
    const choices = classes.map((name, place) => {
      const choice = button([keys[place] && h("kbd", {}, keys[place]), " ", text(name)], () => choose(name));
      if (kind === "tags")
        Object.assign(choice, { ariaPressed: ticked.has(name), className: ticked.has(name) ? "primary" : "" });
      return choice;
    });
    const other = h("input", { name: "new_class" });
    other.addEventListener("keydown", ({ key }) => key === "Enter" && other.value.trim() && choose(other.value.trim()));
    fill(
      answers,
      current && row(choices),
      row(
        current &&
          kind === "tags" &&
          button([h("kbd", {}, "Enter"), ticked.size ? " Done" : " None of them"], sendTags),
        current && button([h("kbd", {}, "→"), " Skip"], () => answer({ skipped: true })),
        replaced.length > 0 && button([h("kbd", {}, "←"), " Undo"], undo),
        !current && audit.items.some((each) => each.skipped) && button("Show the skipped rows again", unskip),
        current && field(OTHER_CAPTIONS[kind] ?? "Another class, then Enter", other),
      ),
    );
    if (kind === "number" || !classes.length) other.focus();
  }

  function choose(label) {
    if (kind !== "tags") return answer({ label });
    if (!ticked.delete(label)) ticked.add(label);
    showAnswers();
  }

  const sendTags = () => answer({ label: [...ticked] });
  const sendLabels = (labels, more) => post(`${route}/labels`, given({ labels, rater: rater(), ...more }));

  const answer = (reply) =>
    act(async () => {
      if (!current) return;
      const before = audit.items.find((each) => each.row === current.row);
      const labels = [{ row: current.row, ...reply }];
      audit = await sendLabels(labels).catch((error) => {
        const isMeant =
          error.code === "unclear_label" && confirm(`Is "${reply.label}" really a new class, and no slip?`);
        if (!isMeant) throw error;
        return sendLabels(labels, { new_classes: [reply.label].flat() });
      });
      replaced.push({
        row: current.row,
        label: before ? voteOf(before, rater()) : null,
        skipped: before?.skipped ?? false,
      });
      await showNext();
    });

  const undo = () =>
    act(async () => {
      if (!replaced.length) return;
      audit = await sendLabels(replaced.slice(-1));
      await showRow(replaced.pop().row);
    });

  const change = (request) =>
    act(async () => {
      audit = await request();
      await showNext();
    });

  const unskip = () => change(() => sendLabels(audit.items.filter((each) => each.skipped).map(({ row }) => ({ row }))));

  function onKey(event) {
    if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
    const key = event.key.toLowerCase();
    const label = audit.classes[keysOf(audit.classes).indexOf(key)];
    if (key === "arrowright") answer({ skipped: true });
    else if (key === "arrowleft") undo();
    else if (key === "enter" && kind === "tags" && !event.target.matches("button, a")) sendTags();
    else if (label && current && !isBusy && kind !== "number") choose(label);
  }

  addEventListener("keydown", onKey, { signal });
  const subject = audit.job ? link(`jobs/${audit.job}`, "this job") : link(`datasets/${audit.dataset}`, "this dataset");
  fill(
    view,
    h("h1", {}, "Audit"),
    quiet("Of ", subject, ". You can stop at any row, and others can label at once."),
    card(shown, answers, problem),
    card(estimate),
    segmentComparison(audit),
    card(
      row(
        field("Your name, if several people label", name),
        h("label", { className: "switch" }, secondOpinion, "Give me rows that others have labelled"),
      ),
    ),
    sheetsCard(audit, rater, change),
  );
  await showNext();
}

function voteOf({ label, raters }, rater) {
  if (Object.keys(raters).length) return Object.hasOwn(raters, rater ?? "") ? raters[rater ?? ""] : null;
  return rater ? null : label;
}

function describeItem({ row, id, image, columns }) {
  const cells = Object.entries(columns).map(([name, value]) => [text(name), text(String(value ?? ""))]);
  return [
    h("h2", {}, `Row ${row}`, id !== String(row) && [": ", text(id)]),
    image && h("img", { src: image, alt: "The picture to label" }),
    cells.length > 0 && table(["Column", "Value"], cells),
  ];
}

function segmentComparison({ id, segments }) {
  if (segments.length < 2) return null;
  const first = select(segments, { name: "segment" });
  const second = select(segments, { name: "with", value: segments[1] });
  const query = () => new URLSearchParams({ segment: first.value, with: second.value });
  return comparisonCard({ Segment: first, Less: second }, () => `audits/${id}/compare?${query()}`);
}

/** `change` runs a request that gives the audit's new state. */
function sheetsCard(audit, rater, change) {
  const route = `audits/${audit.id}`;
  const sheet = (caption, format, file) =>
    button(caption, () => download(`${route}/items?${new URLSearchParams(given({ format, rater: rater() }))}`, file));
  const upload = h("input", { type: "file", name: "labels" });
  const onConflict = select(
    [
      ["refuse", "stop and show me"],
      ["keep", "keep the newer labels"],
      ["replace", "take the file's labels"],
    ],
    { name: "on_conflict" },
  );
  upload.onchange = async () => {
    const form = formOf({ file: upload.files[0], rater: rater(), on_conflict: onConflict.value });
    await change(() => post(`${route}/labels`, form));
    upload.value = "";
  };

  async function learn() {
    // The audit settles what these three would.
    const { by, assume, target_labeled, ...request } = requestOf(await get(`jobs/${audit.job}`));
    go(`jobs/${(await post("jobs", { ...request, audit: audit.id })).id}`);
  }

  return card(
    row(
      button("Draw 50 more", () => change(() => post(`${route}/extend`, { rows: 50 }))),
      sheet("Download as CSV", "csv", "items.csv"),
      sheet("Download for Label Studio", "label-studio", "items.json"),
      sheet("Download with the pictures", "zip", "items.zip"),
      audit.job && button("Run a job that learns from it", learn),
    ),
    row(field("Send a filled-in file", upload), field("Where it contradicts newer labels", onConflict)),
  );
}
