import { beforeEach, describe, expect, it } from "vitest";
import { retryAfterOf } from "../../../../functions/analysis/providers/providers.ts";
import { providerSchema } from "../../../../shared/kinds/analysis-run/providers.ts";
import { parse } from "../../../../shared/base/validation.ts";
import type { Reply } from "../../../lab/http-server.ts";
import { useAws } from "../../../shared/egress/aws.ts";
import { failureOf, serve } from "../../../shared/egress/caller.ts";
import { measure, providerFor } from "./measuring.ts";
import { CREDENTIAL, kayentaAt, SAMPLES, type Sample } from "./samples.ts";

const HUGE = Buffer.alloc(8 * 2 ** 20 + 1, " ");

beforeEach(async () => void useAws((await serve(() => ({ status: 500 }))).url));

describe.each(Object.entries<Sample>(SAMPLES))("%s", (_, sample) => {
  it("sends the documented request, and reads data as Argo does", async () => {
    const server = await serve(() => sample.data);
    expect(await measure(...sample.at(server.url))).toMatchObject({
      type: "reading",
      noData: false,
      ...sample.reading,
    });

    const { method, url, headers, body } = server.requests[0]!;
    const { json, form, query = {}, ...rest } = sample.request;
    expect({ method, path: url.pathname, headers }).toMatchObject(rest);
    expect(Object.fromEntries(url.searchParams)).toEqual(query);
    if (json) expect(JSON.parse(body)).toMatchObject(json);
    else expect(Object.fromEntries(new URLSearchParams(body))).toEqual(form ?? {});
  });

  it("knows when there is no data", async () => {
    const server = await serve(() => sample.empty);
    expect(await measure(...sample.at(server.url))).toMatchObject({ noData: true, ...sample.noData });
  });
});

describe.each([
  ...Object.entries<Sample>(SAMPLES).map(([name, { at }]) => [name, at] as const),
  ["kayenta", kayentaAt] as const,
])("%s gives an error that names it and the cause", (label, at) => {
  const [name] = label.split(" ");
  const failure = async (reply: Reply) => failureOf(measure(...at((await serve(() => reply)).url)));

  it.each([401, 500])("for %i, without the credential that the server echoes", async (status) => {
    const server = await serve(({ headers }) => {
      const basic = headers.authorization?.startsWith("Basic") ? atob(headers.authorization.slice(6)) : "";
      const sent = ["authorization", "x-key", "api-key", "dd-api-key"].map((header) => headers[header]);
      return { status, body: `refused ${basic} ${sent.join(" ")}` };
    });
    const { message } = await failureOf(measure(...at(server.url)));
    expect(message).toContain(`${name}: received non 2xx response code: ${status}: refused`);
    expect(message).not.toMatch(new RegExp(`${CREDENTIAL}|Basic|Signature`));
  });

  it("for 429, with the time to wait", async () => {
    const error = await failure({ status: 429, headers: { "retry-after": "42" } });
    expect([error.message, retryAfterOf(error)]).toEqual([`${name}: received non 2xx response code: 429`, 42_000]);
  });

  it("for a reply that is cut short, or huge", async () => {
    expect((await failure({ body: '{"data": {"result": [1, ' })).message).toMatch(
      new RegExp(`^${name}: the reply is (not|malformed)`),
    );
    expect((await failure({ body: HUGE })).message).toMatch(new RegExp(`^${name}: .* more than 8 MiB`));
  });

  it("for a reply that does not come", async () => {
    const step = new AbortController();
    const [spec, setting] = at((await serve(() => (step.abort(), undefined))).url);
    await expect(measure(spec, { ...setting, signal: step.signal })).rejects.toThrow(
      new RegExp(`^${name}: .* did not answer`),
    );
  });

  it("for a sign-in page", async () => {
    expect((await failure({ body: "<html>Sign in</html>" })).message).toMatch(
      new RegExp(`^${name}: the reply is not .*Sign in`),
    );
  });

  // For web other text is a result, and an empty body is how InfluxDB says that there are no rows.
  if (name === "web") return;
  it("for a reply that is empty, or another API's", async () => {
    if (name !== "influxdb") expect((await failure({ body: "" })).message).toBe(`${name}: the reply is empty`);
    expect((await failure({ json: {} })).message).toMatch(
      new RegExp(`^${name}: the reply (has an unexpected shape|is not)`),
    );
  });
});

describe("a provider's spec", () => {
  it("reads an unquoted number as text, and null as absent", () => {
    const web = {
      url: "u",
      body: null,
      headers: [
        { key: "X-Org", value: 42 },
        { key: "X-Dry", value: true },
      ],
    };
    expect(parse(providerSchema, { web, prometheus: null })).toStrictEqual({
      web: {
        url: "u",
        headers: [
          { key: "X-Org", value: "42" },
          { key: "X-Dry", value: "true" },
        ],
      },
    });
  });

  it.each([
    [{ promethues: {} }, 'Did you mean "prometheus"?'],
    [{ web: { url: "u", jsonpath: null } }, 'web.jsonpath: unknown field "jsonpath". Did you mean "jsonPath"?'],
    [{ web: {} }, "web.url: is required"],
    [{ datadog: { apiVersion: "v3" } }, "must be one of v1, v2"],
    [{ prometheus: { timeout: "30s" } }, "prometheus.timeout: must be a number"],
  ])("%j is refused", (spec, message) => expect(() => parse(providerSchema, spec)).toThrow(message));

  it.each([
    [{ plugin: { "acme/metrics": { any: ["thing"] } } }, 'plugin: "acme/metrics" is not known'],
    [{ plugin: { "podless/compar": {} } }, 'Did you mean "podless/compare"?'],
    [{ plugin: { prometheus: {} } }, 'plugin: "prometheus" is not known'],
    [{ prometheus: { query: "up" } }, "prometheus: address is not configured"],
    [{ prometheus: { timeout: -1 } }, "prometheus: timeout should not be negative"],
    [{ prometheus: { rangeQuery: { start: "now()", end: "now()", step: "60" } } }, 'has no unit. Did you mean "60s"?'],
    [{ prometheus: { rangeQuery: { start: "now() - 1h", end: "now()", step: "1m" } } }, "parse rangeQuery.start"],
    [{ graphite: { address: "http://graphite.invalid" } }, "graphite: query is required"],
    [{ web: { url: "u", body: "x" } }, "only be used with the methods POST and PUT"],
    [{ web: { url: "u", method: "POST", body: "x", jsonBody: {} } }, "not both"],
    [{ web: { url: "u", jsonPath: "{.a[}" } }, 'web: jsonPath "{.a[}": cannot be read'],
    [{ datadog: {} }, "either a query or queries"],
    [{ datadog: { apiVersion: "v2", queries: { a: "a", b: "b" } } }, "several queries need a formula"],
    [{ datadog: { query: "a", aggregator: "max" } }, "aggregator needs apiVersion v2"],
    [{ datadog: { query: "a", requestTimeout: "0s" } }, "requestTimeout must be longer than zero"],
    [{ skywalking: { address: "a" } }, "interval is required"],
    [{ cloudWatch: { metricDataQueries: [{ period: "5m" }] } }, "a whole number of seconds"],
  ])("%j can never be measured", async (spec, message) => {
    await expect(measure(spec)).rejects.toThrow(message);
  });

  it("has no problem on account of an argument that is yet to be substituted", async () => {
    const specs = [
      { datadog: { query: "a", interval: "{{args.window}}" } },
      { web: { url: "{{args.url}}", method: "{{args.method}}", body: "x", jsonPath: "{.{{args.field}}}" } },
      { cloudWatch: { metricDataQueries: [{ period: "{{args.period}}" }] } },
    ];
    for (const spec of specs) expect((await providerFor(spec)).problems).toEqual([]);
  });
});
