import { describe, expect, it } from "vitest";
import { findAll } from "../../functions/analysis/providers/jsonpath/find.ts";
import { parseTemplate } from "../../functions/analysis/providers/jsonpath/parse.ts";
import { parseDocuments } from "../../shared/manifests/documents.ts";
import { LIMITS } from "./limits.ts";

// The benchmark `limits` runs the same inputs under a cap on memory, and times them.
describe.each(Object.entries(LIMITS))("the limit on %s", { timeout: 120_000 }, (_, limit) => {
  const { value, attempt, refusal, isSlow } = limit;
  if (!isSlow)
    it("accepts its value", () => expect((async () => attempt(value))().then(() => true)).resolves.toBe(true));
  it("refuses ten times as much", () => expect((async () => attempt(10 * value))()).rejects.toThrow(refusal));
});

it("a file of nothing but opening brackets is refused where it gets too deep", () => {
  const bytes = Buffer.from(`a: 1\nb: ${"[".repeat(4_000_000)}`);
  expect(() => parseDocuments(bytes, "deep.yaml")).toThrow(/deep\.yaml:2:104.*nested more than 100 levels/);
});

it("a stepped slice reads only what it selects", () => {
  let reads = 0;
  const list = new Proxy([...Array(1000).keys()], {
    get: (target, key) => ((reads += Number(/^\d+$/.test(String(key)))), Reflect.get(target, key)),
  });
  expect(findAll(parseTemplate("{$[1:1000:400]}"), list)).toEqual([1, 401, 801]);
  expect(reads).toBe(3);
});
