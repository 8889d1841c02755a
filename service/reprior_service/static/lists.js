// Every dataset, job, model or the like, newest first. A list keeps itself up to date.

import { addClassifier, importModel } from "./adding.js";
import { get, send, watch } from "./api.js";
import { button, card, failure, field, fill, h, link, quiet, row, table, text } from "./dom.js";
import { count, titleOf, when } from "./figures.js";
import { stateOf } from "./job.js";
import { tagLinks } from "./naming.js";

const PAGE = 25;
const BRIEF = { view: "brief" };

export const LISTS = {
  datasets: {
    title: "Datasets",
    query: BRIEF,
    isNamed: true,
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
    query: BRIEF,
    isNamed: true,
    empty: ["Start one under ", "Adapt", ""],
    headers: ["State", "Method", "Diagnosis"],
    cells: (job) => [stateOf(job), job.options.method, job.verdict?.replace("_", " ")],
  },
  series: {
    title: "Series",
    empty: ["A series follows proportions from period to period. Name one for a job under ", "Adapt", ""],
    headers: ["Periods", "Alerts"],
    cells: ({ period_count: periods, firing_alerts: firing }) => [
      count(periods),
      firing > 0 && h("span", { className: "state firing" }, `${firing} firing`),
    ],
  },
  audits: {
    title: "Audits",
    query: BRIEF,
    empty: ["An audit measures a rate with a few labels. Start one from a job, or under ", "Measure", "measure"],
    headers: ["Labelled", "Rows"],
    cells: ({ labeled, target_rows: rows }) => [count(labeled), count(rows)],
  },
  models: {
    title: "Models",
    query: BRIEF,
    isNamed: true,
    form: importModel,
    empty: ["Each job makes one. Start it under ", "Adapt", ""],
    headers: ["Takes", "Classes"],
    cells: ({ classes, takes }) => [takes, count(classes.length)],
  },
  classifiers: {
    title: "Classifiers",
    hasNoScreen: true,
    form: addClassifier,
    empty: ["Add one of your own above, and choose it under ", "Adapt", ""],
    headers: ["Classes", "Takes"],
    cells: ({ classes, takes, inputs }) => [
      text(classes.slice(0, 8).join(", ")),
      takes ??
        text(
          inputs
            .slice(0, 8)
            .map(({ name }) => name)
            .join(", "),
        ),
    ],
  },
  streams: {
    title: "Streams",
    isNamed: true,
    empty: ["A stream follows proportions that keep changing. Start one from one of the ", "models", "models"],
    headers: ["Method", "Step", "Rows", "Alerts"],
    cells: ({ method, step, rows, alerts }) => [
      method,
      count(step),
      count(rows),
      alerts.some(({ state }) => state === "firing") && h("span", { className: "state firing" }, "firing"),
    ],
  },
};

export async function showList(view, kind, parameters, signal) {
  const { title, query, isNamed, form, empty, headers } = LISTS[kind];
  const [search, tag] = ["q", "tag"].map((name) =>
    h("input", { type: "search", name, value: parameters.get(name) ?? "", oninput: restart }),
  );
  const [problem, body] = [h("div"), h("div")];
  let [pages, watching] = [1, new AbortController()];

  async function load() {
    const filters = {
      ...query,
      limit: PAGE,
      ...(search.value && { q: search.value }),
      ...(tag.value && { tag: tag.value }),
    };
    const items = [];
    let cursor;
    do {
      const page = await get(`${kind}?${new URLSearchParams({ ...filters, ...(cursor && { cursor }) })}`);
      // Progress is not shown here, and each new drawing would take a row from under a click.
      items.push(...page.items.map(({ progress, ...item }) => item));
      cursor = page.next_cursor;
    } while (cursor && items.length < pages * PAGE);
    return { items, hasMore: Boolean(cursor) };
  }

  function draw({ items, hasMore }) {
    const none =
      search.value || tag.value
        ? quiet("Nothing matches.")
        : quiet("There are none yet. ", empty[0], link(empty[2], empty[1]), ".");
    const more = hasMore && row(button("Show more", () => ((pages += 1), void restart())));
    fill(
      body,
      items.length
        ? [
            table(
              ["Name", ...headers, "Created", ""],
              items.map((item) => cellsOf(kind, item, restart)),
            ),
            more,
          ]
        : none,
    );
  }

  async function restart() {
    watching.abort();
    watching = new AbortController();
    for await (const answer of watch(load, 2, AbortSignal.any([signal, watching.signal]))) {
      fill(problem, answer instanceof Error && failure(answer));
      if (!(answer instanceof Error)) draw(answer);
    }
  }

  fill(
    view,
    h("h1", {}, title),
    await form?.(),
    card(isNamed && row(field("Search", search), field("Tag", tag)), problem, body),
  );
  await restart();
}

function cellsOf(kind, item, onremove) {
  const route = `${kind}/${encodeURIComponent(item.id ?? item.name)}`;
  async function remove() {
    if (!confirm(`Delete ${titleOf(item)}? This cannot be undone.`)) return;
    await send("DELETE", route);
    onremove();
  }
  const name = LISTS[kind].hasNoScreen ? text(titleOf(item)) : link(route, text(titleOf(item)));
  return [
    [name, tagLinks(kind, item.tags)],
    ...LISTS[kind].cells(item),
    when(item.created_at),
    button("Delete", remove, "small"),
  ];
}
