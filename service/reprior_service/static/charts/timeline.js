// A figure over time, with its interval as a band. It is drawn at its real width, so its text never shrinks.

import { html } from "htm/preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { span } from "../ui/format.js";
import { scaleOf } from "./scale.js";

const MARGINS = { left: 52, right: 16, top: 12, bottom: 28 };
const SPARK_MARGINS = { left: 6, right: 6, top: 6, bottom: 6 };
const PIXELS_PER_LETTER = 7;
const LEAST_PIXELS_PER_MARK = 10;

/**
 * @typedef {object} Point
 * @property {string} title
 * @property {number} time On any even scale.
 * @property {number} value
 * @property {Api.Interval | null} [interval]
 * @property {string} [look] A class of its mark, such as `hollow`.
 */
/**
 * @typedef {object} TimelineProps
 * @property {string} title
 * @property {Point[]} points
 * @property {import("../figures/subject.js").Subject} subject
 * @property {number} [height]
 * @property {boolean} [isSpark] It then has no axes.
 * @property {boolean} [hasMarks]
 * @property {number[]} [limits] Values that rules watch.
 * @property {number[]} [events] Times at which something happened.
 * @property {(point: Point) => void} [onPick]
 */

/** @param {TimelineProps} props */
export function Timeline(props) {
  const box = useRef(/** @type {HTMLElement | null} */ (null));
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry.contentRect.width));
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  const { height = 260 } = props;
  return html`
    <div class="timeline" ref=${box} style=${{ height: `${height}px` }}>
      ${width > 0 && props.points.length > 0 && html`<${Plot} ...${props} width=${width} height=${height} />`}
    </div>`;
}

/** @param {TimelineProps & {width: number, height: number}} props */
function Plot({ title, points, subject, width, height, isSpark, hasMarks = true, limits = [], events = [], onPick }) {
  const { left, right, top, bottom } = isSpark ? SPARK_MARGINS : MARGINS;
  const values = [...points.flatMap(({ value, interval }) => interval ?? value), ...limits];
  const scale = scaleOf(subject.isMean || isSpark ? values : [0, ...values], height < 200 ? 2 : 4);
  const start = points[0].time;
  const length = points[points.length - 1].time - start;
  const x = (time) => left + (length ? (time - start) / length : 0.5) * (width - left - right);
  const y = (value) => height - bottom - scale.at(value) * (height - top - bottom);
  const level = (look, value) => html`<path class=${look} d="M${left} ${y(value)}H${width - right}" />`;
  const edge = (end) => points.map(({ time, value, interval }) => [x(time), y(interval?.[end] ?? value)]);

  const tick = (value) => html`
    ${level("grid", value)}
    <text class="end" x=${left - 10} y=${y(value) + 4}>${subject.writeTick(value)}</text>`;
  const timeTitle = (point) => {
    const reach = (point.title.length * PIXELS_PER_LETTER) / 2;
    const middle = Math.min(Math.max(x(point.time), reach), width - reach);
    return html`<text class="middle" x=${middle} y=${height - 6}>${point.title}</text>`;
  };
  const mark = (point) => {
    const { title, time, value, interval, look = "" } = point;
    return html`
      <g key=${title} class=${onPick ? "pickable" : null} onClick=${() => onPick?.(point)}>
        <title>${title}: ${subject.write(value)}${interval && ` (${span(interval, subject.write)})`}</title>
        ${
          interval &&
          points.length === 1 &&
          html`<path class="range" d="M${x(time)} ${y(interval[0])}V${y(interval[1])}" />`
        }
        <circle class="target ${look}" cx=${x(time)} cy=${y(value)} r="11" />
        <circle class="mark ${look}" cx=${x(time)} cy=${y(value)} r=${isSpark ? 3 : 4.5} />
      </g>`;
  };
  const hasRoomForMarks = hasMarks && !isSpark && width / points.length > LEAST_PIXELS_PER_MARK;
  return html`
    <svg width=${width} height=${height} role="img" aria-label=${title}>
      ${!isSpark && [scale.ticks.map(tick), spacedOut(points, x).map(timeTitle)]}
      <polygon class="band" points=${[...edge(0), ...edge(1).reverse()].join(" ")} />
      ${limits.map((value) => level("limit", value))}
      ${events.map((time) => html`<path class="event" d="M${x(time)} ${top}V${height - bottom}" />`)}
      <polyline class="line" points=${points.map(({ time, value }) => [x(time), y(value)]).join(" ")} />
      ${(hasRoomForMarks ? points : points.slice(-1)).map(mark)}
    </svg>`;
}

/** The points whose titles fit side by side, from the latest back.
 * @param {Point[]} points @param {(time: number) => number} x */
function spacedOut(points, x) {
  const kept = [];
  for (const point of points.toReversed()) {
    const room = 1.5 * point.title.length * PIXELS_PER_LETTER;
    if (!kept.length || x(kept.at(-1).time) - x(point.time) > room) kept.push(point);
  }
  return kept;
}
