import { dirname, relative, resolve, sep } from "node:path";
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

/** The folders of shared/, from the bottom up. Each may import only those before it. */
const LAYERS = [
  "base",
  "aws-auth",
  "expr",
  "kubernetes",
  "helm",
  "kargo",
  "config",
  "kinds",
  "manifests",
  "engine",
  "right-sizing",
  "workloads",
  "egress",
  "server",
  "controller",
  "lambda",
];

/** Why `from` may not import `to`, if it may not. Both are paths from the project's root, split into parts. */
function objection(from, to) {
  if (to[0] === "test") return "Source does not import tests.";
  if (from[0] === "shared") {
    if (to[0] !== "shared") return "shared/ imports only itself.";
    const unknown = [from[1], to[1]].find((folder) => !LAYERS.includes(folder));
    if (unknown) return `shared/${unknown} is not a layer. Add it to LAYERS in eslint.config.js.`;
    if (LAYERS.indexOf(to[1]) > LAYERS.indexOf(from[1]))
      return `shared/${from[1]} may not import shared/${to[1]}, which is a higher layer.`;
  }
  if (from[0] === "functions" && to[0] !== "shared") {
    if (to[0] !== "functions") return "A function imports only itself and shared/.";
    // The only file directly under functions/ is the registry.
    if (from.length > 2 && from[1] !== to[1]) return "Functions meet through runs and shared/kinds, never by import.";
  }
  if (from[0] !== "functions" && to[0] === "functions" && to.length > 2 && to[2] !== "index.ts")
    return `${from[0]}/ may import only a function's index.ts, or the registry.`;
  if (from[0] === "infra" && to[0] === "cli") return "infra/ does not import cli/.";
  if (from[0] === "cli" && to[0] === "infra") return "cli/ does not import infra/: it must work without CDK.";
  return undefined;
}

const importDirection = {
  meta: { type: "problem", schema: [] },
  create(context) {
    const parts = (path) => relative(import.meta.dirname, path).split(sep);
    const check = ({ source }) => {
      if (typeof source?.value !== "string" || !source.value.startsWith(".") || source.value.endsWith(".json")) return;
      const message = objection(parts(context.filename), parts(resolve(dirname(context.filename), source.value)));
      if (message) context.report({ node: source, message });
    };
    return { "ImportDeclaration, ImportExpression, ExportNamedDeclaration, ExportAllDeclaration": check };
  },
};

export default defineConfig(
  { ignores: ["dist", "cdk.out"] },
  js.configs.recommended,
  {
    files: ["**/*.{js,cjs}"],
    languageOptions: { globals: { process: "readonly", console: "readonly", URL: "readonly", Buffer: "readonly" } },
  },
  {
    files: ["**/*.{ts,tsx}"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      eqeqeq: "error",
      "no-eval": "error",
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/no-unused-vars": [
        "error",
        { ignoreRestSiblings: true, ignoreUsingDeclarations: true, argsIgnorePattern: "^_" },
      ],
      "@typescript-eslint/no-invalid-void-type": ["error", { allowAsThisParameter: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true, allowBoolean: true }],
      "@typescript-eslint/switch-exhaustiveness-check": ["error", { considerDefaultExhaustiveForUnions: true }],
    },
  },
  {
    files: ["{cli,functions,infra,shared}/**/*.{ts,tsx}"],
    plugins: { podless: { rules: { "import-direction": importDirection } } },
    rules: {
      "podless/import-direction": "error",
      "no-restricted-syntax": [
        "error",
        {
          selector: "ImportExpression[source.value=/^(?!\\.|node:)/]",
          message:
            "Load a file of ours that imports the package. Bundled, a package loaded this way is not pruned, and if it is CommonJS it loses its named exports.",
        },
      ],
      "@typescript-eslint/explicit-function-return-type": ["error", { allowExpressions: true }],
    },
  },
  {
    files: ["{functions,shared}/**/*.ts"],
    ignores: ["functions/*/handler.ts"],
    rules: {
      "no-restricted-properties": [
        "error",
        { object: "process", property: "env", message: "Only a handler.ts and the CLI read the environment." },
      ],
    },
  },
  {
    // Tests carry no annotations, poke at parsed JSON and take fixtures apart. The rules about promises and dead code still apply.
    files: ["test/**/*.ts"],
    rules: Object.fromEntries(
      [
        "no-explicit-any",
        "no-non-null-assertion",
        "no-unsafe-argument",
        "no-unsafe-assignment",
        "no-unsafe-call",
        "no-unsafe-member-access",
        "no-unsafe-return",
        "require-await",
        "restrict-plus-operands",
        "restrict-template-expressions",
        "unbound-method",
      ].map((rule) => [`@typescript-eslint/${rule}`, "off"]),
    ),
  },
);
