import * as z from "zod";
import { jsonBytes } from "../../shared/base/json.ts";
import { fetchLogTail, logError } from "../../shared/controller/pod-logs.ts";
import { containerStatuses } from "../../shared/controller/pod-status.ts";
import type { HelmTestStatus, LogTail } from "../../shared/kinds/helm-test/status.ts";
import type { KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import { PODS } from "../../shared/kubernetes/resources.ts";
import type { TestContext } from "./context.ts";

const MAX_CONTAINERS = 4;
/** The stored bytes allowed for logs. Hooks that passed get only a part, so a failure always has room. */
const ROOM = { failed: { hook: 16_000, run: 64_000 }, passed: { hook: 2000, run: 24_000 } };
/** With less than this for each container, a tail would say nothing. */
const MIN_LOG_BYTES = 400;

const names = z.array(z.object({ name: z.string() })).default([]);
const specSchema = z.object({ initContainers: names, containers: names }).prefault({});

/** Fetches the end of the logs of a Pod, or of a Job's newest Pods. An unreadable log changes no verdict. */
export async function logTails(
  test: TestContext,
  { hooks = [] }: HelmTestStatus,
  object: KubernetesObject,
  failed: boolean,
): Promise<LogTail[]> {
  let pods = [object];
  try {
    if (object.kind === "Job") pods = await podsOf(test, object);
  } catch (error) {
    return [{ pod: object.metadata.name, container: "", text: logError(error) }];
  }
  const sources = pods.flatMap(containersOf).slice(0, MAX_CONTAINERS);
  const room = failed ? ROOM.failed : ROOM.passed;
  const used = jsonBytes(hooks.map(({ logs }) => logs));
  const each = Math.min(room.hook, room.run - used) / sources.length;
  if (each < MIN_LOG_BYTES) return [];
  const tails = await Promise.all(
    sources.map(async (source) => ({
      ...source,
      text: await fetchLogTail(test.cluster, { ...source, namespace: test.namespace }, each),
    })),
  );
  return tails.filter(({ text }) => text !== "");
}

/** Newest first. By the Job's UID, since an earlier Job of this name may have left Pods. */
async function podsOf({ cluster, namespace }: TestContext, job: KubernetesObject): Promise<KubernetesObject[]> {
  const pods: KubernetesObject[] = [];
  const labelSelector = `batch.kubernetes.io/controller-uid=${job.metadata.uid}`;
  for await (const pod of cluster.list(PODS, { namespace, labelSelector })) if (pods.push(pod) === 100) break;
  const made = ({ metadata }: KubernetesObject): string => metadata.creationTimestamp ?? "";
  return pods.sort((a, b) => made(b).localeCompare(made(a)));
}

/** Lists a Pod's containers, with those that failed first. */
function containersOf(pod: KubernetesObject): Omit<LogTail, "text">[] {
  const spec = specSchema.parse(pod.spec);
  const failed = containerStatuses(pod).filter(({ state }) => state?.terminated?.exitCode);
  const ordered = new Set([...failed, ...spec.containers, ...spec.initContainers].map(({ name }) => name));
  return [...ordered].map((container) => ({ pod: pod.metadata.name, container }));
}
