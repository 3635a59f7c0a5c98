import { details, missingParts, moreRows } from "hookdeck-mcp/details.js";
import { element } from "hookdeck-mcp/dom.js";
import { count, number, records, time } from "hookdeck-mcp/format.js";
import { verdict } from "hookdeck-mcp/status.js";
import { table, titled } from "hookdeck-mcp/table.js";
import { addressOf, atLeast } from "./evidence.js";

const COLUMNS = [
  { title: "Tenant", cell: (row) => titled(row.tenant_id, addressOf(row.destination)) },
  { title: "Failed", cell: (row) => row.failed, isNumber: true },
  { title: "Never attempted", cell: (row) => row.never_attempted, isNumber: true },
  { title: "Cause", cell: (row) => row.cause },
  { title: "Oldest", cell: (row) => row.oldest?.time },
];

export function drawUndelivered(data) {
  const below = ({ disabled_at, deleted }) => details({ disabled_at, deleted });
  return [
    undeliveredVerdict(data),
    missingParts(data.missing),
    table(COLUMNS, records(data.destinations), below),
    details({ next: data.next, then: data.then }),
    moreRows(data, data.destinations),
  ];
}

function undeliveredVerdict(data) {
  const { undelivered, failed = 0, never_attempted: unattempted = 0 } = data;
  const since = element("span.small.muted", `Checked from ${time(data.since)} to now`);
  if (undelivered > 0) {
    const title = `${atLeast(data)}${count(undelivered, "event")} undelivered`;
    const split = `${number(failed)} failed, ${number(unattempted)} never attempted`;
    return verdict("bad", title, split, since);
  }
  if (undelivered === 0 && !data.lower_bound && !data.missing) {
    return verdict("good", "Nothing is undelivered", since);
  }
  return verdict("unknown", "Unknown", "None was found, but the search is not complete.", since);
}
