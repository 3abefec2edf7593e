import { HOUR } from "../../shared/base/time.ts";
import type { ClusterConfig } from "../../shared/config/config.ts";
import { namespacesOf, requireCluster, worksIn } from "../../shared/config/lookup.ts";
import { ENABLED_LABEL } from "../../shared/config/names.ts";
import { labelSelector } from "../../shared/controller/discovery.ts";
import { tryCheck } from "../../shared/controller/doctor/check.ts";
import { enabledLabels } from "../../shared/controller/ownership.ts";
import type { CheckContext, CheckResult } from "../../shared/engine/reconciler.ts";
import { NAMESPACES } from "../../shared/kubernetes/resources.ts";
import { CI_LABELS } from "../../shared/right-sizing/workload.ts";
import { exportedLabel, inNamespaces, METRICS, seenIn, selector } from "./prometheus/promql.ts";
import type { OpenUsageSource } from "./prometheus/source.ts";
import { refuseSeveralClusters } from "./prometheus/workloads.ts";

/** For `doctor`: checks that Prometheus has usage metrics, and that a namespace has opted in. */
export async function doctor(open: OpenUsageSource, cluster: string, context: CheckContext): Promise<CheckResult[]> {
  const settings = requireCluster(context.config, cluster);
  return [
    ...(await tryCheck("usage metrics", () => checkMetrics(open, cluster, settings, context))),
    ...(await tryCheck("right-sizing", () => checkOptIn(cluster, settings, context))),
  ];
}

async function checkMetrics(
  open: OpenUsageSource,
  cluster: string,
  settings: ClusterConfig,
  context: CheckContext,
): Promise<CheckResult> {
  const check = "usage metrics";
  const { prometheus, profile, identityLabels = [] } = settings.podScaler ?? {};
  if (!prometheus) {
    const message = "there is no Prometheus to learn from, so nothing is recommended";
    return { check, outcome: "warning", message, remedy: "Set podScaler.prometheus.address." };
  }
  const source = await open(cluster, prometheus, context);
  const labels = [...identityLabels, ...(profile === "ci" ? [CI_LABELS.org] : [])];
  const needs = [
    ...[METRICS.cpu, METRICS.memory, METRICS.owner, METRICS.requests].map((metric) => [metric] as const),
    ...labels.map((label) => [METRICS.labels, `${exportedLabel(label)}!=""`] as const),
  ];
  const hour = { from: context.now() - HOUR, to: context.now() };
  await refuseSeveralClusters(source, hour, namespacesOf(settings));
  const found = await Promise.all(
    needs.map(async ([metric, ...matchers]) => {
      const series = selector(source, metric, inNamespaces(namespacesOf(settings)), ...matchers);
      return (await source.instant(seenIn(hour, series, []), hour.to)).length > 0;
    }),
  );
  const missing = needs.filter((_, index) => !found[index]).map((need) => need.join(" with "));
  if (missing.length === 0) return { check, outcome: "ok", message: `${prometheus.address} has the pods' use` };
  return {
    check,
    outcome: "warning",
    message: `in the last hour, ${prometheus.address} has no ${missing.join(", ")} for the cluster's namespaces`,
    remedy: "Scrape the kubelets' cAdvisor and kube-state-metrics. Labels need its --metric-labels-allowlist.",
  };
}

async function checkOptIn(cluster: string, settings: ClusterConfig, context: CheckContext): Promise<CheckResult> {
  const check = "right-sizing";
  const selection = { labelSelector: labelSelector(enabledLabels(context.config)) };
  for await (const { metadata } of (await context.cluster(cluster)).list(NAMESPACES, selection)) {
    if (worksIn(settings, metadata.name)) return { check, outcome: "ok", message: "a namespace has opted in" };
  }
  const remedy = `kubectl label namespace NAME ${ENABLED_LABEL}=true`;
  return { check, outcome: "warning", message: "no namespace has opted in, so the webhook sees no pod", remedy };
}
