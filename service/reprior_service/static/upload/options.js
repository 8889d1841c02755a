// Controls for how a file is read. Each change reads it again.

import { html } from "htm/preact";
import { parsed, textOf, UPLOAD_FIELDS } from "../api/schema.js";
import { Option } from "../forms/options.js";
import { fieldTitle } from "../forms/titles.js";
import { columnsOf, withOption } from "./columns.js";

/** With `hints`, a field that has none there gets none.
 * @param {{upload: import("./use-upload.js").Upload, names: string[], hints?: Values, fileTitle?: string}} props */
export function UploadOptions({ upload, names, hints, fileTitle }) {
  const { dataset, options } = upload;
  // The controls show what the service found. Classes are only its default, which the user may have to confirm.
  const found = {
    label_column: dataset?.columns?.find(({ type }) => type === "label")?.name,
    label_kind: dataset?.label_kind === "class" ? null : dataset?.label_kind,
  };
  return names.map((name) => {
    const field = UPLOAD_FIELDS[name];
    const onChange = (text) => upload.change(withOption(options, name, parsed(field, text)));
    return html`
      <${Option} key=${name} name=${name} field=${field} columns=${columnsOf(dataset)} isLazy
        title=${fileTitle && `${fileTitle}: ${fieldTitle(name)}`} hint=${hints && (hints[name] ?? "")}
        text=${textOf(options[name] ?? found[name])} onChange=${onChange} />`;
  });
}
