// The end of a long form: its button, what it still lacks, and a refusal with the controls that settle it.

import { html } from "htm/preact";
import { useState } from "preact/hooks";
import { UPLOAD_FIELDS } from "../api/schema.js";
import { setQuery } from "../app/address.js";
import { useWork } from "../ui/action.js";
import { Failure, fieldsNamedIn } from "../ui/message.js";
import { UploadOptions } from "../upload/options.js";
import { offeredFields, QueryOptions } from "./options.js";

/** @param {string} [message] */
export const offerFor = (message) => ({ offer: fieldsNamedIn(message).join(",") || null });

/**
 * @typedef {object} SubmitProps
 * @property {string} action
 * @property {() => Promise<unknown>} onSubmit
 * @property {View[]} lacks The first that is not empty is shown, and holds the form back.
 * @property {Record<string, import("../upload/use-upload.js").Upload>} uploads By their titles.
 * @property {Record<string, Api.Property>} fields
 * @property {string[]} folded The fields that are out of sight unless they are offered here.
 * @property {string[]} [columns]
 */

/** @param {SubmitProps} props */
export function Submit({ action, onSubmit, lacks, uploads, fields, folded, columns }) {
  const { isBusy, error, run } = useWork();
  const [refusedAt, setRefusedAt] = useState("");
  const files = Object.values(uploads);
  const lack = [
    files.some((upload) => upload.isBusy) && "A file is being read.",
    files.some((upload) => upload.isUnsettled) && "Settle the message under the file first.",
    ...lacks,
  ].find(Boolean);

  async function submit() {
    try {
      await onSubmit();
    } catch (refusal) {
      setQuery(offerFor(/** @type {Error} */ (refusal).message));
      setRefusedAt(location.hash);
      throw refusal;
    }
  }

  const offered = offeredFields();
  const ofFiles = offered.filter((name) => Object.hasOwn(UPLOAD_FIELDS, name) && !Object.hasOwn(fields, name));
  const fileOptions = ([title, upload]) =>
    upload.dataset && html`<${UploadOptions} upload=${upload} names=${ofFiles} fileTitle=${title} />`;
  return html`
    ${refusedAt === location.hash && html`<${Failure} error=${error} />`}
    <div class="fields offered">
      <${QueryOptions} fields=${fields} names=${folded.filter((name) => offered.includes(name))} columns=${columns} />
      ${Object.entries(uploads).map(fileOptions)}
    </div>
    <div class="actions">
      <button class="primary large" aria-disabled=${isBusy || Boolean(lack)} onClick=${() => lack || run(submit)}>
        ${action}
      </button>
      <span class="quiet" role="status">${lack}</span>
    </div>`;
}
