import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { checkHook } from "../../../functions/helm-test/rules/manifest.ts";
import { CONFIG_MAPS } from "../../../shared/kubernetes/resources.ts";
import { start } from "../../lab/child.ts";
import { lacks, programPath } from "../../lab/programs.ts";
import { podHook } from "./releases.ts";

const WORDS = `. .. ./run -k +. -. e1 1e .e1 1e3 1.e3 1E+3 .5 -.5 5. 1e999 .1_0 ._1 1_000 _1 1_ +_1 0644 0_644 -0644 089 0o17 0O17
  0x1F 0X1f -0x1F 0x 0x_ 0xG 0b101 0B11 -0b11 0b-1 0b2 0xFFFFFFFFFFFFFFFFF 12:30 1:2.5 2030-01-01 2030-01-01T00:00:00Z 1.2.3 1,000
  y Y n N yes Yes YES yEs no on On oN off OFF true True tRue false null Null NULL nULL ~ ~/x = << .Nan inf NaN Infinity`;
const TAGGED = [
  "!!str 1",
  '!!int "3"',
  "!!float 1",
  '!!bool "yes"',
  '!!null ""',
  "!!binary aGk=",
  '"yes"',
  "'0644'",
  "",
];
const generated = fc.sample(
  fc.string({ unit: fc.constantFrom(..."00189._+-eExXob".split("")), minLength: 1, maxLength: 5 }),
  {
    seed: 1,
    numRuns: 3000,
  },
);

const manifestWith = (body: string) => `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: a }\n${body}\n`;

const ours = (manifest: string): any =>
  checkHook({ ...podHook("a"), manifest }, { namespace: "shop", kinds: [CONFIG_MAPS] }).manifest;

async function kubectl(input: string) {
  return start(await programPath("kubectl"), ["label", "--local", "-f", "-", "-o", "json", "a=b"], { input }).exited;
}

describe.skipIf(lacks("kubectl"))("a stored hook's manifest", () => {
  it("has each scalar read as kubectl reads it", async () => {
    const scalars = [...WORDS.split(/\s+/), ...TAGGED, ...generated.filter((text) => text !== "-")];
    const manifest = manifestWith(`values:\n${scalars.map((text) => `  - ${text}`).join("\n")}`);
    // JavaScript writes a negative zero as 0, and Go as -0.
    const named = ({ values }: any) => scalars.map((text, index) => `${text} is ${JSON.stringify(values[index])}`);
    expect(named(ours(manifest))).toEqual(named(JSON.parse((await kubectl(manifest)).stdout)));
  });

  it("has its keys and merges read as kubectl reads them", async () => {
    const manifest = manifestWith("base: &base { .: a, yes: b, 0644: c, e1: d }\nvalues: { <<: *base, e1: own }");
    expect(ours(manifest).values).toEqual(JSON.parse((await kubectl(manifest)).stdout).values);
  });

  it.each([".inf", "-.Inf", ".NaN"])("is refused for %s, as by kubectl", async (text) => {
    const manifest = manifestWith(`values: [${text}]`);
    expect((await kubectl(manifest)).stderr).toContain("unsupported value");
    expect(() => ours(manifest)).toThrow("not valid YAML");
  });
});
