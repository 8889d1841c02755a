// Which screen an address gives.

import { html } from "htm/preact";
import { AdaptScreen } from "../screens/adapt/form.js";
import { AuditScreen } from "../screens/audit/screen.js";
import { DatasetScreen } from "../screens/dataset.js";
import { HomeScreen } from "../screens/home.js";
import { JobScreen } from "../screens/job/screen.js";
import { LISTS } from "../screens/lists/kinds.js";
import { ListScreen } from "../screens/lists/screen.js";
import { MeasureScreen } from "../screens/measure.js";
import { ModelScreen } from "../screens/model/screen.js";
import { AddPeriodScreen } from "../screens/series/add-period.js";
import { SeriesScreen } from "../screens/series/screen.js";
import { StreamScreen } from "../screens/stream/screen.js";
import { StartStreamScreen } from "../screens/stream/start.js";
import { Missing } from "../ui/loaded.js";

const FORMS = {
  adapt: AdaptScreen,
  measure: MeasureScreen,
  "add-period": AddPeriodScreen,
  "start-stream": StartStreamScreen,
};
const OBJECTS = {
  datasets: DatasetScreen,
  jobs: JobScreen,
  series: SeriesScreen,
  audits: AuditScreen,
  models: ModelScreen,
  streams: StreamScreen,
};

/** @param {string} path @param {number} visit */
export function screenAt(path, visit) {
  const [kind, part] = path.split("/");
  const id = idIn(part);
  if (!kind) return html`<${HomeScreen} />`;
  // Each visit to a form starts from its address alone, with no file or message left from the one before.
  if (Object.hasOwn(FORMS, kind)) return html`<${FORMS[kind]} key=${visit} />`;
  if (!part && Object.hasOwn(LISTS, kind)) return html`<${ListScreen} key=${path} kind=${kind} />`;
  if (id && Object.hasOwn(OBJECTS, kind)) return html`<${OBJECTS[kind]} key=${path} id=${id} />`;
  return html`<${Missing} message="This link is not one of the page's." />`;
}

/** An id goes into a request's path, where dots or a slash would lead to another route. */
function idIn(part = "") {
  try {
    const id = decodeURIComponent(part);
    return /^[. ]*$|\//.test(id) ? null : id;
  } catch {
    return null;
  }
}
