// Queue one job, or one for each period of a file.

import { html } from "htm/preact";
import { post, routeOf } from "../../api/requests.js";
import { confirmed } from "../../ui/dialog.js";
import { own } from "../../ui/parts.js";
import { mayTakePlace } from "../series/place.js";
import { requestOf } from "./request.js";

/** Resolves to null if the user thought better of it. A file that was split into periods has no one `job`.
 * @param {Values} fields @param {import("../series/place.js").Place} place
 * @returns {Promise<{job?: Api.Job} | null>} */
export async function submitJob(fields, place) {
  const request = requestOf({ ...fields, ...place.split });
  if (place.split && !place.period) {
    await split(place.series, request);
    return {};
  }
  const joining = await mayTakePlace(place);
  return joining && { job: await post("jobs", { ...request, ...joining }) };
}

/** The periods that exist are left as they are. The user is then asked whether to replace them.
 * @param {string} series @param {Values} request */
async function split(series, request) {
  /** @type {{items: Api.Job[], skipped: string[]}} */
  const { items, skipped } = await post(routeOf("series", series, "periods"), request);
  if (!skipped.length) return;
  const details = html`
    <p>${items.length ? "The file's new periods have been added." : "The file has no new period."}</p>
    <p>
      It also has rows of ${own(skipped.join(", "))}, which the series has already, and which were left as they are.
    </p>
    <p>Replacing a period drops its labels, unless its rows are the same.</p>`;
  if (await confirmed("Replace the periods that exist?", details, "Replace them")) {
    for (const period of skipped) await post("jobs", { ...request, series, period, replace: true });
  }
}
