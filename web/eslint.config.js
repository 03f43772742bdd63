import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import typescript from "typescript-eslint";

export default typescript.config(
  { ignores: ["eslint.config.js"] },
  js.configs.recommended,
  typescript.configs.recommendedTypeChecked,
  hooks.configs["recommended-latest"],
  { languageOptions: { parserOptions: { projectService: true } } },
);
