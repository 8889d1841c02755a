// A report from the service, in a frame that is as tall as it is.

import { send } from "./api.js";
import { h } from "./dom.js";

export async function reportFrame(route) {
  const srcdoc = await (await send("GET", route)).text();
  // No script runs in it. It shares our origin only so that its height can be read.
  const frame = h("iframe", { sandbox: "allow-same-origin", title: "Report", srcdoc });
  frame.onload = () => {
    const content = frame.contentDocument.documentElement;
    new ResizeObserver(() => (frame.height = content.offsetHeight + 4)).observe(content);
  };
  return frame;
}
