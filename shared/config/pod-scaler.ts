import * as z from "zod";
import { amountOf, quantityText } from "../base/quantity.ts";
import { durationText, millisecondsOf } from "../base/time.ts";
import { dnsLabel, dnsName } from "./names.ts";

const positive = quantityText.refine((text) => amountOf(text) > 0n, "must be more than zero");
const quantile = z.number().gt(0, "must be above 0").max(1, "must be at most 1, as in 0.8");

const labelName = z
  .string()
  .regex(/^([a-z0-9.-]{1,253}\/)?[A-Za-z0-9][\w.-]{0,62}$/, 'must be the name of a label, such as "app"');

function between(shortest: string, longest: string): typeof durationText {
  return durationText.refine(
    (text) => millisecondsOf(text) >= millisecondsOf(shortest) && millisecondsOf(text) <= millisecondsOf(longest),
    { error: `must be from ${shortest} to ${longest}`, when: ({ issues }) => issues.length === 0 },
  );
}

const prometheus = z.strictObject({
  address: z
    .string()
    .regex(/^https?:\/\/[^\s@?#]+$/, 'must be a URL such as "http://prometheus.monitoring:9090", with no user or query')
    .refine((text) => !text.startsWith("http") || URL.canParse(text), "is not a valid address")
    .describe("A private or in-cluster address must be listed under egress too."),
  labels: z
    .record(z.string().regex(/^[A-Za-z_]\w*$/, "must be the name of a Prometheus label"), z.string())
    .optional()
    .describe("Picks this cluster's series where one server holds several, as in {cluster: prod}."),
  headers: z.record(z.string(), z.string()).optional().describe("Such as X-Scope-OrgID. Not for credentials."),
  secret: z
    .strictObject({ namespace: dnsLabel, name: dnsName })
    .optional()
    .describe('A Secret in the cluster with the key "token", or "username" and "password".'),
});

export const podScalerConfig = z
  .strictObject({
    mode: z.enum(["report", "enforce"]).optional().describe("report, the default, changes no pod."),
    profile: z.literal("ci").optional().describe("For OpenShift CI and Prow: their labels, caps and priority class."),
    prometheus: prometheus.optional().describe("With cAdvisor's and kube-state-metrics' series."),
    identityLabels: z
      .array(labelName)
      .max(5)
      .optional()
      .describe("Pods that have all of these labels are one workload for each set of values, whoever owns them."),
    cpu: z
      .strictObject({
        quantile: quantile.optional().describe("Of use. By default 0.8."),
        cap: positive.optional().describe("The most to request for a container. By default 10."),
      })
      .optional(),
    memory: z
      .strictObject({
        quantile: quantile.optional().describe("Of use, in place of the peak. The ci profile has 0.8."),
        margin: z.number().min(0).max(2, "must be a fraction up to 2, as in 0.15").optional().describe("Added on top."),
        cap: positive.optional().describe("The most to request for a container. By default 20Gi."),
      })
      .optional(),
    mutateLimits: z.boolean().optional().describe("Drops CPU limits, and raises memory limits to twice the request."),
    priorityClass: z
      .strictObject({
        name: dnsName.refine((name) => !name.startsWith("system-"), "must not be a system class").optional(),
        fromCpu: positive.optional().describe("For pods with a container that requests this much. By default 8."),
        value: z.int().min(0).max(1e9).optional().describe("Of the class that podless manifests prints."),
      })
      .optional(),
    history: between("1h", "90d").optional().describe("How far back use counts. By default 8d."),
    interval: between("5m", "1d").optional().describe("How often new use is read. By default 2h."),
    resolution: between("15s", "15m").optional().describe("The time between samples. By default 1m."),
    minimumData: durationText.optional().describe("With less use than this, there is no recommendation."),
  })
  .refine(({ profile, priorityClass }) => profile === "ci" || priorityClass === undefined, {
    path: ["priorityClass"],
    error: 'is only set with "profile: ci"',
  })
  .describe("Raises pods' requests to what their workloads really use.");

export type PodScalerConfig = z.output<typeof podScalerConfig>;
export type PrometheusConfig = z.output<typeof prometheus>;
