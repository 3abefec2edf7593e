import * as z from "zod";
import { parseDuration, SECOND } from "../../../shared/base/time.ts";
import { destinationsFor } from "../../../shared/egress/destinations.ts";
import { readJson } from "../../../shared/egress/http.ts";
import { formatFloat } from "../../../shared/expr/format.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import { durationProblems, hasArgument, problems, type Provider, type ProviderContext } from "./provider.ts";
import { reading } from "./results.ts";

type Config = ProviderConfig<"cloudWatch">;

/** A page holds up to 100,800 points. */
const MAX_PAGES = 10;

const messages = z.array(z.object({ Code: z.string().default(""), Value: z.string().default("") })).nullish();
const seriesSchema = z.object({
  Id: z.string(),
  Label: z.string().default(""),
  Timestamps: z.array(z.number().transform((second) => new Date(second * SECOND))).default([]),
  Values: z.array(z.union([z.number(), z.enum(["NaN", "Infinity", "-Infinity"]).transform(Number)])).default([]),
  StatusCode: z.string().default("Complete"),
  Messages: messages,
});
const pageSchema = z.object({
  MetricDataResults: z.array(seriesSchema),
  NextToken: z.string().nullish(),
  Messages: messages,
});

type MetricDataResult = z.output<typeof seriesSchema>;
type Page = z.output<typeof pageSchema>;

export const cloudWatch: Provider<Config> = {
  describe: ({ interval, metricDataQueries }) => ({
    history: true,
    shape: "cloudWatch",
    results: ["list of maps"],
    query: metricDataQueries.map((one) => one.expression ?? one.metricStat?.metric?.metricName).join(", "),
    problems: [
      ...durationProblems("interval", interval),
      ...problems({
        "metricDataQueries is empty": metricDataQueries.length === 0,
        "a period is a whole number of seconds": metricDataQueries
          .flatMap(({ period, metricStat }) => [period, metricStat?.period])
          .some((period) => typeof period === "string" && !hasArgument(period) && !/^\d+$/.test(period)),
      }),
    ],
  }),

  async measure(config, providerContext) {
    const pages = await allPages(config, providerContext);
    const series = joined(pages);
    const unfinished = pages.flatMap((page) => page.MetricDataResults.filter((one) => isIncomplete(one, page)));
    const said = [...pages, ...series]
      .flatMap(({ Messages }) => Messages ?? [])
      .map(({ Code, Value }) => `${Code}: ${Value}`)
      .join("; ");
    if (unfinished[0])
      throw new Error(`"${unfinished[0].Id}" has the status ${unfinished[0].StatusCode}. ${said}`.trim());

    const result = series.map(({ Messages: _, ...fields }) => fields);
    const value = `[${series.map(({ Values }) => `[${Values.map(formatFloat).join(" ")}]`).join(" ")}]`;
    const noData = series.every(({ Values }) => Values.every(Number.isNaN));
    return { ...reading(result, value, said ? { messages: said } : undefined), noData };
  },
};

async function allPages({ interval, metricDataQueries }: Config, providerContext: ProviderContext): Promise<Page[]> {
  const { url, region } = await cloudWatchEndpoint(providerContext);
  const now = providerContext.context.now();
  const request = {
    MetricDataQueries: metricDataQueries.map(queryOf),
    StartTime: Math.floor((now - parseDuration(interval || "5m")) / SECOND),
    EndTime: Math.floor(now / SECOND),
  };
  const pages: Page[] = [];
  do {
    if (pages.length === MAX_PAGES) throw new Error(`the reply has more than ${MAX_PAGES} pages. Use a longer period`);
    const response = await providerContext.http({
      method: "POST",
      url,
      headers: {
        "content-type": "application/x-amz-json-1.0",
        "x-amz-target": "GraniteServiceVersion20100801.GetMetricData",
      },
      body: JSON.stringify({ ...request, NextToken: pages.at(-1)?.NextToken }),
      timeoutMs: 30 * SECOND,
      authentication: { sigv4: { service: "monitoring", region } },
    });
    pages.push(readJson(response, pageSchema));
  } while (pages.at(-1)?.NextToken);
  return pages;
}

function queryOf({
  id,
  expression,
  label,
  period,
  returnData,
  metricStat,
}: Config["metricDataQueries"][number]): object {
  const seconds = (given?: string | number): number | undefined => (given === undefined ? undefined : Number(given));
  const { namespace, metricName, dimensions } = metricStat?.metric ?? {};
  const Dimensions = dimensions?.map(({ name, value }) => ({ Name: name, Value: value }));
  const MetricStat = metricStat && {
    Metric: { Namespace: namespace, MetricName: metricName, Dimensions },
    Period: seconds(metricStat.period),
    Stat: metricStat.stat,
    Unit: metricStat.unit || undefined,
  };
  return { Id: id, Expression: expression, Label: label, Period: seconds(period), ReturnData: returnData, MetricStat };
}

/** A series goes on over pages under its id and label. One query can give many, and in one page all are distinct. */
function joined(pages: readonly Page[]): MetricDataResult[] {
  const all = new Map<string, MetricDataResult>();
  for (const page of pages) {
    const namesakes = new Map<string, number>();
    for (const part of page.MetricDataResults) {
      const name = JSON.stringify([part.Id, part.Label]);
      namesakes.set(name, (namesakes.get(name) ?? 0) + 1);
      const key = `${name}${namesakes.get(name) ?? 0}`;
      const { Timestamps = [], Values = [] } = all.get(key) ?? {};
      all.set(key, { ...part, Timestamps: Timestamps.concat(part.Timestamps), Values: Values.concat(part.Values) });
    }
  }
  return [...all.values()];
}

function isIncomplete({ StatusCode, Messages }: MetricDataResult, page: Page): boolean {
  if (StatusCode !== "PartialData") return StatusCode !== "Complete";
  // Metric math also says "partial" when it drops a minute in which it divided by zero.
  return !page.NextToken && !Messages?.some(({ Code }) => Code === "ArithmeticError");
}

/** A spec cannot name a Region. It is the one whose CloudWatch the run's `egress` lists, or else the ambient one. */
async function cloudWatchEndpoint({
  via,
  context,
  environment: { env },
}: ProviderContext): Promise<{ url: string; region: string }> {
  const listed = destinationsFor(context.config, via).find(({ aws }) => aws?.service === "monitoring");
  const region = listed?.aws?.region ?? (env.AWS_REGION || env.AWS_DEFAULT_REGION || (await profileRegion()));
  const standard = `https://monitoring.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
  return { url: env.AWS_ENDPOINT_URL_CLOUDWATCH || env.AWS_ENDPOINT_URL || (listed?.url.href ?? standard), region };
}

async function profileRegion(): Promise<string> {
  const { ambientRegion } = await import("../../../shared/aws-auth/credentials.ts");
  return ambientRegion().catch(() => {
    throw new Error("no Region is known. Set AWS_REGION, or list CloudWatch's address under egress");
  });
}
