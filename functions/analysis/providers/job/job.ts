import { isClusterError, isOutage, type Cluster, type KubernetesObject } from "../../../../shared/cluster/cluster.ts";
import { JOBS, PODS } from "../../../../shared/cluster/resources.ts";
import { clusterConfig } from "../../../../shared/config/lookup.ts";
import type { ProviderConfig } from "../../../../shared/kinds/analysis-run/providers.ts";
import { keyOf, NONE } from "../../../../shared/kinds/run-id.ts";
import { SECOND } from "../../../../shared/units/time.ts";
import type { InFlight, Inquiry, Judged, Outcome, Provider } from "../provider.ts";
import { isJobOf, jobManifest, jobName, jobSelector } from "./manifest.ts";
import { outcomeOfJob, outcomeOfPod } from "./outcome.ts";

const NAME_KEY = "job-name";
const LONGEST_POLL = 15 * SECOND;

/** Runs a Job in the run's own namespace. The Job's outcome is the measurement's, whatever the conditions say. */
export const job: Provider<ProviderConfig<"job">> = {
  describe: () => ({ history: false, results: [] }),

  async measure(config, inquiry) {
    const { cluster, namespace } = await placeOf(inquiry);
    try {
      await cluster.create(JOBS, namespace, jobManifest(config, inquiry));
    } catch (error) {
      // A step that lost its write may have made it already.
      if (!isClusterError(error, "AlreadyExists") || !(await ownJob(jobName(inquiry), inquiry))) throw error;
    }
    return running(inquiry, SECOND);
  },

  async resume(_config, inquiry) {
    try {
      return await look(inquiry);
    } catch (error) {
      // The Job goes on meanwhile. An Error measurement would start a second one beside it.
      if (isOutage(error)) return { ...running(inquiry, LONGEST_POLL), message: error.message };
      throw error;
    }
  },

  async terminate(_config, inquiry) {
    await deleteJob(jobName(inquiry), inquiry);
    return { type: "judged", phase: "Inconclusive" };
  },

  async cleanUp(_config, inquiry, trimmed) {
    for (const name of trimmed.flatMap((metadata) => metadata[NAME_KEY] ?? [])) await deleteJob(name, inquiry);
  },
};

async function look(inquiry: Inquiry): Promise<Outcome> {
  const found = await ownJob(jobName(inquiry), inquiry);
  if (!found) throw new Error(`Job "${jobName(inquiry)}" was deleted before its outcome was known`);
  const outcome = outcomeOfJob(found) ?? (await stuckPod(found, inquiry));
  if (outcome) return outcome;
  // Argo's curve: often at first, for the many Jobs that take seconds.
  const age = Math.max(0, inquiry.context.now() - Date.parse(found.metadata.creationTimestamp ?? ""));
  return running(inquiry, Math.min(Math.max(Math.sqrt(2 * age * SECOND) || 0, SECOND), LONGEST_POLL));
}

async function stuckPod({ metadata }: KubernetesObject, inquiry: Inquiry): Promise<Judged | undefined> {
  const { cluster, namespace } = await placeOf(inquiry);
  const labelSelector = `${jobSelector(inquiry.run)},job-name=${metadata.name}`;
  for await (const pod of cluster.list(PODS, { namespace, labelSelector })) {
    const outcome = outcomeOfPod(pod);
    if (outcome) return outcome;
  }
  return undefined;
}

function running(inquiry: Inquiry, wait: number): InFlight {
  const metadata = { [NAME_KEY]: jobName(inquiry), "job-namespace": keyOf(inquiry.run.id).namespace };
  return { type: "inFlight", resumeAt: inquiry.context.now() + Math.round(wait), metadata };
}

async function ownJob(name: string, inquiry: Inquiry): Promise<KubernetesObject | undefined> {
  const { cluster, namespace } = await placeOf(inquiry);
  const found = await cluster.get(JOBS, { namespace, name });
  return found && isJobOf(found, inquiry) ? found : undefined;
}

async function deleteJob(name: string, inquiry: Inquiry): Promise<void> {
  const { cluster, namespace } = await placeOf(inquiry);
  const found = await ownJob(name, inquiry);
  if (found) await cluster.delete(JOBS, { namespace, name }, { uid: found.metadata.uid });
}

async function placeOf({ run, context }: Inquiry): Promise<{ cluster: Cluster; namespace: string }> {
  const { cluster, namespace } = keyOf(run.id);
  if (cluster === NONE) throw new Error("a Job needs a cluster, and this run has none");
  if (clusterConfig(context.config, cluster)?.analysis?.jobs === false) {
    throw new Error(`Job metrics are off for cluster "${cluster}": its configuration has analysis.jobs: false`);
  }
  return { cluster: await context.cluster(), namespace };
}
