import { describe, expect, it } from "vitest";
import { lintTemplate } from "../../../../functions/analysis/lint/lint.ts";
import { parseTemplateSpec } from "../../../../shared/kinds/analysis-run/spec.ts";

const provider = { prometheus: { address: "http://prometheus:9090", query: "sum(up)" } };
const metric = { name: "m", successCondition: "len(result) > 0 && result[0] > 0", provider };
const sides = { canary: provider, baseline: provider };
const args = [{ name: "x" }];

async function rules(spec: object, others: Record<string, object> = {}) {
  const named = (templateName: string, given: object) => ({ templateName, spec: parseTemplateSpec(given) });
  const findings = await lintTemplate(named("t", spec), async ({ templateName }) => {
    const other = others[templateName];
    return other && named(templateName, other);
  });
  return findings.map(({ rule }) => rule);
}

describe("a template that has no arguments yet", () => {
  it.each<[object]>([
    [{ successCondition: "len(result) > 0 && result[0] > {{args.x}}" }],
    [{ successCondition: "len(result) > 0 && result[0] > asFloat('{{ args.x }}')" }],
    [{ successCondition: "len(result) > 0 && result[0] {{args.x}} 1" }],
    [{ successCondition: "{{args.x}}" }],
    [{ successCondition: "len(result) > 0 && result[0] in {{args.x}}" }],
    [{ successCondition: "len(result) > 0 && string(result[0]) == {{args.x}}" }],
    [{ count: "{{args.x}}", interval: "1m", failureLimit: 3 }],
    [{ count: 5, interval: "{{args.x}}m", failureLimit: "{{args.x}}", initialDelay: "{{args.x}}" }],
    [{ provider: { prometheus: { address: "{{args.x}}", query: "{{args.x}}" } } }],
    [{ successCondition: "result > 0.9", provider: { prometheus: { query: "{{args.x}}" } } }],
    [{ successCondition: "result > 0.9", provider: { prometheus: { query: "scalar(up) * {{args.x}}" } } }],
    [{ successCondition: null, provider: { plugin: { "podless/compare": { ...sides, direction: "{{args.x}}" } } } }],
  ])("is valid with %j", async (fields) => {
    expect(await rules({ args, metrics: [{ ...metric, ...fields }] })).toEqual([]);
  });

  it.each<[object, string[]]>([
    [{ successCondition: "result > {{args.x}}" }, ["condition-type"]],
    [{ successCondition: "result[0] > {{args.y}}" }, ["undeclared-argument"]],
    [{ count: 3 }, ["invalid-spec"]],
    [{ interval: "30" }, ["invalid-spec"]],
  ])("with %j has %j", async (fields, found) => {
    expect(await rules({ args, metrics: [{ ...metric, ...fields }] })).toEqual(found);
  });

  it("may have metrics whose names, and so whose rules, wait for arguments", async () => {
    const metrics = ["{{args.x}}", "{{args.y}}"].map((name) => ({ ...metric, name }));
    expect(await rules({ args: [...args, { name: "y" }], metrics, dryRun: [{ metricName: "beta" }] })).toEqual([]);
  });

  it("has each clash that would stop a merge reported, once", async () => {
    const rule = { metricName: "m", limit: 5 };
    expect(await rules({ metrics: [metric], measurementRetention: [rule, rule] })).toEqual(["invalid-spec"]);
    expect(await rules({ metrics: [metric, metric] })).toEqual(["invalid-spec"]);
    const valued = (value: string) => ({ args: [{ name: "x", value }], metrics: [{ ...metric, name: value }] });
    const including = { ...valued("a"), templates: [{ templateName: "other" }] };
    expect(await rules(including, { other: valued("b") })).toEqual(["invalid-spec"]);
  });

  it("is judged by an argument's default", async () => {
    const spec = { args: [{ name: "x", value: "1" }], metrics: [{ ...metric, failureLimit: "{{args.x}}" }] };
    expect(await rules(spec)).toEqual(["never-fails"]);
  });

  it("has every faulty metric reported, not only the first", async () => {
    const metrics = [
      { ...metric, count: 3 },
      { ...metric, name: "n", interval: "x" },
      { ...metric, name: "o", successCondition: "result > 1" },
    ];
    expect(await rules({ metrics })).toEqual(["invalid-spec", "invalid-spec", "condition-type"]);
  });

  it("may use an argument of a template that it includes, seen or not", async () => {
    const uses = { ...metric, successCondition: "len(result) > {{args.x}}" };
    const spec = { templates: [{ templateName: "other" }], metrics: [uses] };
    expect(await rules(spec)).toEqual([]);
    expect(await rules(spec, { other: { args, metrics: [{ ...metric, name: "n" }] } })).toEqual([]);
    expect(await rules(spec, { other: { metrics: [{ ...metric, name: "n" }] } })).toEqual(["undeclared-argument"]);
    expect(await rules(spec, { other: { args, metrics: [metric] } })).toContain("invalid-spec");
  });
});
