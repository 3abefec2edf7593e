import { writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { describe, expect, it } from "vitest";
import { succeed } from "../../lab/child.ts";
import { runCli } from "../../lab/cli.ts";
import { ROOT, scratchFile } from "../../lab/folders.ts";
import { lacks, programPath } from "../../lab/programs.ts";

const FISH = { command: "fish", packages: ["fish", "zsh"] };
const ZSH = { ...FISH, command: "zsh" };

const folder = dirname(scratchFile("podless.yaml", "clusters: { prod: {}, preview: {}, staging: {} }"));
writeFileSync(join(folder, "podless"), `#!/bin/sh\nexec '${process.execPath}' '${ROOT}/dist/cli/podless.js' "$@"\n`, {
  mode: 0o755,
});
const options = { cwd: folder, env: { PATH: folder + delimiter + process.env.PATH, HOME: folder } };

/** What each shell offers for a line. Zsh completes only in a terminal, so its `compadd` is played. */
const SHELLS = {
  bash: (line: string) =>
    succeed(
      "bash",
      [
        "-c",
        `eval "$(podless completion bash)"; COMP_WORDS=(${line}''); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _podless; printf '%s\\n' "\${COMPREPLY[@]}"`,
      ],
      options,
    ),
  zsh: async (line: string) =>
    succeed(
      await programPath(ZSH),
      [
        "-c",
        `compdef() { :; }; compadd() { print -l -- \${(P)2}; }; eval "$(podless completion zsh)"; words=(${line}''); CURRENT=$#words; _podless`,
      ],
      options,
    ),
  fish: async (line: string) =>
    succeed(
      await programPath(FISH),
      ["--no-config", "-c", `podless completion fish | source; complete -C '${line}'`],
      options,
    ),
};

describe.skipIf(lacks(FISH))("podless completion", () => {
  describe.each(Object.entries(SHELLS))("in %s", (_, offers) => {
    it.each([
      ["podless ana", ["analyze"]],
      ["podless chaos p", ["pause", "plan"]],
      ["podless chaos run --dr", ["--dry-run"]],
      ["podless analyze -o ", ["json", "yaml"]],
      ["podless doctor --cluster pr", ["preview", "prod"]],
    ])("completes %j", async (line, expected) => {
      expect((await offers(line)).trim().split("\n").sort()).toEqual(expected);
    });
  });

  it("leaves a file's name to the shell", async () => {
    expect(await SHELLS.bash("podless analyze podless.y")).toBe("\n");
    expect(await SHELLS.fish("podless analyze podless.y")).toBe("podless.yaml\n");
  });

  it.each([[[]], [["powershell"]]])("names the shells that it knows, for %j", async (args) => {
    const { code, stderr } = await runCli(["completion", ...args]);
    expect([code, stderr]).toEqual([2, expect.stringContaining("bash, zsh, fish")]);
  });
});
