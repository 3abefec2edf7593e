import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { CannotTest } from "../../../functions/helm-test/rules/progress.ts";
import { checkHook } from "../../../functions/helm-test/rules/manifest.ts";
import { selectHooks } from "../../../functions/helm-test/rules/select.ts";
import { hookResources } from "../../../shared/helm/hook-kinds.ts";
import { findMembers } from "../../../shared/helm/json-members.ts";
import { decodeRelease, UnreadableRelease, withLastRuns } from "../../../shared/helm/payload.ts";
import { pack, PASSWORD, podHook, realSecret, releaseIn, unpack } from "../../functions/helm-test/releases.ts";

const options = { seed: Number(process.env.SEED ?? 7), numRuns: 600 };
const real = releaseIn(realSecret("helm3-failed"));
const sample = { ...real, config: { password: PASSWORD }, hooks: [...real.hooks.slice(0, 3), podHook("a")] };
const lastRun = { started_at: "s", completed_at: "c", phase: "Failed" };

const piece = fc.oneof(
  fc.constantFrom(...'{}[]",:\\ \n&*!|-#'.split(""), "null", "\\n", "\u0000", '"hooks":'),
  fc.string({ maxLength: 4 }),
);
const edits = fc.array(fc.tuple(fc.nat(), fc.nat(8), piece), { minLength: 1, maxLength: 4 });
const edited = (text: string, changes: [number, number, string][]) =>
  changes.reduce(
    (sofar, [at, cut, put]) => sofar.slice(0, at % sofar.length) + put + sofar.slice((at % sofar.length) + cut),
    text,
  );

/** Either all that would be made is within bounds, or the refusal is one of ours and quotes no value. */
function read(payload: string) {
  try {
    for (const stored of selectHooks(decodeRelease(payload).hooks)) {
      const { manifest } = checkHook(stored, { namespace: "shop", kinds: hookResources(["Pod", "ConfigMap"]) });
      expect(`${manifest.kind} ${manifest.metadata.namespace || "shop"}`).toMatch(/^(Pod|ConfigMap) shop$/);
    }
    return "read";
  } catch (error) {
    if (!(error instanceof UnreadableRelease || error instanceof CannotTest)) throw error;
    expect(error.message).not.toContain(PASSWORD.slice(8, 20));
    return "refused";
  }
}

function fuzz<Input>(input: fc.Arbitrary<Input>, payloadOf: (input: Input) => string) {
  const seen = new Set<string>();
  fc.assert(
    fc.property(input, (each) => void seen.add(read(payloadOf(each)))),
    options,
  );
  expect([...seen].sort()).toEqual(["read", "refused"]);
}

describe("the reader of release storage", () => {
  it("reads or refuses damaged base64 and gzip", () => {
    const payload = pack(JSON.stringify(sample));
    fuzz(edits, (changes) => edited(payload, changes));
  });

  it("reads or refuses damaged JSON", () => {
    fuzz(edits, (changes) => pack(edited(JSON.stringify(sample), changes)));
  });

  it("reads or refuses any value in any field", () => {
    const field = fc.constantFrom(...Object.keys(sample), ...Object.keys(real.hooks[1]), "__proto__");
    fuzz(fc.tuple(field, fc.jsonValue()), ([name, value]) =>
      pack(JSON.stringify({ ...sample, hooks: [{ ...podHook("a"), [name]: value }], [name]: value })),
    );
  });

  it("reads or refuses a damaged manifest", () => {
    const manifest = `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  namespace: shop\ndata:\n  password: ${PASSWORD}\n`;
    fuzz(edits, (changes) =>
      pack(JSON.stringify({ ...sample, hooks: [{ ...podHook("a"), manifest: edited(manifest, changes) }] })),
    );
  });

  it("finds the members that JSON.parse finds", () => {
    const objects = fc.dictionary(fc.stringMatching(/^[a-z]{1,3}$/), fc.jsonValue(), { minKeys: 1 });
    const agrees = fc.property(objects, fc.nat(2), (object, indent) => {
      const text = JSON.stringify(object, null, indent);
      const found = [...findMembers(text, Object.keys(object))!].map(([name, { start, end }]) => [
        name,
        JSON.parse(text.slice(start, end)),
      ]);
      expect(found).toEqual(Object.entries(JSON.parse(text)));
    });
    fc.assert(agrees, options);
  });

  it("writes a result back whatever the values are, and changes nothing else", () => {
    const intact = fc.property(fc.jsonValue(), fc.nat(3), (config, position) => {
      const release = { ...sample, config };
      const expected = {
        ...release,
        hooks: sample.hooks.with(position, { ...sample.hooks[position], last_run: lastRun }),
      };
      expect(unpack(withLastRuns(pack(JSON.stringify(release)), new Map([[position, lastRun]])))).toBe(
        JSON.stringify(expected),
      );
    });
    fc.assert(intact, { ...options, numRuns: 300 });
  });
});
