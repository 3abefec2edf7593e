import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { workflowText } from "../../cli/commands/suggest/documents.ts";
import { start } from "../lab/child.ts";
import { ROOT, scratchFolder } from "../lab/folders.ts";
import { lacks, programPath } from "../lab/programs.ts";

const ACTIONLINT = { command: "actionlint", packages: ["actionlint", "shellcheck"] };

const filesIn = (folder: string, ending: RegExp) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: "utf8" }).flatMap((name) =>
    ending.test(name) ? join(folder, name) : [],
  );
const textOf = (file: string) => readFileSync(join(ROOT, file), "utf8");

const WORKFLOWS = [
  ...[".github/workflows", "examples"]
    .flatMap((folder) => filesIn(folder, /\.ya?ml$/))
    .map((file) => [file, textOf(file)]),
  ...["README.md", ...filesIn("docs", /\.md$/)].flatMap((page) =>
    [...textOf(page).matchAll(/^```yaml\n([^]*?)^```$/gm)].map(([, text]) => [page, text]),
  ),
  ["podless suggest", workflowText({ type: "deployment", namespace: "shop", name: "checkout" }, "prod")],
].filter(([, text]) => /^jobs:/m.test(text!)) as [string, string][];

/** In a repository that holds our action, so that actionlint also checks the inputs and outputs that a step uses. */
async function actionlint(workflow: string) {
  const repository = scratchFolder("repository");
  mkdirSync(join(repository, ".git"));
  for (const path of ["action.yml", "action", ".github"])
    cpSync(join(ROOT, path), join(repository, path), { recursive: true });
  const file = ".github/workflows/checked.yaml";
  writeFileSync(join(repository, file), workflow.replace(/OWNER\/podless@\S+/g, "./"));
  const shellcheck = await programPath({ ...ACTIONLINT, command: "shellcheck" });
  return start(await programPath(ACTIONLINT), [`-shellcheck=${shellcheck}`, "-pyflakes=", file], { cwd: repository })
    .exited;
}

describe.skipIf(lacks(ACTIONLINT))("actionlint", () => {
  it.each(WORKFLOWS)("finds nothing in the workflow of %s", async (_, workflow) => {
    expect(await actionlint(workflow)).toMatchObject({ code: 0, stdout: "" });
  });

  it("would find an input that the action does not have", async () => {
    const [, workflow] = WORKFLOWS.find(([file]) => file === "docs/guides/first-gate.md")!;
    expect((await actionlint(workflow.replace("command:", "comand:"))).stdout).toContain(
      'input "comand" is not defined',
    );
  });
});
