// Totals as horizontal bars, which leaves room for long names.

import { element } from "./dom.js";
import { number } from "./format.js";
import { tickLabel, ticks } from "./scale.js";

/** Each bar is `{ name, tone, value }`. */
export function barChart(bars, unit) {
  const marks = ticks(bars.map((bar) => bar.value));
  const rows = bars.map(({ name, tone, value }) => {
    const bar = element(`i.${tone ?? "waiting"}`);
    bar.style.width = `${(100 * value) / marks.at(-1)}%`;
    bar.title = `${name}: ${number(value)} ${unit}`;
    return element("li", element("span", name), element("b", number(value)), element("div", bar));
  });
  const labels = marks.map((mark) => element("span", tickLabel(mark)));
  return element("div.bars", element("ol", rows), element("div.axis.small.muted", labels));
}
