import js from "@eslint/js";

const GLOBALS = ["Buffer", "URL", "URLSearchParams", "console", "document", "fetch", "innerWidth", "process"];

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    // The tests' scripts, which run under Node and send some functions to a browser.
    files: ["**/*.mjs"],
    languageOptions: { globals: Object.fromEntries(GLOBALS.map((name) => [name, "readonly"])) },
  },
  {
    files: ["**/assets/*.js"],
    rules: {
      // tsc knows the browser's globals, and reports undefined names.
      "no-undef": "off",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "A record's text is untrusted: use textContent.",
        })),
      ],
    },
  },
];
