// A table whose rows become blocks where the page is narrow.

import { element, withAttributes } from "./dom.js";
import { text } from "./format.js";

/**
 * A column is `{ title, cell(row), isNumber }`, where `cell` gives a node or a value.
 * `below(row)` gives what goes under a row, across all columns.
 */
export function table(columns, rows, below = () => []) {
  if (!rows.length) return null;
  const kind = (column) => (column.isNumber ? ".number" : "");
  const titles = columns.map((column) => element(`th${kind(column)}`, column.title));
  const bodies = rows.map((row) => {
    const cells = columns.map((column) => {
      const value = column.cell(row);
      const cell = element(`td${kind(column)}`, value instanceof Node ? value : text(value));
      return withAttributes(cell, { "data-title": column.title });
    });
    const more = element("div.stack.tight", below(row));
    const wide = withAttributes(element("td.below", more), { colspan: columns.length });
    return element("tbody", element("tr", cells), more.firstChild && element("tr", wide));
  });
  return element("table", element("thead", element("tr", titles)), bodies);
}

/** A cell of two lines. */
export const titled = (title, subtitle) =>
  element("div", element("b", title), subtitle && element("div.small.muted", subtitle));
