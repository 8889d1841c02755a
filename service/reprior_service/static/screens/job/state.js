// How far a job has come.

import { html } from "htm/preact";
import { Badge } from "../../ui/parts.js";

/** @param {Api.Job} job */
export const isLive = ({ state }) => state === "queued" || state === "running";

/** @param {{job: Api.Job}} props */
export const StateBadge = ({ job }) => html`<${Badge} tone=${job.state}>${job.state}<//>`;
