import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { goJson } from "../../../../../functions/analysis/providers/results.ts";
import { findAll } from "../../../../../functions/analysis/providers/jsonpath/find.ts";
import { parseTemplate } from "../../../../../functions/analysis/providers/jsonpath/parse.ts";
import { start } from "../../../../lab/child.ts";
import { scratchFile } from "../../../../lab/folders.ts";
import { lacks, programPath } from "../../../../lab/programs.ts";
import { serve } from "../../../../shared/egress/caller.ts";

/** Paths that select something share one call of kubectl. It stops at an error, so each of the others needs its own. */
const TRIES_OF_EACH_LENGTH = 2000;
const FRUITLESS_PATHS = 15;
const SEED = 1;

// No number is whole: kubectl would read that as an integer, where Argo has only floats.
const item = (a: unknown, b: unknown, c?: unknown) => ({ a, b, c });
const object = {
  apiVersion: "example.com/v1",
  kind: "Sample",
  metadata: { name: "sample" },
  a: [item(1.5, "x", true), item(2.5, "y", false), item(0.5, "x", true)],
  b: item([[1.5, 2.5], [], [3.5]], item("x", null), [item([item(1.5, "y")], "y"), item([], "x"), null]),
  c: item(item("", [true, false]), ["x", "y", "z"], {}),
};

const key = fc.constantFrom("a", "b", "c");
const bound = fc.constantFrom("", "0", "1", "2", "3", "-1", "-2");
const literal = fc.constantFrom("1.5", "2.5", "'x'", '"y"', "true", "@.a", "@.b");
const operator = fc.constantFrom("==", "!=", "<", "<=", ">", " >= ");
const step = fc.oneof(
  { weight: 6, arbitrary: key.map((name) => `.${name}`) },
  key.map((name) => `['${name}']`),
  key.map((name) => `..${name}`),
  key.map((name) => `[?(@.${name})]`),
  fc.constantFrom("[*]", ".*", "..", " ", "$", "['a','b']", "[0,-1]", "[1, 0:2]"),
  bound.map((index) => `[${index}]`),
  fc.array(bound, { minLength: 2, maxLength: 3 }).map((bounds) => `[${bounds.join(":")}]`),
  fc.tuple(key, operator, literal).map((parts) => `[?(@.${parts.join("")})]`),
);

/** Grows paths a step at a time from those that still select something, as nearly any path made at once does not. */
function samplePaths() {
  const all = new Map<string, ReturnType<typeof ours>>();
  let stems = [""];
  for (let length = 1; length <= 5; length++) {
    const grown = fc
      .sample(fc.tuple(fc.nat(), step), { seed: SEED + length, numRuns: TRIES_OF_EACH_LENGTH })
      .map(([pick, next]) => stems[pick % stems.length]! + next)
      // Go walks a map in random order, and a slice stops at the first empty list, so kubectl has no one answer.
      .filter((path) => !/(\.\*|\.\.).*\[([^\]]*:|\*)/.test(path));
    for (const path of grown) all.set(path, ours(path));
    stems = [...new Set(grown)].filter((path) => isFruitful(all.get(path)));
  }
  return [...all].map(([path, found]) => ({ path, found }));
}

const isFruitful = (found: unknown): found is unknown[] => Array.isArray(found) && found.length > 0;

const inOrder = (path: string, values: unknown[]) =>
  /\.\*|\.\./.test(path) ? values.map(goJson).sort() : values.map(goJson);

function ours(path: string) {
  try {
    return findAll(parseTemplate(`{${path}}`), JSON.parse(JSON.stringify(object)));
  } catch {
    return "error";
  }
}

async function kubectl(server: string, list: string[]) {
  // Some builds of kubectl ask a server for its version whatever they are told to do.
  const flags = ["--local", `--server=${server}`, "--type=merge", "--patch={}", "--allow-missing-template-keys=false"];
  const output = `--output=jsonpath-as-json=${list.map((path) => `{${path}}`).join("")}`;
  const file = scratchFile("object.json", object);
  const { code, stdout, stderr } = await start(await programPath("kubectl"), ["patch", "-f", file, ...flags, output])
    .exited;
  if (code !== 0)
    return /jsonpath/.test(stderr) && list.length === 1 ? ["error"] : Promise.reject(new Error(stderr.slice(-300)));
  return JSON.parse(`[${stdout.replaceAll("]\n[", "],[")}]`);
}

describe.skipIf(lacks("kubectl"))("JSONPath and the real kubectl", () => {
  const sample = samplePaths();

  it("select the same values", async () => {
    const server = await serve(() => ({ status: 404 }));
    const fruitful = sample.flatMap(({ path, found }) => (isFruitful(found) ? { path, found } : []));
    const theirs = await kubectl(
      server.url,
      fruitful.map(({ path }) => path),
    );
    expect(fruitful.length).toBeGreaterThan(1000);
    fruitful.forEach(({ path, found }, index) =>
      expect(inOrder(path, found), path).toEqual(inOrder(path, theirs[index])),
    );
  });

  it("agree on what selects nothing, and on what is an error", async () => {
    const server = await serve(() => ({ status: 404 }));
    const fruitless = sample.filter(({ found }) => !isFruitful(found));
    const chosen = fc.shuffledSubarray(fruitless, { minLength: FRUITLESS_PATHS, maxLength: FRUITLESS_PATHS });
    for (const { path, found } of fc.sample(chosen, { seed: SEED, numRuns: 1 }).flat()) {
      expect([found], path).toEqual(await kubectl(server.url, [path]));
    }
  });
});
