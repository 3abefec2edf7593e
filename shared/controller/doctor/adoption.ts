import { isObject } from "../../base/json.ts";
import { formatDuration, MINUTE } from "../../base/time.ts";
import { suggestion } from "../../base/validation.ts";
import { namespacesOf, requireCluster, worksIn } from "../../config/lookup.ts";
import type { WantedLabels } from "../../engine/definition.ts";
import type { CheckContext, CheckResult } from "../../engine/reconciler.ts";
import { INSTANCE_LABEL } from "../../kinds/analysis-run/spec.ts";
import type { Cluster, KubernetesObject } from "../../kubernetes/cluster.ts";
import { ANALYSIS_RUNS } from "../../kubernetes/resources.ts";
import { labelSelector, listAcross } from "../discovery.ts";
import { bulletList } from "./check.ts";
import { missingRights } from "./cluster.ts";

/** A run that two resyncs have not adopted is stuck. */
const OVERDUE_MS = 2 * MINUTE;

/** Lists the AnalysisRuns with our labels that have no status. Argo ignores them too, so a Rollout waits for ever. */
export async function checkAdoption(name: string, labels: WantedLabels, context: CheckContext): Promise<CheckResult> {
  const check = "adoption";
  const settings = requireCluster(context.config, name);
  const cluster = await context.cluster(name);
  if (!(await cluster.resource(ANALYSIS_RUNS.apiVersion, ANALYSIS_RUNS.kind))) {
    return { check, outcome: "skipped", message: "the cluster has no AnalysisRun CRD" };
  }
  // A namespace that is not listed is the likeliest cause, so look in all of them if we may. Asking first keeps a
  // refusal out of the cluster's audit log.
  const missing = await missingRights(cluster, [{ resource: ANALYSIS_RUNS, verbs: ["list"], namespaces: ["*"] }]);
  const runs = await unadopted(cluster, missing.length === 0 ? ["*"] : namespacesOf(settings), labelSelector(labels));
  if (runs.length === 0) return { check, outcome: "ok", message: "no labelled AnalysisRun is waiting to be adopted" };

  const waiting = runs.map(({ metadata: { namespace = "", name: run, creationTimestamp = "" } }) => {
    const age = Math.max(0, context.now() - Date.parse(creationTimestamp));
    const unlisted = !worksIn(settings, namespace);
    const why = unlisted ? `, in a namespace that is not in clusters.${name}.namespaces` : "";
    return { stuck: unlisted || age > OVERDUE_MS, line: `${namespace}/${run}, made ${formatDuration(age)} ago${why}` };
  });
  return {
    check,
    outcome: waiting.some(({ stuck }) => stuck) ? "failed" : "warning",
    message: `nobody has adopted these labelled AnalysisRuns:${bulletList(waiting.map(({ line }) => line))}`,
    remedy: "List their namespaces, and see that the stack is deployed or `podless serve` is running.",
  };
}

/** Lists the AnalysisRuns that have no status and name another instance. With a misspelt one, nobody measures them. */
export async function checkOtherInstances(name: string, context: CheckContext): Promise<CheckResult[]> {
  const { config } = context;
  const cluster = await context.cluster(name);
  if (!(await cluster.resource(ANALYSIS_RUNS.apiVersion, ANALYSIS_RUNS.kind))) return [];
  const selector = `${INSTANCE_LABEL},${INSTANCE_LABEL}!=${config.instanceId}`;
  const runs = await unadopted(cluster, namespacesOf(requireCluster(config, name)), selector);
  if (runs.length === 0) return [];
  const lines = runs.map(({ metadata: { namespace = "", name: run, labels } }) => {
    const instance = labels?.[INSTANCE_LABEL] ?? "";
    return `${namespace}/${run} is for "${instance}".${suggestion(instance, [config.instanceId])}`;
  });
  return [
    {
      check: "instances",
      outcome: "warning",
      message: `these AnalysisRuns name another instance, and nothing has measured them:${bulletList(lines)}`,
      remedy: `If they are meant for this one, set ${INSTANCE_LABEL} to "${config.instanceId}" in what makes them.`,
    },
  ];
}

async function unadopted(
  cluster: Cluster,
  namespaces: readonly string[],
  selector: string | undefined,
): Promise<Pick<KubernetesObject, "metadata">[]> {
  const found = [];
  const runs = listAcross(cluster, { resource: ANALYSIS_RUNS, namespaces }, { labelSelector: selector });
  for await (const { metadata, status } of runs) if (!isObject(status) || !status.phase) found.push({ metadata });
  return found;
}
