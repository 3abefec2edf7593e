import { describe, expect, it } from "vitest";
import { lint } from "../../../../functions/analysis/lint/lint.ts";
import { parseRunSpec } from "../../../../shared/kinds/analysis-run/spec.ts";

const args = [{ name: "secret", valueFrom: { secretKeyRef: { name: "s", key: "k" } } }];
const metric = { name: "m", successCondition: "result > 0", provider: { web: { url: "http://metrics.invalid" } } };
const findings = (fields: object, spec: object = {}) =>
  lint({ spec: parseRunSpec({ args, metrics: [{ ...metric, ...fields }], ...spec }) });

describe("lint", () => {
  it.each<[object, string[]]>([
    [{}, []],
    [{ count: 1, failureLimit: 1 }, ["never-fails"]],
    [{ failureLimit: 3 }, ["never-fails"]],
    [{ count: 3, interval: "1m", failureLimit: 2 }, []],
    [{ interval: "1m", failureLimit: 1000 }, []],
    [{ interval: "1m", failureLimit: -1, consecutiveSuccessLimit: 1 }, ["never-fails"]],
    [{ interval: "1m", count: 5, failureLimit: -1, consecutiveSuccessLimit: 1 }, []],
    [{ successCondition: null }, ["never-fails"]],
    [{ successCondition: null, provider: { job: { spec: {} } } }, []],
    [{ successCondition: "result > 0 || 'dev' == 'dev'" }, ["never-fails"]],
    [{ failureCondition: false }, ["never-fails"]],
    [{ successCondition: "result > 0 || 'dev' == '{{args.secret}}'" }, []],
    [{ successCondition: "result != nil && result != 'down'" }, ["passes-without-data"]],
    [{ provider: { web: { url: "http://metrics.invalid", jsonPath: "$.status" } } }, ["literal-path"]],
    [{ provider: { web: { url: "{{args.secret}}", jsonPath: "{{args.secret}}" } } }, []],
    [{ provider: { web: { url: "metrics:8080" } } }, ["always-errors"]],
    [{ failureLimit: "20%" }, ["reads-as-zero"]],
    [{ failureCondition: "result >" }, ["broken-condition"]],
    [{ successCondition: "reslt > 0" }, ["broken-condition"]],
    [{ successCondition: "result > {{args.secret}}" }, []],
  ])("finds in %j: %j", async (fields, rules) => {
    expect((await findings(fields)).map(({ rule }) => rule)).toEqual(rules);
  });

  const prometheus = (query = "sum(up)") => ({ prometheus: { address: "http://prometheus:9090", query } });
  const job = (memory = "1Mi") => ({
    job: { spec: { template: { spec: { containers: [{ resources: { requests: { memory } } }] } } } },
  });

  it.each<[object, string | null, string | null, string[]]>([
    [prometheus(), "len(result) > 0 && result[0] > 0.9", null, []],
    [prometheus(), "result > 0.9", null, ["condition-type"]],
    [prometheus(), "result[0] + 1", null, ["condition-type", "unguarded-index"]],
    [prometheus("scalar(up)"), "result > 0.9", null, []],
    [prometheus("scalar(up)"), "result[0] > 0.9", null, ["condition-type"]],
    [prometheus(), "result[0] > 0.9", null, ["unguarded-index"]],
    [prometheus(), "all(result, # > 0.9)", null, ["passes-without-data"]],
    [prometheus(), "len(result) == 0 || result[0] > 0.9", null, ["passes-without-data"]],
    [prometheus(), null, "len(result) == 0 || result[0] < 0.9", ["passes-without-data"]],
    [prometheus(), null, "len(result) == 0 || isNaN(result[0]) || result[0] < 0.9", []],
    [{ datadog: { query: "q" } }, "default(result, 0) < 0.1", null, ["passes-without-data"]],
    [job(), "result > 0", null, ["ignored-condition"]],
    [job("1 GB"), null, null, ["invalid-job"]],
    [{ plugin: { "acme/x": {} } }, "result > 0", null, ["always-errors"]],
    [{ plugin: { "acme/x": {} } }, null, null, ["always-errors"]],
    [prometheus("sum(up) or vector(1)"), "len(result) > 0 && result[0] > 0.9", null, ["passes-without-data"]],
    [prometheus("sum(up) or vector(0)"), "result[0] > 0.9", null, []],
    [prometheus("sum(errors) or vector(0)"), "result[0] == 0", null, ["passes-without-data"]],
    [prometheus("(sum(errors) or vector(0)) / sum(all)"), "result[0] == 0", null, ["unguarded-index"]],
    [prometheus("scalar(sum(errors) or vector(0))"), "result < 1", null, ["passes-without-data"]],
    [prometheus("up"), "len(result) > 0 && result[0] == 1", null, ["first-of-many"]],
    [prometheus("up"), "len(result) > 0 && all(result, # == 1)", null, []],
    [prometheus("sum(up"), "len(result) > 0 && result[0] == 1", null, ["broken-query"]],
    [prometheus("summ(up)"), "len(result) > 0 && result[0] == 1", null, ["query-syntax"]],
    [prometheus("sum(up) default 0"), "len(result) > 0 && result[0] == 1", null, []],
    [
      { plugin: { "podless/compare": { canary: prometheus(), baseline: prometheus("a{"), direction: "either" } } },
      null,
      null,
      ["broken-query"],
    ],
    [prometheus(), "len(result) > 0 && (result[0] >= 0.9 || result[0] < 0.9)", null, ["never-fails"]],
    [prometheus(), "len(result) > 0 && (result[0] > 0.9 || result[0] < 0.9)", null, []],
    [prometheus(), "len(result) > 0 && (result[0] > -5 || 10 > result[0])", null, ["never-fails"]],
    [prometheus(), "len(result) > 0 && (result[0] < 1 || result[0] > 1.0001)", null, []],
    [prometheus(), "len(result) > 0 && (result[0] < 1 || result[0] * 2 > 9)", null, []],
    [
      prometheus(),
      "len(result) > 0 && result[0] > 0",
      "len(result) > 0 && result[0] < 0.1 && result[0] > 0.9",
      ["never-fails"],
    ],
    [prometheus(), "len(result) > 0", null, ["passes-without-data"]],
  ])("finds for %j with %j and %j: %j", async (provider, successCondition, failureCondition, rules) => {
    const found = await findings({ provider, successCondition, failureCondition });
    expect(found.map(({ rule }) => rule)).toEqual(rules);
  });

  it.each([
    [["errors"], ['metric "errors-5xx" can never fail: the dryRun rule for "errors" matches it too']],
    [["^errors$"], []],
    [["errors.*"], []],
    [["errors", "errors-5xx"], []],
    [[".*"], ["the run can never fail: every metric is a dry run"]],
  ])("finds for the dryRun rules %j: %j", async (patterns, messages) => {
    const metrics = ["errors", "errors-5xx", "latency"].map((name) => ({ ...metric, name }));
    const found = await findings({}, { metrics, dryRun: patterns.map((metricName) => ({ metricName })) });
    expect(found.map(({ message }) => message)).toEqual(messages);
  });

  it.each([
    ["all(result,", true],
    ["all(result, # > 1) &&", false],
    ["result >", false],
  ])("knows whether YAML took the rest of %j for a comment", async (successCondition, hinted) => {
    expect((await findings({ successCondition }))[0]?.message.includes("starts a comment")).toBe(hinted);
  });

  it("leaves no data to the policy, where there is one", async () => {
    const spec = parseRunSpec({ metrics: [{ ...metric, provider: prometheus(), successCondition: "result[0] > 1" }] });
    expect(await lint({ spec, annotations: { "podless.dev/no-data": "fail" } })).toEqual([]);
  });

  it("finds a fallback that keeps a no-data policy from ever applying", async () => {
    const blind = { ...metric, provider: prometheus("sum(up) or vector(1)"), successCondition: "result[0] > 0" };
    const found = await lint({
      spec: parseRunSpec({ metrics: [blind] }),
      annotations: { "podless.dev/no-data": "fail" },
    });
    expect(found).toMatchObject([{ rule: "passes-without-data", message: expect.stringContaining("then gives 1") }]);
  });

  it("names the metric and the field", async () => {
    expect(await findings({ count: 1, failureLimit: 1 })).toMatchObject([
      {
        path: ["spec", "metrics", 0, "failureLimit"],
        message: 'metric "m" can never fail: it takes 1 measurement, and failureLimit tolerates 1',
      },
    ]);
  });

  it("warns of a run that is terminated before it starts", async () => {
    expect(await findings({}, { terminate: true })).toMatchObject([{ rule: "terminated" }]);
  });
});
