import * as z from "zod";
import { isClusterError, isOutage, type KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { pathOf } from "../../../shared/cluster/paths.ts";
import { responseError } from "../../../shared/cluster/refusal.ts";
import { PODS } from "../../../shared/cluster/resources.ts";
import type { HelmTestStatus, LogTail } from "../../../shared/kinds/helm-test/status.ts";
import { truncate } from "../../../shared/text.ts";
import { SECOND } from "../../../shared/units/time.ts";
import type { TestContext } from "../trial.ts";

const TAIL_LINES = 100;
const MAX_CONTAINERS = 4;
/** In bytes as stored. Hooks that passed may fill only part of a run's room, so a failure always finds some. */
const ROOM = { failed: { hook: 16_000, run: 64_000 }, passed: { hook: 2000, run: 24_000 } };
/** With less than this for each container, a tail would say nothing. */
const MIN_LOG_BYTES = 400;

const names = z.array(z.object({ name: z.string() })).default([]);
const states = z
  .array(
    z.object({
      name: z.string(),
      state: z
        .object({ terminated: z.object({ exitCode: z.number() }) })
        .optional()
        .catch(undefined),
    }),
  )
  .default([]);
const podSchema = z.object({
  spec: z.object({ initContainers: names, containers: names }).prefault({}),
  status: z.object({ initContainerStatuses: states, containerStatuses: states }).prefault({}),
});

/** The end of what a Pod, or a Job's last Pods, wrote. A log that cannot be had says why, and changes no verdict. */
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
  const used = storedBytes(hooks.map(({ logs }) => logs));
  const each = Math.min(room.hook, room.run - used) / sources.length;
  if (each < MIN_LOG_BYTES) return [];
  const tails = await Promise.all(
    sources.map(async (source) => ({ ...source, text: lastBytes(await readLog(test, source).catch(logError), each) })),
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

/** Those that failed come first. */
function containersOf(pod: KubernetesObject): Omit<LogTail, "text">[] {
  const { spec, status } = podSchema.parse(pod);
  const failed = [...status.initContainerStatuses, ...status.containerStatuses].filter(
    ({ state }) => state?.terminated.exitCode,
  );
  const ordered = new Set([...failed, ...spec.containers, ...spec.initContainers].map(({ name }) => name));
  return [...ordered].map((container) => ({ pod: pod.metadata.name, container }));
}

async function readLog({ cluster, namespace }: TestContext, { pod, container }: Omit<LogTail, "text">): Promise<string> {
  const query = { container, tailLines: TAIL_LINES, limitBytes: 2 * 1024 * 1024 };
  const path = pathOf(cluster.name, PODS, { namespace, name: pod, subresource: "log" }, query);
  const response = await cluster.request({ method: "GET", path, timeoutMs: 5 * SECOND });
  if (response.status < 300) return response.body;
  // A node that does not answer is a 500, which must not look like an outage of the cluster.
  return noLog(responseError(cluster.name, `get pods/log "${pod}"`, response));
}

/** An outage is waited out, since the clean-up would take the log with it. */
function logError(error: unknown): string {
  if (!isClusterError(error) || isOutage(error)) throw error;
  return noLog(error);
}

function noLog({ message }: Error): string {
  return `(no log: ${truncate(message, 300)})`;
}

function storedBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

function lastBytes(text: string, room: number): string {
  let tail = text.slice(-Math.floor(room));
  while (storedBytes(tail) > room) tail = tail.slice(Math.ceil(tail.length / 10));
  return tail === text ? text : `…${tail.replace(/^[\udc00-\udfff]/, "")}`;
}
