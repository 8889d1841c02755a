// A report from the service, in a frame that is as tall as it is.

import { html } from "htm/preact";
import { useAnswer } from "../api/answers.js";
import { send } from "../api/requests.js";
import { Loading } from "./loaded.js";
import { Failure } from "./message.js";

const BORDER_PIXELS = 4;

/** @param {string} route */
const loadText = async (route) => (await send("GET", route)).text();

function fitToContent({ target: frame }) {
  const content = frame.contentDocument.documentElement;
  const fit = () => frame.setAttribute("height", content.offsetHeight + BORDER_PIXELS);
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(content);
}

/** No script runs in the frame. It shares our origin only so that its height can be read.
 * @param {{route: string, version?: unknown}} props */
export function Report({ route, version }) {
  const { data, error } = useAnswer(route, { load: loadText, version });
  if (error) return html`<${Failure} error=${error} />`;
  if (!data) return html`<${Loading} />`;
  // A frame that gets another document adds a step to the browser's history. A new frame does not.
  return html`<iframe key=${data} title="Report" sandbox="allow-same-origin" srcdoc=${data} onLoad=${fitToContent} />`;
}
