import { describe, expect, it } from "vitest";
import { analysisRunKind } from "../../../../shared/kinds/analysis-run/kind.ts";
import { endsByItself, planMetrics } from "../../../../shared/kinds/analysis-run/plan.ts";
import { LIMITS, parseRunSpec } from "../../../../shared/kinds/analysis-run/spec.ts";

const metric = (fields: object = {}) => ({
  name: "m",
  provider: { web: { url: "http://metrics.invalid" } },
  ...fields,
});
const plan = (spec: object) => planMetrics({ spec: parseRunSpec(spec) });
const nested = (depth: number): object => (depth === 0 ? {} : { a: nested(depth - 1) });

describe("a spec is refused, with the field at fault", () => {
  it.each<[string, object, string]>([
    [
      "a mistyped field",
      { metrics: [metric({ sucessCondition: "true" })] },
      'spec.metrics[0].sucessCondition: unknown field "sucessCondition". Did you mean "successCondition"?',
    ],
    ["a template's field in a run", { metrics: [metric()], templates: [] }, 'unknown field "templates"'],
    ["a refusal of its own making", { metrics: [metric()], refusal: "x" }, 'unknown field "refusal"'],
    [
      "an interval without a unit",
      { metrics: [metric({ interval: 30 })] },
      'spec.metrics[0].interval: metric "m": interval "30" has no unit. Did you mean "30s"?',
    ],
    ["a negative count", { metrics: [metric({ count: -1 })] }, "count must be >= 0"],
    ["a fractional count", { metrics: [metric({ count: 1.5 })] }, "spec.metrics[0].count: must be a whole number"],
    [
      "two metrics of one name",
      { metrics: [metric(), metric()] },
      "spec.metrics[1].name: metric \"m\": duplicate name 'm'",
    ],
    [
      "a plugin beside a provider",
      { metrics: [metric({ provider: { web: { url: "x" }, plugin: { p: {} } } })] },
      "multiple providers",
    ],
    [
      "a rule that matches nothing",
      { metrics: [metric()], measurementRetention: [{ metricName: "x", limit: 1 }] },
      "spec.measurementRetention[0].metricName: Rule didn't match",
    ],
    ["a glob for a pattern", { metrics: [metric()], dryRun: [{ metricName: "*" }] }, 'write ".*"'],
    [
      "a mistyped argument",
      { metrics: [metric({ interval: "{{args.evry}}" })], args: [{ name: "every", value: "1m" }] },
      'spec.metrics[0].interval: failed to resolve {{args.evry}}. Did you mean "every"?',
    ],
    ["another sort of tag", { metrics: [metric({ name: "{{ .Values.x }}" })] }, "Only {{args.NAME}} is replaced"],
    ["a tag that is not closed", { metrics: [metric({ name: "{{args.x" })] }, 'has no "}}"'],
    ["too many metrics", { metrics: Array(LIMITS.metrics + 1).fill(metric()) }, "has more than 100 entries"],
    [
      "too large a spec",
      { metrics: [metric({ successCondition: "x".repeat(LIMITS.specBytes) })] },
      "is larger than 100 KB",
    ],
    ["too deep a spec", { metrics: [metric({ provider: { plugin: nested(LIMITS.depth) } })] }, "levels deep"],
    ["too long a name", { metrics: [metric({ name: "é".repeat(200) })] }, "longer than 255 bytes"],
    [
      "arguments that multiply",
      {
        args: [{ name: "a", value: "x".repeat(40_000) }],
        metrics: [metric({ successCondition: "{{args.a}}".repeat(5000) })],
      },
      "arguments add more than",
    ],
  ])("for %s", (_, spec, message) => {
    expect(() => analysisRunKind.accept!(spec)).toThrow(message);
  });
});

describe("arguments", () => {
  it("are replaced once, in every text and key, and stay text", () => {
    const args = [
      { name: "a", value: '"{{args.b}}"\n$&' },
      { name: "b", value: 3 },
    ];
    const provider = { web: { url: "u", jsonBody: { "{{args.b}}": ["{{ args.a }}"] } } };
    expect(plan({ args, metrics: [metric({ provider, count: "{{args.b}}", interval: "{{args.b}}s" })] })).toMatchObject(
      [{ count: 3, interval: 3000, metric: { provider: { web: { jsonBody: { 3: ['"{{args.b}}"\n$&'] } } } } }],
    );
  });

  it("may be empty", () => {
    expect(plan({ args: [{ name: "a", value: "" }], metrics: [metric({ name: "m{{args.a}}" })] })[0]!.name).toBe("m");
  });
});

describe("whether an analysis ends by itself", () => {
  it.each([
    [{}, undefined, true],
    [{ interval: "1m", count: 3 }, undefined, true],
    [{ interval: "1m" }, undefined, false],
    [{ interval: "1m", consecutiveSuccessLimit: 2, failureLimit: -1 }, undefined, false],
    [{}, { "podless.dev/no-data": "wait" }, false],
  ])("for %j with %j is %s", (fields, annotations, expected) => {
    expect(endsByItself({ spec: parseRunSpec({ metrics: [metric(fields)] }), annotations })).toBe(expected);
  });
});
