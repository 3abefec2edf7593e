import { ESLint } from "eslint";
import ts from "typescript-eslint";
import { expect, it } from "vitest";
import { ROOT } from "./lab/folders.ts";

const eslint = new ESLint({
  cwd: ROOT,
  // The files below are not on disk, so they have no type information.
  overrideConfig: ts.configs.disableTypeChecked,
  ruleFilter: ({ ruleId }) => ruleId === "podless/import-direction",
});

it.each([
  ["shared/engine/new.ts", 'import "../base/time.ts";', undefined],
  ["shared/base/new.ts", 'import "../engine/step.ts";', "shared/base may not import shared/engine"],
  ["shared/kinds/new.ts", 'export type { Log } from "../lambda/telemetry.ts";', "is a higher layer"],
  ["shared/engine/new.ts", 'await import("../controller/handle.ts");', "is a higher layer"],
  ["shared/misc/new.ts", 'import "../base/time.ts";', "shared/misc is not a layer"],
  ["cli/new.ts", 'import "../functions/chaos/index.ts";', undefined],
  ["cli/new.ts", 'import "../functions/registry.ts";', undefined],
  ["cli/new.ts", 'import "../functions/chaos/lock.ts";', "only a function's index.ts"],
  ["functions/api/new.ts", 'import "../chaos/index.ts";', "never by import"],
])("the linter judges the import in %s of %s", async (filePath, code, complaint) => {
  const [result] = await eslint.lintText(code, { filePath });
  expect(result!.messages.map(({ message }) => message)).toEqual(complaint ? [expect.stringContaining(complaint)] : []);
});
