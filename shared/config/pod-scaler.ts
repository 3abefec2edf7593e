import * as z from "zod";
import { amountOf, quantityText } from "../base/quantity.ts";
import { durationText, millisecondsOf } from "../base/time.ts";
import { roleArn } from "./cluster-access.ts";
import { dnsLabel, dnsName } from "./names.ts";

const positive = quantityText.refine((text) => amountOf(text) > 0n, "must be more than zero");
const quantile = z.number().gt(0, "must be above 0").max(1, "must be at most 1, as in 0.8");
const margin = z.number().min(0).max(2, "must be a fraction up to 2, as in 0.15");
const price = z.number().min(0, "must not be negative");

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
  sigv4: z
    .strictObject({
      region: z.string().optional().describe("The Region to sign for. By default it is the one in the address."),
      roleArn: roleArn.optional().describe("A role to assume. A deployed stack needs it under egress too."),
      profile: z.string().optional().describe("The AWS profile to sign with. A deployed stack ignores it."),
    })
    .optional()
    .describe("Signs requests with SigV4. An address of Amazon Managed Prometheus implies it."),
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
        quantile: quantile.optional().describe("The quantile of usage. By default 0.95, or 0.8 with the ci profile."),
        margin: margin.optional().describe("The fraction that is added. By default 0.05, or 0 if a quantile is set."),
        floor: positive.optional().describe("The least to recommend for a container. By default 10m."),
        cap: positive.optional().describe("The most to request for a container. By default 10."),
      })
      .optional()
      .describe("How CPU usage becomes a request."),
    memory: z
      .strictObject({
        quantile: quantile.optional().describe("A quantile of usage in place of the peak. The ci profile has 0.8."),
        margin: margin.optional().describe("The fraction that is added. By default 0.15, or 0 with a quantile."),
        floor: positive.optional().describe("The least to recommend for a container. By default 32Mi."),
        cap: positive.optional().describe("The most to request for a container. By default 20Gi."),
      })
      .optional()
      .describe("How memory usage becomes a request."),
    lowering: z
      .strictObject({
        minimumHistory: durationText
          .optional()
          .describe("How long a container must have been seen. By default 7/8 of history, from 21h up to 7d."),
        maxStep: z
          .number()
          .gt(0, "must be above 0")
          .max(1, "must be a fraction up to 1, as in 0.5")
          .optional()
          .describe("The largest fraction of the running pods' request that one run takes away. By default 0.5."),
      })
      .optional()
      .describe("How carefully podless recommend --write lowers a request."),
    prices: z
      .strictObject({
        cpu: price.describe("The price of one core for an hour."),
        memory: price.describe("The price of one GiB for an hour."),
        currency: z
          .string()
          .regex(/^[A-Z]{3}$/, 'must be a code such as "USD"')
          .optional()
          .describe("The code that is shown after an amount, such as USD."),
      })
      .optional()
      .describe("With prices, the totals are also given as money."),
    mutateLimits: z
      .boolean()
      .optional()
      .describe("Lets the webhook drop CPU limits, and double a memory limit that caused an OOM kill."),
    priorityClass: z
      .strictObject({
        name: dnsName
          .refine((name) => !name.startsWith("system-"), "must not be a system class")
          .optional()
          .describe("The name of the class. By default high-priority-nonpreempting."),
        fromCpu: positive.optional().describe("For pods with a container that requests this much. By default 8."),
        value: z.int().min(0).max(1e9).optional().describe("The value of the class that podless manifests prints."),
      })
      .optional()
      .describe("The priority class that large pods get with the ci profile."),
    history: between("1h", "90d").optional().describe("How far back usage counts. By default 8d."),
    interval: between("5m", "1d").optional().describe("How often new usage is read. By default 2h."),
    resolution: between("15s", "15m")
      .optional()
      .describe("The time between samples. By default 3m, or 1m with the ci profile."),
    minimumData: durationText
      .optional()
      .describe("With less usage than this, there is no recommendation. By default 30m."),
  })
  .refine(({ profile, priorityClass }) => profile === "ci" || priorityClass === undefined, {
    path: ["priorityClass"],
    error: 'is only set with "profile: ci"',
  })
  .describe("Recommends requests from what workloads really use, and can raise them as pods are admitted.");

export type PodScalerConfig = z.output<typeof podScalerConfig>;
export type PrometheusConfig = z.output<typeof prometheus>;
