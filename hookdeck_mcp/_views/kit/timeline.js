// One thing's way from where it began, along each branch, to where it ended.

import { leftOut } from "./details.js";
import { element } from "./dom.js";
import { count, time } from "./format.js";
import { icon, verdict } from "./status.js";

const WORST_FIRST = ["bad", "warning", "waiting", "unknown", "good", "neutral"];

/** How many branches delivered, and the worst that did not. A partial trace is never "good". */
export function reachVerdict(data, rows, branches, noun, subject) {
  const isWhole = !data.missing && !leftOut(data, rows).length;
  const tones = [...branches.map((each) => each.tone), isWhole ? "neutral" : "unknown"];
  const tone = WORST_FIRST.find((each) => tones.includes(each));
  const worst = tone !== "good" && branches.find((each) => each.tone === tone);
  const delivered = tones.filter((each) => each === "good").length;
  const title = `Reached ${delivered} of ${count(branches.length, noun)}${isWhole ? "" : " shown"}`;
  const why = worst && [element("b", worst.outcome), ` · ${worst.title}`];
  return verdict(tone, title, why, element("span.small.muted", subject));
}

/**
 * The root and each branch are `{ tone, title, at, steps, outcome, body }`, where a step is
 * `{ tone, label, at }`, and `outcome` says where the branch ended and why.
 */
export function timeline(root, branches) {
  const limbs = branches.map((branch) => element("li", stop(branch)));
  return element("section.timeline", root && stop(root), element("ol.branches", limbs));
}

const stamp = (at) => at && element("span.small.muted", time(at, { seconds: true }));

function stop({ tone, title, at, steps = [], outcome, body }) {
  const items = steps.map((step) => element(`li.row.${step.tone}`, step.label, stamp(step.at)));
  const content = element(
    "div.stack.tight",
    element("div.row", element("h2", title), stamp(at)),
    items.length ? element("ol.steps", items) : null,
    outcome && element(`p.outcome.${tone}`, outcome),
    body,
  );
  return element("div.stop", icon(tone), content);
}
