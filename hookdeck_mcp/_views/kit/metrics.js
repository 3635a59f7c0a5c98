// A metrics reply, whose rows are `{ time_bucket, dimensions, metrics }`, as charts and a table.

import { barChart } from "./bar_chart.js";
import { element } from "./dom.js";
import { clock, count, day, lookUp, records, sum, text, time, words } from "./format.js";
import { MAX_SERIES, lineChart } from "./line_chart.js";
import { heading, notice, verdict } from "./status.js";
import { table } from "./table.js";

const MAX_BARS = 15;
const SECONDS = { s: 1, m: 60, h: 3600, d: 86400, w: 604800 };

/**
 * Returns a `draw` for `start`. `measureOf(name, call)` gives `{ unit, isCount, label }`: a bucket
 * with no row is zero for a count, and a gap otherwise. `tones` colours measures and values.
 */
export function metricsDrawing(subject, measureOf, tones) {
  return (data, call) => {
    const rows = records(data.data);
    if (!Array.isArray(data.data)) throw new TypeError("The reply has no rows.");
    if (!data.data.length) {
      return [verdict("neutral", "No data", `No ${subject} match this range and these filters.`)];
    }
    const isWhole = !data.metadata?.truncated && rows.length === data.data.length;
    const granularity = data.metadata?.granularity ?? call.arguments.granularity;
    const times = bucketTimes(rows, granularity);
    const charts = panels(rows, (name) => measureOf(name, call), tones).map((panel) =>
      times.length ? overTime(panel, times, isWhole) : totals(panel),
    );
    const by = dimensionNames(rows).map((name) => words(name).toLowerCase());
    const title = words(subject) + (by.length ? ` by ${by.join(" and ")}` : "");
    const span = `${time(times[0])} to ${time(times.at(-1))}, in buckets of ${granularity}`;
    return [
      heading(title, element("span.muted", times.length ? span : "Totals for the range")),
      !isWhole && notice("warning", "Rows are missing.", "Sums are too low. Narrow the query."),
      charts,
      element("details", element("summary", `Table of ${count(rows.length, "row")}`), list(rows)),
    ];
  };
}

const keysOf = (rows, part) => [...new Set(rows.flatMap((row) => Object.keys(row[part] ?? {})))];
const dimensionNames = (rows) => keysOf(rows, "dimensions");
const timeOf = (row) => Date.parse(row.time_bucket);

/** The buckets that have rows, and the empty ones beside them, so that no line bridges a gap. */
function bucketTimes(rows, granularity) {
  const given = rows.map(timeOf).filter(Number.isFinite);
  const step = parseInt(granularity) * SECONDS[granularity?.at(-1)] * 1000;
  const [first, last] = [Math.min(...given), Math.max(...given)];
  const beside = given.flatMap((at) => [at - step, at + step]);
  const times = new Set([...given, ...beside.filter((at) => at > first && at < last)]);
  return [...times].sort((a, b) => a - b);
}

/** One chart for each unit, or with dimensions for each measure. Its largest series is first. */
function panels(rows, measureOf, tones) {
  const dimensions = dimensionNames(rows);
  const valuesOf = (row) =>
    dimensions.map((name) => String(row.dimensions?.[name] ?? "") || "none");
  const groups = Map.groupBy(rows, (row) => valuesOf(row).join(" · "));
  const series = keysOf(rows, "metrics").flatMap((measure) => {
    const { unit, isCount, label = words(measure) } = measureOf(measure);
    return [...groups].map(([group, members]) => {
      const points = new Map(members.map((row) => [timeOf(row), row.metrics?.[measure] ?? null]));
      const value = sum(members.map((row) => row.metrics?.[measure] ?? 0));
      const tone = lookUp(tones, group || measure);
      return { name: group || label, label, unit, isCount, tone, points, value };
    });
  });
  const byPanel = Map.groupBy(series, (each) => (dimensions.length ? each.label : each.unit));
  return [...byPanel.values()].map((panel) => panel.sort((a, b) => b.value - a.value));
}

function overTime(panel, times, isWhole) {
  const series = panel.slice(0, MAX_SERIES).map((each) => {
    const absent = each.isCount && isWhole ? 0 : null;
    return { ...each, values: times.map((at) => each.points.get(at) ?? absent) };
  });
  return figure(panel, series.length, lineChart(times, series, panel[0].unit));
}

function totals(panel) {
  const measured = panel.filter((each) =>
    [...each.points.values()].some((value) => value !== null),
  );
  const bars = measured.slice(0, MAX_BARS);
  return figure(panel, bars.length, barChart(bars, panel[0].unit));
}

function figure(panel, drawn, chart) {
  const labels = [...new Set(panel.map((each) => each.label))].join(", ");
  const title = element("div.row", element("h2", labels), element("span.muted", panel[0].unit));
  const rest = `The largest ${drawn} of ${panel.length} are drawn. The table has them all.`;
  const note = drawn < panel.length && element("p.small.muted", rest);
  return element("section.chart.stack.tight", title, chart, note);
}

function list(rows) {
  const when = (row) => `${day(timeOf(row))} ${clock(timeOf(row), { seconds: true })}`;
  const hasTimes = rows.every((row) => Number.isFinite(timeOf(row)));
  const columns = [
    ...(hasTimes ? [{ title: "Time (UTC)", cell: when }] : []),
    ...dimensionNames(rows).map((name) => ({
      title: words(name),
      cell: (row) => text(row.dimensions?.[name]),
    })),
    ...keysOf(rows, "metrics").map((name) => ({
      title: words(name),
      cell: (row) => row.metrics?.[name],
      isNumber: true,
    })),
  ];
  return table(columns, rows);
}
