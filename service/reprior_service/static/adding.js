// Forms above a list, for what is uploaded and not made by a job.

import { formOf, post } from "./api.js";
import { button, card, field, go, h, row } from "./dom.js";
import { Fields, propertiesOf } from "./fields.js";

export function importModel() {
  const file = h("input", { type: "file", name: "file" });
  const send = async () => go(`models/${(await post("models", formOf({ file: file.files[0] }))).id}`);
  return card(
    row(
      field("A model.zip from elsewhere", file),
      button("Import", () => (file.files.length ? send() : file.click())),
    ),
  );
}

export async function addClassifier() {
  const titles = { hub: "Or a hub's model", classes: "Its classes, in order" };
  const fields = new Fields(await propertiesOf("classifiers"), { titles, summary: "More about it" });
  const file = h("input", { type: "file", name: "file" });
  fields.main.prepend(field("An ONNX graph", file));
  const send = () => post("classifiers", formOf({ ...fields.values, file: file.files[0] }));
  return card(fields.main, fields.more, row(button("Add", send)));
}
