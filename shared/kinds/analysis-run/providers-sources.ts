import * as z from "zod";
import { fields, intOrText, text } from "./providers-fields.ts";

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
export const sourceFields = {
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
