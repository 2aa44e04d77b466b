import js from "@eslint/js";

const parsesMarkup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc"];

export default [
  js.configs.recommended,
  {
    rules: {
      // The type checker knows the browser's names.
      "no-undef": "off",
      eqeqeq: "error",
      "no-eval": "error",
      "no-implied-eval": "error",
      "no-var": "error",
      "prefer-const": "error",
      // A workload's text must never be parsed as markup.
      "no-restricted-properties": ["error", ...parsesMarkup.map((property) => ({ property }))],
    },
  },
];
