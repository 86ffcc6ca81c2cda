// This runs from the repository's root, to reach the results view in the Python package as well.
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default defineConfig(js.configs.recommended, ts.configs.strictTypeChecked, {
  languageOptions: {
    parserOptions: { project: ["tsconfig.json", "webview/tsconfig.json"], tsconfigRootDir: import.meta.dirname },
  },
  rules: {
    "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    "no-restricted-properties": ["error", ...MARKUP.map((property) => ({ property, message: "Text stays text." }))],
    // tsc knows the globals.
    "no-undef": "off",
  },
});
