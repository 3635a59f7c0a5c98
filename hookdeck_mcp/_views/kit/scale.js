// Round values for an axis.

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const tickLabel = (value) => COMPACT.format(value);

/** From zero to at least the largest value. Whole numbers get whole ticks. */
export function ticks(values) {
  const largest = values.reduce((a, b) => Math.max(a, b), 0) || 1;
  const rough = Math.max(largest / 4, values.every(Number.isInteger) ? 1 : 0);
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  const step = magnitude * [1, 2, 5, 10].find((factor) => factor * magnitude >= rough);
  return Array.from({ length: Math.ceil(largest / step) + 1 }, (_, index) => index * step);
}
