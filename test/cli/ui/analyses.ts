import { vector } from "../../functions/analysis/world.ts";
import { startHttpServer } from "../../lab/http-server.ts";

export const MARKUP = `<img src=x onerror="document.title='run'"></script>`;

const SUCCESS_RATE = `sum(rate(http_requests_total{service="{{args.service}}",code!~"5.."}[1m]))
/ sum(rate(http_requests_total{service="{{args.service}}"}[1m]))`;
const LATENCY = `histogram_quantile(0.99, sum by (le) (rate(http_duration_ms_bucket{service="{{args.service}}"}[1m])))`;

/** A provider on loopback, and the specs of analyses that ask it. Each metric is given its replies in turn. */
export async function startAnalyses() {
  const scripts: unknown[][] = [];
  const provider = await startHttpServer(({ url }) => {
    const script = scripts[Number(url.pathname.split("/")[1])]!;
    const reply = script.length > 1 ? script.shift() : script[0];
    return reply instanceof Error ? { status: 503, body: reply.message } : { json: reply };
  });
  const addressOf = (replies: unknown[]) => `${provider.url}/${scripts.push(replies) - 1}`;
  const timing = { interval: "30s", count: 10, failureLimit: 2 };

  function prometheus(name: string, query: string, values: unknown[], fields: object) {
    const replies = values.map((value) => (value instanceof Error ? value : vector(...[value].flat().map(String))));
    return { name, ...timing, ...fields, provider: { prometheus: { address: addressOf(replies), query } } };
  }
  const web = (name: string, replies: unknown[], fields: object) => ({
    name,
    ...timing,
    ...fields,
    provider: { web: { url: addressOf(replies) } },
  });

  const canary = (service: string, rates: unknown[]) => ({
    args: [
      { name: "service", value: service },
      { name: "floor", value: "0.95" },
    ],
    metrics: [
      prometheus("p99-latency-ms", LATENCY, [212.4, 198.1, 224.9, 231.5, 219.2, 268.7, 301.3, 288.8, 240.1], {
        successCondition: "result[0] < 400",
      }),
      prometheus("success-rate", SUCCESS_RATE, rates, { successCondition: "result[0] >= {{args.floor}}" }),
      prometheus(
        "cpu-per-pod",
        `sum by (pod) (rate(container_cpu_usage_seconds_total{container="{{args.service}}"}[1m]))`,
        [0, 0.02, 0.01, 0.06, 0.09, 0.15, 0.12, 0.17].map((rise) => [0.31 + rise / 2, 0.38, 0.44 + rise]),
        { successCondition: "all(result, # < 0.8)" },
      ),
    ],
  });

  return {
    stop: () => provider.stop(),
    good: (service: string) => canary(service, [0.9981, 0.9974, 0.9992, 0.9968, 0.9987, 0.9979]),
    bad: (service: string) => canary(service, [0.9981, 0.9974, 0.9952, 0.9871, 0.9634, 0.94123456, 0.9187, 0.8925]),
    unreachable: (service: string) => canary(service, [0.9981, 0.9974, new Error("upstream connect error")]),
    mistyped: () => ({
      args: [{ name: "service", value: "mailer" }],
      metrics: [
        prometheus("success-rate", SUCCESS_RATE, [[]], { successCondition: "len(result) > 0 && result[0] > 0.9" }),
      ],
    }),
    /** What is compared cannot be read off the value: a mean that rises while the maximum falls, and a list that is cut. */
    derived: () => ({
      metrics: [
        prometheus(
          "latency",
          "latency",
          [
            [10, 350],
            [80, 300],
            [190, 250],
          ],
          { successCondition: "mean(result) < 200", failureLimit: 0 },
        ),
        prometheus("many", "cpu", [Array.from({ length: 600 }, (_, index) => index / 1000)], {
          successCondition: "all(result, # < 0.8)",
        }),
        prometheus("close", "errors", [0.2, 0.6, 0.3], {
          successCondition: "result[0] > 0.01",
          failureCondition: "result[0] < 0.02",
        }),
      ],
    }),
    /** All that a chart or a page could trip over. */
    awkward: () => ({
      dryRun: [{ metricName: "^rehearsed$" }],
      metrics: [
        prometheus("gaps", "errors", [0.2, "NaN", [], "+Inf", 0.4, new Error("x".repeat(5000)), [0.1, "NaN"], 7], {
          successCondition: "result[0] < 1",
          failureCondition: "result[0] > 5 && !isInf(result[0])",
          failureLimit: 0,
          inconclusiveLimit: 5,
          interval: "10s",
        }),
        web(MARKUP, [MARKUP, `\u202e${"w".repeat(3000)}`, null], {
          successCondition: `result != '${"y".repeat(600)}'`,
        }),
        web(
          "fields",
          [
            { errors: 0.01, ms: 1200 },
            { errors: 0.02, ms: 150_000 },
            { ms: 90_000, errors: 0 },
          ],
          {
            successCondition: "result.errors < 0.05 && result.ms < 200000",
          },
        ),
        web("wild", [1e308, -1e308, 5e-324], {}),
        web("flat", [0], { successCondition: "result == 0" }),
        web("rehearsed", [3], { successCondition: "result < 1", failureLimit: 0 }),
        web("late", [1], { initialDelay: "1h" }),
      ],
    }),
  };
}
