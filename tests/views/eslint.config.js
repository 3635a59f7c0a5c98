// Run from the repository's root, by `make test-views`.

import js from "@eslint/js";
import globals from "globals";

const PARSES_MARKUP =
  "/^(innerHTML|outerHTML|insertAdjacentHTML|srcdoc|setHTML|setHTMLUnsafe|parseHTMLUnsafe|" +
  "createContextualFragment|parseFromString|write|writeln|execCommand)$/";
const message = "Strangers' text must stay text. Build elements with dom.js.";
const NETWORK = ["fetch", "XMLHttpRequest", "WebSocket", "EventSource", "Worker", "open"];

export default [
  { ignores: [".venv", "tests/interop"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-nested-ternary": "error", "prefer-const": "error" } },
  {
    files: ["hookdeck_mcp/**/*.js", "plugins/**/*.js"],
    languageOptions: { globals: globals.browser },
    linterOptions: { noInlineConfig: true },
    rules: {
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-new-func": "error",
      "no-script-url": "error",
      "no-restricted-globals": ["error", ...NETWORK],
      "no-restricted-syntax": [
        "error",
        { selector: `Identifier[name=${PARSES_MARKUP}]`, message },
        { selector: `Literal[value=${PARSES_MARKUP}]`, message },
        { selector: "ImportExpression", message: "A view loads nothing." },
      ],
    },
  },
  {
    files: ["tests/views/**/*.js"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
