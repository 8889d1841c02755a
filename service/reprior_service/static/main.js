// The part of the address after # chooses the view: #/jobs, or #/jobs/ID.

import { showAudit } from "./audit.js";
import { showDataset } from "./dataset.js";
import { failure, fill, h } from "./dom.js";
import { showJob } from "./job.js";
import { showList } from "./lists.js";
import { showModel } from "./model.js";
import { showStart } from "./start.js";
import { showStream } from "./stream.js";

const VIEWS = { datasets: showDataset, jobs: showJob, audits: showAudit, models: showModel, streams: showStream };
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const [, kind = "", id] = location.hash.match(/^#\/(datasets|jobs|audits|models|streams)(?:\/(\w[\w.-]*))?$/) ?? [];
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#/${kind}` ? "page" : null;
  // Each view has an element of its own, so a late answer cannot draw over the next one.
  const view = h("div");
  fill(document.querySelector("main"), view);
  try {
    await (id ? VIEWS[kind](view, id, leaving.signal) : kind ? showList(view, kind) : showStart(view));
  } catch (error) {
    fill(view, failure(error));
  }
}

addEventListener("hashchange", show);
// A file that misses its place would replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.target.type === "file" || event.preventDefault());
}
show();
