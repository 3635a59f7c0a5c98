// Reads a list of [value, filter] pairs, and prints the verdicts of Gateway's own matcher.
import { json } from "node:stream/consumers";
import library from "simple-json-match";

const pairs = await json(process.stdin);
console.log(JSON.stringify(pairs.map(([value, filter]) => library.default(value, filter))));
