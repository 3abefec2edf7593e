import { readdirSync, readFileSync, existsSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { configSchema } from "../../shared/config/config.ts";
import { runCli } from "../lab/cli.ts";
import { ROOT } from "../lab/folders.ts";

const inDocs = readdirSync(join(ROOT, "docs"), { recursive: true, encoding: "utf8" }).flatMap((name) =>
  name.endsWith(".md") ? `docs/${name}` : [],
);
const PAGES = ["README.md", "CONTRIBUTING.md", ...inDocs];
const FENCED = /^ *```(\w*)\n([^]*?)^ *```$/gm;

const textOf = (page: string) => readFileSync(join(ROOT, page), "utf8");
const proseOf = (page: string) => textOf(page).replace(FENCED, "");
const blocksIn = (languages: string[]) =>
  PAGES.flatMap((page) =>
    [...textOf(page).matchAll(FENCED)].flatMap(([, language, code]) =>
      languages.includes(language!) ? { page, code: code! } : [],
    ),
  );

/** As GitHub makes them. */
const anchorsOf = (page: string) =>
  [...proseOf(page).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
    title!
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

describe("the manual", () => {
  it.each(PAGES)("%s links only to what is there", (page) => {
    const links = [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];
    const broken = links.filter(([, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      return !existsSync(join(ROOT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });

  it("is all in its table of contents", () => {
    const unlisted = inDocs.filter((page) => !textOf("docs/README.md").includes(`(${relative("docs", page)})`));
    expect(unlisted).toEqual(["docs/README.md"]);
  });

  it.each(blocksIn(["yaml"]).filter(({ code }) => /^clusters:/m.test(code)))(
    "has a valid configuration in $page",
    ({ code }) => expect(configSchema.safeParse(parse(code)).error).toBeUndefined(),
  );

  const lines = blocksIn(["sh", "console"]).flatMap(({ code }) =>
    [...code.matchAll(/(?:^|\$ |\| |npx )podless ([^|#\n]*)/gm)].map(([, line]) => line!.trim()),
  );
  const commandOf = (line: string) => /^((?:chaos|notify) \w+|\w+)/.exec(line)![0];

  it.each([...new Set(lines.map(commandOf))])("shows only flags that podless %s has", async (command) => {
    const { stdout } = await runCli([...command.split(" "), "--help"]);
    expect(stdout).toContain(`Usage: podless ${command}`);
    const shown = lines
      .filter((line) => commandOf(line) === command)
      .flatMap((line) => line.match(/(?<= )--?[a-z][\w-]*/g) ?? []);
    expect(shown.filter((flag) => !new RegExp(` ${flag}\\b`).test(stdout))).toEqual([]);
  });

  it("shows what podless health prints for its example, which is plain in a CI log too", async () => {
    const line = "health -f examples/stage-health/saved.yaml";
    const { stdout } = await runCli(line.split(" "), { cwd: ROOT, env: { CI: "true" } });
    expect(textOf("docs/reference/stage-health.md")).toContain(`podless ${line}`);
    expect(textOf("docs/reference/stage-health.md")).toContain(`\`\`\`\n${stdout}\`\`\``);
  });

  it("has example templates with nothing for the linter to find", async () => {
    expect(await runCli(["lint", "--strict", "examples"], { cwd: ROOT })).toMatchObject({ code: 0, stdout: "" });
  });
});
