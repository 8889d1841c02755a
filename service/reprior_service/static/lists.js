// Every dataset, job, model or stream, newest first.

import { get, send } from "./api.js";
import { button, card, fill, h, link, quiet, row, table, tableRow } from "./dom.js";
import { count, titleOf, when } from "./figures.js";
import { stateOf } from "./job.js";

const PAGE = 25;
const LISTS = {
  datasets: {
    title: "Datasets",
    empty: ["Upload one under ", "Adapt", ""],
    headers: ["Kind", "Rows", "Classes"],
    cells: ({ kind, rows, class_counts: classes }) => [
      kind,
      count(rows),
      classes ? count(Object.keys(classes).length) : "no labels",
    ],
  },
  jobs: {
    title: "Jobs",
    empty: ["Start one under ", "Adapt", ""],
    headers: ["State", "Method", "Diagnosis"],
    cells: (job) => [stateOf(job), job.options.method, job.result?.diagnosis?.verdict.replace("_", " ")],
  },
  audits: {
    title: "Audits",
    empty: ["An audit checks a job with a few labels. Start one from one of the ", "jobs", "jobs"],
    headers: ["Labelled", "Drawn"],
    cells: ({ labeled, items }) => [count(labeled), count(items.length)],
  },
  models: {
    title: "Models",
    empty: ["Each job makes one. Start it under ", "Adapt", ""],
    headers: ["Takes", "Classes", "Learners"],
    cells: ({ classes, manifest }) => [manifest.input.kind, count(classes.length), manifest.learners.join(", ")],
  },
  streams: {
    title: "Streams",
    empty: ["A stream follows proportions that keep changing. Start one from one of the ", "models", "models"],
    headers: ["Method", "Step", "Rows"],
    cells: (stream) => [stream.method, count(stream.step), count(stream.rows)],
  },
};

export async function showList(view, kind) {
  const {
    title,
    empty: [advice, linkText, route],
    headers,
    cells,
  } = LISTS[kind];
  const list = table(["Name", ...headers, "Created", ""], []);
  const more = button("Show more", load);
  let cursor;

  function rowOf(item) {
    const remove = async () => {
      if (!confirm(`Delete ${titleOf(item)}? This cannot be undone.`)) return;
      await send("DELETE", `${kind}/${item.id}`);
      element.remove();
    };
    const element = tableRow([
      link(`${kind}/${item.id}`, titleOf(item)),
      ...cells(item),
      when(item.created_at),
      button("Delete", remove, "small"),
    ]);
    return element;
  }

  async function load() {
    const page = await get(`${kind}?${new URLSearchParams({ limit: PAGE, ...(cursor && { cursor }) })}`);
    list.querySelector("tbody").append(...page.items.map(rowOf));
    cursor = page.next_cursor;
    more.hidden = !cursor;
    return page.items.length;
  }

  const body = (await load()) ? [list, row(more)] : quiet("There are none yet. ", advice, link(route, linkText), ".");
  fill(view, h("h1", {}, title), card(body));
}
