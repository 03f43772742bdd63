import shared from "../../web/eslint.config.js";

export default [
  { ignores: ["**/dist", "test"] },
  ...shared,
  { languageOptions: { globals: { console: "readonly", process: "readonly" } } },
];
