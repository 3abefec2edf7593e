import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { COMMANDS } from "../../cli/commands/commands.ts";
import { ROOT } from "../lab/folders.ts";
import { SURFACE } from "../released/surface.ts";

const reference = (page: string) => readFileSync(join(ROOT, "docs/reference", page), "utf8");

it("the reference has every label and annotation, and no other", async () => {
  const listed = reference("annotations.md").match(/podless\.dev\/[a-z-]+/g)!;
  expect(new Set(listed)).toEqual(new Set(await SURFACE.annotations!()));
});

it("the reference has the type and the fields of each event that the simulations publish", async () => {
  const words = new Set((await SURFACE.events!()).map((entry) => /\w+$/.exec(entry)![0]));
  expect([...words].filter((word) => !reference("events.md").includes(`\`${word}\``))).toEqual([]);
});

it("the reference has every command", () => {
  expect(
    Object.keys(COMMANDS).filter((name) => !new RegExp(`^\\| .*\`${name}[ \`]`, "m").test(reference("cli.md"))),
  ).toEqual([]);
});
