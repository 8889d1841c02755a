// A stream: its proportions over time, its alerts, and its snapshots. News changes the figures, and moves no control.

import { html } from "htm/preact";
import { useAnswer } from "../../api/answers.js";
import { post, routeOf } from "../../api/requests.js";
import { go, linkTo } from "../../app/address.js";
import { Alerts, firingAlerts } from "../../figures/rules.js";
import { Action } from "../../ui/action.js";
import { screenOf } from "../../ui/loaded.js";
import { Warnings } from "../../ui/message.js";
import { NamedHeading } from "../../ui/naming.js";
import { Badge, dotted, Tabs } from "../../ui/parts.js";
import { History } from "./history.js";
import { Snapshots } from "./snapshots.js";

const SECONDS = 2;

/** @param {{id: string}} props */
export function StreamScreen({ id }) {
  const route = routeOf("streams", id);
  /** @type {import("../../api/answers.js").Answer<Api.Stream>} */
  const answer = useAnswer(route, { seconds: SECONDS });
  return screenOf(answer, (stream) => {
    const facts = [
      `method ${stream.method}`,
      html`<a href=${linkTo("models", stream.model_id)}>its model</a>`,
      html`<code>${id}</code>`,
    ];
    const badges = [
      stream.paused && html`<${Badge}>paused<//>`,
      firingAlerts(stream).length > 0 && html`<${Badge} tone="firing">alert<//>`,
    ];
    const switchLearning = () => post(`${route}/${stream.paused ? "resume" : "pause"}`).then(answer.reload);
    const freeze = async () => go(linkTo("models", (await post(`${route}/freeze`, { name: stream.name })).id));
    const tabs = [
      { name: "history", title: "Proportions", view: html`<${History} route=${route} stream=${stream} />` },
      { name: "alerts", title: "Alerts", view: html`<${Alerts} route=${route} owner=${stream} answer=${answer} />` },
      {
        name: "snapshots",
        title: "Snapshots",
        view: html`<${Snapshots} route=${route} onRolledBack=${answer.reload} />`,
      },
    ];
    return html`
      <${NamedHeading} kind="streams" item=${stream} onRenamed=${answer.put} badge=${badges} about=${dotted(facts)}>
        <${Action} onClick=${switchLearning}>${stream.paused ? "Resume learning" : "Pause learning"}<//>
        <${Action} onClick=${freeze}>Freeze as a model<//>
      <//>
      <${Tabs} tabs=${tabs} />
      <${Warnings} notices=${stream.warnings} />`;
  });
}
