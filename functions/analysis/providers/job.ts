import { nextPoll, type PollLimits } from "../../../shared/base/retry.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { clusterConfig } from "../../../shared/config/lookup.ts";
import { containerStatuses, jobState } from "../../../shared/controller/pod-status.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import { keyOf, NONE } from "../../../shared/kinds/run.ts";
import type { Cluster, KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { isClusterError, isOutage } from "../../../shared/kubernetes/errors.ts";
import { JOBS, PODS } from "../../../shared/kubernetes/resources.ts";
import { isJobOf, jobManifest, jobName, jobSelector } from "./job-manifest.ts";
import type { InFlight, Provider, ProviderContext, ProviderResult, ProviderVerdict } from "./provider.ts";

const NAME_KEY = "job-name";
const POLL: PollLimits = { minMs: SECOND, maxMs: 15 * SECOND };

/** Runs a Job in the run's own namespace. The Job's outcome is the measurement's, whatever the conditions say. */
export const job: Provider<ProviderConfig<"job">> = {
  describe: () => ({ history: false, results: [] }),

  async measure(config, providerContext) {
    const { cluster, namespace } = await connectToRunCluster(providerContext);
    try {
      await cluster.create(JOBS, namespace, jobManifest(config, providerContext));
    } catch (error) {
      // A step that lost its write may have made it already.
      if (!isClusterError(error, "AlreadyExists") || !(await getOwnJob(jobName(providerContext), providerContext)))
        throw error;
    }
    return running(providerContext, POLL.minMs);
  },

  async resume(_config, providerContext) {
    try {
      return await pollJob(providerContext);
    } catch (error) {
      // The Job goes on meanwhile. An Error measurement would start a second one beside it.
      if (isOutage(error)) return { ...running(providerContext, POLL.maxMs), message: error.message };
      throw error;
    }
  },

  async terminate(_config, providerContext) {
    await deleteJob(jobName(providerContext), providerContext);
    return { type: "judged", phase: "Inconclusive" };
  },

  async cleanUp(_config, providerContext, trimmed) {
    for (const name of trimmed.flatMap((metadata) => metadata[NAME_KEY] ?? [])) await deleteJob(name, providerContext);
  },
};

async function pollJob(providerContext: ProviderContext): Promise<ProviderResult> {
  const found = await getOwnJob(jobName(providerContext), providerContext);
  if (!found) throw new Error(`Job "${jobName(providerContext)}" was deleted before its outcome was known`);
  const { phase, message } = jobState(found);
  if (phase !== "Running") return { type: "judged", phase: phase === "Failed" ? phase : "Successful", message };
  const stuck = await stuckPod(found, providerContext);
  if (stuck) return stuck;
  const now = providerContext.context.now();
  return running(providerContext, nextPoll(POLL, Date.parse(found.metadata.creationTimestamp ?? ""), now) - now);
}

async function stuckPod(
  { metadata }: KubernetesObject,
  providerContext: ProviderContext,
): Promise<ProviderVerdict | undefined> {
  const { cluster, namespace } = await connectToRunCluster(providerContext);
  const labelSelector = `${jobSelector(providerContext.run)},job-name=${metadata.name}`;
  for await (const pod of cluster.list(PODS, { namespace, labelSelector })) {
    const outcome = imagePullFailure(pod);
    if (outcome) return outcome;
  }
  return undefined;
}

function running(providerContext: ProviderContext, wait: number): InFlight {
  const metadata = { [NAME_KEY]: jobName(providerContext), "job-namespace": keyOf(providerContext.run.id).namespace };
  return { type: "inFlight", resumeAt: providerContext.context.now() + wait, metadata };
}

async function getOwnJob(name: string, providerContext: ProviderContext): Promise<KubernetesObject | undefined> {
  const { cluster, namespace } = await connectToRunCluster(providerContext);
  const found = await cluster.get(JOBS, { namespace, name });
  return found && isJobOf(found, providerContext) ? found : undefined;
}

async function deleteJob(name: string, providerContext: ProviderContext): Promise<void> {
  const { cluster, namespace } = await connectToRunCluster(providerContext);
  const found = await getOwnJob(name, providerContext);
  if (found) await cluster.delete(JOBS, { namespace, name }, { uid: found.metadata.uid });
}

async function connectToRunCluster({
  run,
  context,
}: ProviderContext): Promise<{ cluster: Cluster; namespace: string }> {
  const { cluster, namespace } = keyOf(run.id);
  if (cluster === NONE) throw new Error("a Job needs a cluster, and this run has none");
  if (clusterConfig(context.config, cluster)?.analysis?.jobs === false) {
    throw new Error(`Job metrics are off for cluster "${cluster}": its configuration has analysis.jobs: false`);
  }
  return { cluster: await context.cluster(), namespace };
}

/** A container that waits for one of these will not start without someone's help. */
const IMAGE_PULL_ERRORS = ["ErrImagePull", "ImagePullBackOff", "InvalidImageName"];

/** An image that cannot be pulled says nothing about the release. */
function imagePullFailure(pod: KubernetesObject): ProviderVerdict | undefined {
  for (const { name, state } of containerStatuses(pod)) {
    const { reason = "", message = "" } = state?.waiting ?? {};
    if (!IMAGE_PULL_ERRORS.includes(reason)) continue;
    const cause = `Pod ${pod.metadata.name}, container ${name} has terminal error (${reason}): ${message}`;
    return { type: "judged", phase: "Inconclusive", message: cause };
  }
  return undefined;
}
