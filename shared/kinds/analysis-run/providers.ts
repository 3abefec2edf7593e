import * as z from "zod";
import { withTextShape } from "../../base/spellings.ts";
import { JOB_SPEC_TEXT } from "../../kubernetes/text-shapes.ts";

/** Text. YAML makes a number of `8080` and a boolean of `true`, where whoever wrote them meant the text. */
export const text = z.preprocess(
  (value) => (typeof value === "number" || typeof value === "boolean" ? String(value) : value),
  z.string(),
);

/** Kubernetes' IntOrString. The text form is how `{{args.x}}` gets into a count or a limit. */
export const intOrText = z.union([z.int(), z.string()], { error: "must be a whole number" });

/** A mapping that refuses unknown fields. A field that is null is absent, as it is to Go. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const withoutNulls = (value: unknown): unknown =>
    typeof value === "object" && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).filter(([key, field]) => field !== null || !Object.hasOwn(shape, key)))
      : value;
  return z.preprocess(withoutNulls, z.strictObject(shape));
}

// As in Argo's CRD, few fields are required and durations are any text: arguments are not yet substituted here.

const headers = z.array(fields({ key: text, value: text }));

const authentication = fields({
  sigv4: fields({ region: text.optional(), profile: text.optional(), roleArn: text.optional() }).optional(),
  oauth2: fields({
    tokenUrl: text.optional(),
    clientId: text.optional(),
    clientSecret: text.optional(),
    scopes: z.array(text).optional(),
  }).optional(),
  basicAuth: fields({ username: text.optional(), password: text.optional() }).optional(),
});

const metricDataQuery = fields({
  id: text.optional(),
  expression: text.optional(),
  label: text.optional(),
  period: intOrText.optional(),
  returnData: z.boolean().optional(),
  metricStat: fields({
    metric: fields({
      namespace: text.optional(),
      metricName: text.optional(),
      dimensions: z.array(fields({ name: text.optional(), value: text.optional() })).optional(),
    }).optional(),
    period: intOrText.optional(),
    stat: text.optional(),
    unit: text.optional(),
  }).optional(),
});

/** The providers that fetch a value and leave the judging to others. */
const sourceFields = {
  prometheus: fields({
    address: text.optional(),
    query: text.optional(),
    rangeQuery: fields({ start: text.optional(), end: text.optional(), step: text.optional() }).optional(),
    timeout: z.int().optional(),
    insecure: z.boolean().optional(),
    headers: headers.optional(),
    authentication: authentication.optional(),
  }).optional(),

  web: fields({
    url: text,
    method: text.optional(),
    headers: headers.optional(),
    body: text.optional(),
    jsonBody: z.record(z.string(), z.unknown()).optional(),
    jsonPath: text.optional(),
    timeoutSeconds: z.int().optional(),
    insecure: z.boolean().optional(),
    authentication: authentication.optional(),
  }).optional(),

  cloudWatch: fields({ interval: text.optional(), metricDataQueries: z.array(metricDataQuery) }).optional(),

  datadog: fields({
    apiVersion: z.enum(["v1", "v2"]).optional(),
    query: text.optional(),
    queries: z.record(z.string(), text).optional(),
    formula: text.optional(),
    aggregator: z.enum(["avg", "min", "max", "sum", "last", "percentile", "mean", "l2norm", "area"]).optional(),
    interval: text.optional(),
    requestTimeout: text.optional(),
    secretRef: fields({ name: text.optional(), namespaced: z.boolean().optional() }).optional(),
  }).optional(),

  newRelic: fields({ query: text, profile: text.optional(), timeout: z.int().optional() }).optional(),
  wavefront: fields({ address: text.optional(), query: text.optional() }).optional(),
  graphite: fields({ address: text.optional(), query: text.optional() }).optional(),
  influxdb: fields({ profile: text.optional(), query: text.optional() }).optional(),
  skywalking: fields({ address: text.optional(), query: text.optional(), interval: text.optional() }).optional(),
};

export const COMPARE_PLUGIN = "podless/compare";

/** Accepts text that matches `form`, or that holds an argument's tag. It is checked again after substitution. */
function setting(form: RegExp, expected: string): z.ZodType<string> {
  return text.refine((value) => form.test(value) || value.includes("{{"), `must be ${expected}`);
}

const series = fields(sourceFields).refine(
  (sources) => Object.keys(sources).length === 1,
  "must have exactly one provider, such as prometheus",
);

export const compareSchema = fields({
  canary: series,
  baseline: series,
  direction: setting(/^(increase|decrease|either)$/, "the change that is bad: increase, decrease or either"),
  minEffect: setting(
    /^(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?%?$/,
    'an amount such as 0.02, or a share such as "10%"',
  ).optional(),
  minSamples: setting(/^[1-9]\d{0,5}$/, "a whole number above zero").optional(),
  significance: setting(
    /^(0?\.(?=\d*[1-9])[0-4]\d*|[1-9](\.\d+)?[eE]-0*([2-9]|[1-9]\d))$/,
    "a probability above 0 and below 0.5",
  ).optional(),
});

export type CompareConfig = z.output<typeof compareSchema>;

const kayentaSide = fields({ scope: text, region: text, step: z.int(), start: text.optional(), end: text.optional() });

const kayenta = fields({
  address: text,
  application: text,
  canaryConfigName: text,
  metricsAccountName: text,
  configurationAccountName: text,
  storageAccountName: text,
  threshold: fields({ pass: z.int(), marginal: z.int() }),
  scopes: z.array(fields({ name: text, controlScope: kayentaSide, experimentScope: kayentaSide })),
  lookback: z.boolean().optional(),
});

/** The API server checks the Job when it is created. */
const job = fields({
  metadata: z
    .looseObject({ labels: z.record(z.string(), text).nullish(), annotations: z.record(z.string(), text).nullish() })
    .optional(),
  spec: withTextShape(z.record(z.string(), z.unknown()), JOB_SPEC_TEXT),
});

/** A metric's `provider`. That it names exactly one is for validation to say, in Argo's words. */
export const providerSchema = fields({
  ...sourceFields,
  kayenta: kayenta.optional(),
  job: job.optional(),
  plugin: z.looseObject({ [COMPARE_PLUGIN]: compareSchema.optional() }).optional(),
});

export type ProviderSpec = z.output<typeof providerSchema>;
export type ProviderConfig<Name extends keyof ProviderSpec> = NonNullable<ProviderSpec[Name]>;

/** The providers that a metric names. Each plugin counts, under its own name. */
export function providerNames({ plugin = {}, ...builtIn }: ProviderSpec): string[] {
  return [...Object.keys(builtIn), ...Object.keys(plugin)];
}

/** Whether conditions judge a provider's result. The others decide the phase themselves, and ignore conditions. */
const USES_CONDITIONS: Readonly<Record<keyof ProviderSpec, boolean>> = {
  prometheus: true,
  web: true,
  cloudWatch: true,
  datadog: true,
  newRelic: true,
  wavefront: true,
  graphite: true,
  influxdb: true,
  skywalking: true,
  kayenta: false,
  job: false,
  plugin: false,
};

export function usesConditions(provider: ProviderSpec): boolean {
  return Object.entries(USES_CONDITIONS).some(([name, uses]) => uses && name in provider);
}
