// Label an audit's rows one at a time. The model's guess is never shown, since it would sway the labels.

import { download, formOf, get, post } from "./api.js";
import { button, card, failure, field, fill, go, h, link, quiet, row, table, warnings } from "./dom.js";
import { amount, count, percent, span } from "./figures.js";
import { requestOf } from "./requests.js";

const KEYS = [..."1234567890abcdefghijklmnopqrstuvwxyz"];

/** Classes such as digits are their own keys, since 1 for the class 0 would invite slips. */
function keysOf(classes) {
  const own = classes.map((name) => name.toLowerCase());
  const isOwn = (name) => KEYS.includes(name) && own.indexOf(name) === own.lastIndexOf(name);
  const free = KEYS.filter((key) => !own.includes(key));
  return own.map((name) => (isOwn(name) ? name : free.shift()));
}

export async function showAudit(view, id, signal) {
  const route = `audits/${id}`;
  let audit = await get(route);
  const isNumber = audit.label_kind === "number";
  let current;
  // The answers that this visit has replaced, the latest last.
  const replaced = [];
  const [shown, answers, estimate, problem] = ["item", "answers", "estimate", "problem"].map((id) => h("div", { id }));
  let isBusy = false;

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

  async function draw(wanted) {
    const isWaiting = (each) => !each.label && !each.skipped;
    const item = audit.items.find(wanted === undefined ? isWaiting : (each) => each.row === wanted);
    const content = item && (await get(`${route}/items/${item.row}`));
    current = item;
    fill(shown, item ? describe(content) : h("p", {}, "No row is waiting for a label."));
    const keys = keysOf(audit.classes);
    const choices = (isNumber ? [] : audit.classes).map((name, i) =>
      button([keys[i] && h("kbd", {}, keys[i]), " ", h("bdi", {}, name)], () => answer({ label: name })),
    );
    const other = h("input", { name: "new_class" });
    other.addEventListener("keydown", ({ key }) => {
      if (key === "Enter" && other.value.trim()) answer({ label: other.value });
    });
    fill(
      answers,
      item && row(choices),
      row(
        item && button([h("kbd", {}, "→"), " Skip"], () => answer({ skipped: true })),
        replaced.length > 0 && button([h("kbd", {}, "←"), " Undo"], undo),
        !item && audit.items.some((each) => each.skipped) && button("Show the skipped rows again", unskip),
        item && field(isNumber ? "Its value, then Enter" : "Another class, then Enter", other),
      ),
    );
    fill(estimate, summary(audit));
    if (isNumber) other.focus();
  }

  const answer = (given) =>
    act(async () => {
      if (!current) return;
      const { row, label, skipped } = current;
      const labels = [{ row, ...given }];
      audit = await post(`${route}/labels`, { labels }).catch((error) => {
        const isMeant =
          error.code === "unclear_label" && confirm(`Is "${given.label}" really a new class, and no slip?`);
        if (!isMeant) throw error;
        return post(`${route}/labels`, { labels, new_classes: [given.label.trim()] });
      });
      replaced.push({ row, label, skipped });
      await draw();
    });

  const undo = () =>
    act(async () => {
      if (!replaced.length) return;
      audit = await post(`${route}/labels`, { labels: replaced.slice(-1) });
      await draw(replaced.pop().row);
    });

  const change = (action, body) =>
    act(async () => {
      audit = await post(`${route}/${action}`, body);
      await draw();
    });

  const unskip = () =>
    change("labels", { labels: audit.items.filter((each) => each.skipped).map(({ row }) => ({ row })) });

  addEventListener(
    "keydown",
    (event) => {
      if (event.target.matches("input") || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
      const key = event.key.toLowerCase();
      const label = audit.classes[keysOf(audit.classes).indexOf(key)];
      if (key === "arrowright") answer({ skipped: true });
      else if (key === "arrowleft") undo();
      else if (label && !isNumber) answer({ label });
    },
    { signal },
  );

  const upload = h("input", { type: "file", name: "labels" });
  upload.onchange = () => change("labels", formOf({ file: upload.files[0] })).then(() => (upload.value = ""));
  const learn = async () => {
    // The audit settles what these three would.
    const { by, assume, target_labeled, ...request } = requestOf(await get(`jobs/${audit.job}`));
    go(`jobs/${(await post("jobs", { ...request, audit: id })).id}`);
  };
  fill(
    view,
    h("h1", {}, "Audit"),
    quiet("Of ", link(`jobs/${audit.job}`, "this job"), ". You can stop at any row, and others can label at once."),
    card(shown, answers, problem),
    card(estimate),
    card(
      row(
        button("Draw 50 more", () => change("extend", { rows: 50 })),
        button("Download as CSV", () => download(`${route}/items`, "items.csv")),
        button("Download for Label Studio", () => download(`${route}/items?format=label-studio`, "items.json")),
        button("Run a job that learns from it", learn),
      ),
      row(field("Send a filled-in file", upload)),
    ),
  );
  await draw();
}

function describe({ row, id, image, ...columns }) {
  const cells = Object.entries(columns).map(([name, value]) => [h("bdi", {}, name), h("bdi", {}, String(value ?? ""))]);
  const isPicture = image?.startsWith?.("data:image/jpeg;");
  if (image !== undefined && !isPicture) cells.push(["image", h("bdi", {}, String(image ?? ""))]);
  return [
    // A picture's id is its path, whose folder may name its class.
    h("h2", {}, `Row ${row}`, !isPicture && id !== String(row) && [": ", h("bdi", {}, id)]),
    isPicture && h("img", { src: image, alt: "The picture to label" }),
    cells.length > 0 && table(["Column", "Value"], cells),
  ];
}

function summary({ labeled, items, estimate, label_kind: kind }) {
  const heading = h("h2", {}, `${count(labeled)} of ${count(items.length)} labelled`);
  if (!estimate) return [heading, quiet("The estimate shows after the first label.")];
  const rows = Object.entries(estimate.target_prior).map(([name, share]) => [
    h("bdi", {}, name),
    percent(share),
    span(estimate.target_prior_interval[name]),
  ]);
  const { mean, mean_interval: interval } = estimate.target_distribution ?? {};
  return [
    heading,
    interval && h("p", {}, h("b", {}, `The mean is ${amount(mean)} (${span(interval, amount)}).`)),
    table(["Class", "Share of the target", "95% interval"], rows),
    h(
      "p",
      {},
      `The labels ${estimate.agrees_with_job ? "agree with" : "refute"} the job's proportions. `,
      kind !== "number" && `Its accuracy is ${percent(estimate.accuracy)} (${span(estimate.accuracy_interval)}).`,
    ),
    warnings(estimate.warnings),
  ];
}
