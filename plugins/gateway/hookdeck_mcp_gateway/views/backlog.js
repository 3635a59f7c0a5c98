import { details, missingParts, moreRows, trend } from "hookdeck-mcp/details.js";
import { element } from "hookdeck-mcp/dom.js";
import { count, duration, lookUp, nameOf, records, words } from "hookdeck-mcp/format.js";
import { verdict } from "hookdeck-mcp/status.js";
import { table, titled } from "hookdeck-mcp/table.js";
import { STATUSES } from "./evidence.js";

const COLUMNS = [
  { title: "Destination", cell: (row) => titled(nameOf(row.destination), statuses(row)) },
  { title: "Waiting", cell: (row) => row.depth, isNumber: true },
  { title: "Oldest", cell: oldest, isNumber: true },
  { title: "Why", cell: (row) => words(row.reason ?? "unknown") },
  { title: "Trend", cell: (row) => element("div.row.warning", trend(row.trend), row.direction) },
];
const IN_COLUMNS = /^(kind|destination|by_status|depth|oldest_age_seconds|reason|trend|direction)$/;

export function drawBacklog(data) {
  const rows = records(data.destinations);
  const below = (row) =>
    details(Object.fromEntries(Object.entries(row).filter(([name]) => !IN_COLUMNS.test(name))));
  return [
    backlogVerdict(data, rows),
    missingParts(data.missing),
    table(COLUMNS, rows, below),
    moreRows(data, data.destinations),
  ];
}

function backlogVerdict({ status, waiting }, rows) {
  if (status === "empty") return verdict("good", "Nothing is waiting", "Every queue is empty.");
  if (status !== "backlog") {
    return verdict("unknown", "Unknown", "No backlog was found, but this is no all-clear.");
  }
  const growing = rows.filter((row) => row.direction === "growing");
  const names = growing.map((row) => nameOf(row.destination)).join(", ");
  return verdict("warning", `${count(waiting, "event")} waiting`, names && `Growing at ${names}`);
}

function oldest({ oldest_age_seconds: seconds }) {
  return seconds === undefined ? null : duration(seconds);
}

function statuses(row) {
  const parts = Object.entries(row.by_status ?? {}).map(
    ([status, amount]) => `${amount} ${lookUp(STATUSES, status)?.label ?? status}`,
  );
  return parts.join(", ");
}
