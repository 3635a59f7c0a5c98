// How things stand. Each tone has a shape and words, as well as a colour.

import { element, svg, withAttributes } from "./dom.js";

const CIRCLE = "M10 1a9 9 0 100 18 9 9 0 000-18z";
const ICONS = {
  bad: ["M6.3 1h7.4L19 6.3v7.4L13.7 19H6.3L1 13.7V6.3z", "M7 7l6 6m0-6l-6 6"],
  warning: ["M10 .5L20 18.5H0z", "M10 7.5V12m0 3.2v.1"],
  good: [CIRCLE, "M6 10.5l3 3 5-6"],
  unknown: [CIRCLE, "M7.5 7.5a2.5 2.5 0 114 2c-1 .7-1.5 1-1.5 2m0 3v.1"],
  waiting: [CIRCLE, "M10 5.5V10l3 2"],
  neutral: [CIRCLE, "M6.5 10h7"],
};

export function icon(tone) {
  const paths = ICONS[tone].map((d) => withAttributes(svg("path"), { d }));
  return withAttributes(svg(`svg.icon.${tone}`, paths), {
    viewBox: "0 0 20 20",
    "aria-hidden": true,
  });
}

export function heading(title, ...lines) {
  const h1 = withAttributes(element("h1", title), { tabindex: -1 });
  const paragraphs = lines.filter(Boolean).map((line) => element("p", line));
  return element("div.heading", h1, paragraphs);
}

/** The answer in one glance: `verdict("good", "Healthy", "Nothing failed.")`. */
export const verdict = (tone, title, ...lines) =>
  element(`header.verdict.${tone}`, icon(tone), heading(title, ...lines));

export const badge = (tone, label) => element(`span.badge.${tone}`, icon(tone), label);

export const notice = (tone, title, ...rest) =>
  element(`div.notice.${tone}`, icon(tone), element("div", element("b", title), " ", rest));
