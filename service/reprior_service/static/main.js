// The part of the address after # chooses the screen: #/jobs, #/jobs?tag=fraud, or #/jobs/ID.

import { showAudit } from "./audit.js";
import { showDataset } from "./dataset.js";
import { failure, fill, h, link, quiet } from "./dom.js";
import { showJob } from "./job.js";
import { LISTS, showList } from "./lists.js";
import { showMeasure } from "./measure.js";
import { showModel } from "./model.js";
import { showSeries } from "./series.js";
import { showStart, showStartFromJob, showStartFromModel } from "./start.js";
import { showStream } from "./stream.js";

const SCREENS = {
  datasets: showDataset,
  jobs: showJob,
  series: showSeries,
  audits: showAudit,
  models: showModel,
  streams: showStream,
  again: showStartFromJob,
  apply: showStartFromModel,
};
let leaving = new AbortController();

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const [, kind = "", id, query] = location.hash.match(/^#\/(\w+)(?:\/([^/?]+))?(?:\?(.*))?$/) ?? [];
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#/${kind}` ? "page" : null;
  // Each screen has an element of its own, so a late answer cannot draw over the next one.
  const [view, list] = [h("div"), Object.hasOwn(LISTS, kind) ? kind : null];
  fill(document.querySelector("main"), view);
  try {
    if (id && Object.hasOwn(SCREENS, kind)) await SCREENS[kind](view, checked(kind, id), leaving.signal);
    else if (list) await showList(view, list, new URLSearchParams(query), leaving.signal);
    else if (kind === "measure") await showMeasure(view);
    else await showStart(view);
  } catch (error) {
    const back = list ? link(list, `Back to the ${list}`) : link("", "Back to the start");
    fill(view, error.status === 404 && h("h1", {}, "It is not here"), failure(error), quiet(back));
  }
}

/** An id goes into a request's path, so a link must not be able to make it another route. */
function checked(kind, id) {
  const text = decodeURIComponent(id);
  if (kind === "series" ? /^[. ]*$/.test(text) : !/^\w[\w.-]*$/.test(text))
    throw new Error("This link is not one of the page's.");
  return text;
}

addEventListener("hashchange", show);
// A file that misses its place would replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.target.type === "file" || event.preventDefault());
}
show();
