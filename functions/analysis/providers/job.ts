import { InvalidInput } from "../../../shared/base/errors.ts";
import { nextPoll, type PollLimits } from "../../../shared/base/retry.ts";
import { SECOND } from "../../../shared/base/time.ts";
import { clusterConfig } from "../../../shared/config/lookup.ts";
import { fetchLogTail, logEnding } from "../../../shared/controller/pod-logs.ts";
import { containersByBlame, containerStatuses, jobState } from "../../../shared/controller/pod-status.ts";
import { fetchJobTrouble, newestFirst } from "../../../shared/controller/pod-trouble.ts";
import type { ProviderConfig } from "../../../shared/kinds/analysis-run/providers.ts";
import { resultOf } from "../../../shared/kinds/analysis-run/status.ts";
import { keyOf, NONE } from "../../../shared/kinds/run.ts";
import type { Cluster, KubernetesObject } from "../../../shared/kubernetes/cluster.ts";
import { ClusterError, isClusterError, isOutage } from "../../../shared/kubernetes/errors.ts";
import { JOBS, PODS } from "../../../shared/kubernetes/resources.ts";
import { isJobOf, jobManifest, jobName, jobSelector } from "./job-manifest.ts";
import type { InFlight, Provider, ProviderContext, ProviderResult, ProviderVerdict } from "./provider.ts";

const NAME_KEY = "job-name";
/** Absent until the API server has confirmed that the Job exists. */
const UID_KEY = "job-uid";
/** Far more than the one line that is quoted, so that a secret in that line is whole when it is masked. */
const LOG_BYTES = 64_000;
const POLL: PollLimits = { minMs: SECOND, maxMs: 15 * SECOND };

/** Runs a Job in the run's own namespace. The Job's outcome is the measurement's, whatever the conditions say. */
export const job: Provider<ProviderConfig<"job">> = {
  describe: () => ({ history: false, results: [] }),

  async measure(config, providerContext) {
    const { run, metric } = providerContext;
    const last = resultOf(run.status, metric.name)?.measurements.at(-1);
    // A Job that may or may not have been made keeps its name, so that no second one can outvote it.
    const unconfirmed = last?.phase === "Error" && !last.metadata?.[UID_KEY] ? last.metadata?.[NAME_KEY] : undefined;
    const name = unconfirmed ?? jobName(providerContext);
    await connectToRunCluster(providerContext);
    try {
      return running({ name, uid: await ensureJob(name, config, providerContext) }, providerContext, POLL.minMs);
    } catch (error) {
      if (!leavesDoubt(error)) throw error;
      return { ...running({ name }, providerContext, POLL.minMs), message: error.message };
    }
  },

  async resume(config, providerContext, metadata) {
    const name = metadata[NAME_KEY] ?? jobName(providerContext);
    const uid = metadata[UID_KEY] ?? (await ensureJob(name, config, providerContext));
    try {
      return await pollJob({ name, uid }, providerContext);
    } catch (error) {
      // The Job goes on meanwhile. An Error measurement would start a second one beside it.
      if (!leavesDoubt(error)) throw error;
      return { ...running({ name, uid }, providerContext, POLL.maxMs), message: error.message };
    }
  },

  async terminate(_config, providerContext, metadata) {
    await deleteJob(metadata[NAME_KEY] ?? jobName(providerContext), providerContext);
    return { type: "judged", phase: "Inconclusive" };
  },

  async cleanUp(_config, providerContext, trimmed) {
    for (const name of trimmed.flatMap((metadata) => metadata[NAME_KEY] ?? [])) await deleteJob(name, providerContext);
  },
};

/** Whether the call may have worked all the same, and says nothing about the Job. */
function leavesDoubt(error: unknown): error is ClusterError {
  return isOutage(error) || isClusterError(error, "Interrupted");
}

interface JobReference {
  readonly name: string;
  readonly uid?: string;
}

/** Makes the Job, or finds the one that an earlier call made, and returns its UID. */
async function ensureJob(
  name: string,
  config: ProviderConfig<"job">,
  providerContext: ProviderContext,
): Promise<string> {
  const { cluster, namespace } = await connectToRunCluster(providerContext);
  try {
    const manifest = jobManifest(name, config, providerContext);
    // A mistyped field would be dropped, and a Job without its command may well pass.
    return (await cluster.create(JOBS, namespace, manifest, { fieldValidation: "Strict" })).metadata.uid;
  } catch (error) {
    // A quota is checked before the name is, so any refusal may be about a Job that is already there.
    const found = isClusterError(error, "AlreadyExists", "Forbidden") && (await getOwnJob(name, providerContext));
    if (found) return found.metadata.uid;
    throw isClusterError(error, "AlreadyExists") ? new InvalidInput(error.message) : error;
  }
}

async function pollJob(reference: JobReference, providerContext: ProviderContext): Promise<ProviderResult> {
  const found = await getOwnJob(reference.name, providerContext);
  if (!found || found.metadata.uid !== reference.uid)
    throw new Error(`Job "${reference.name}" was deleted before its outcome was known`);
  const { phase, message } = jobState(found);
  if (phase === "Succeeded") return { type: "judged", phase: "Successful", message };
  if (phase === "Failed") {
    // The verdict is known, and must not wait for a Pod or a log that cannot be read.
    const account = await failureOf(found, providerContext).catch((error: unknown) => {
      if (!isClusterError(error)) throw error;
    });
    const reason = `Job ${reference.name} failed: ${account ?? message ?? "it does not say why"}`;
    return { type: "judged", phase, message, reason };
  }
  const pods = await podsOf(found, providerContext);
  const [stuck] = pods.flatMap((pod) => imagePullFailure(pod) ?? []);
  if (stuck) return stuck;
  const { cluster } = await connectToRunCluster(providerContext);
  const trouble = await fetchJobTrouble(cluster, found, pods);
  const now = providerContext.context.now();
  const wait = nextPoll(POLL, Date.parse(found.metadata.creationTimestamp ?? ""), now) - now;
  return { ...running(reference, providerContext, wait), message: trouble && `Job ${reference.name}: ${trouble}` };
}

async function podsOf({ metadata }: KubernetesObject, providerContext: ProviderContext): Promise<KubernetesObject[]> {
  const { cluster, namespace } = await connectToRunCluster(providerContext);
  const labelSelector = `${jobSelector(providerContext.run)},job-name=${metadata.name}`;
  const pods: KubernetesObject[] = [];
  for await (const pod of cluster.list(PODS, { namespace, labelSelector })) pods.push(pod);
  return newestFirst(pods);
}

/** How the Job's newest Pod ended, with the end of its log. */
async function failureOf(job: KubernetesObject, providerContext: ProviderContext): Promise<string | undefined> {
  const { cluster, namespace } = await connectToRunCluster(providerContext);
  const pods = await podsOf(job, providerContext);
  const trouble = await fetchJobTrouble(cluster, job, pods);
  const { reason, message } = jobState(job);
  // A Job that runs out of time kills its Pod, whose exit code then says nothing.
  const account = reason === "DeadlineExceeded" ? [message, trouble].filter(Boolean).join(": ") : trouble;
  const [pod] = pods;
  const [container] = pod ? containersByBlame(pod) : [];
  if (!account || !pod || container === undefined) return account;
  const log = await fetchLogTail(cluster, { namespace, pod: pod.metadata.name, container }, LOG_BYTES);
  return account + logEnding(log);
}

function running({ name, uid }: JobReference, providerContext: ProviderContext, wait: number): InFlight {
  const { namespace } = keyOf(providerContext.run.id);
  const metadata = { [NAME_KEY]: name, "job-namespace": namespace, ...(uid !== undefined && { [UID_KEY]: uid }) };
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
