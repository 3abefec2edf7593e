import { jsonBytes } from "../../shared/base/json.ts";
import { fetchLogTail, logError } from "../../shared/controller/pod-logs.ts";
import { containersByBlame } from "../../shared/controller/pod-status.ts";
import { fetchJobPods } from "../../shared/controller/pod-trouble.ts";
import type { HelmTestStatus, LogTail } from "../../shared/kinds/helm-test/status.ts";
import type { KubernetesObject } from "../../shared/kubernetes/cluster.ts";
import type { TestContext } from "./context.ts";

const MAX_CONTAINERS = 4;
/** The stored bytes allowed for logs. Hooks that passed get only a part, so a failure always has room. */
const ROOM = { failed: { hook: 16_000, run: 64_000 }, passed: { hook: 2000, run: 24_000 } };
/** With less than this for each container, a tail would say nothing. */
const MIN_LOG_BYTES = 400;

/** Fetches the end of the logs of a Pod, or of a Job's newest Pods. An unreadable log changes no verdict. */
export async function logTails(
  test: TestContext,
  { hooks = [] }: HelmTestStatus,
  object: KubernetesObject,
  failed: boolean,
): Promise<LogTail[]> {
  let pods = [object];
  try {
    if (object.kind === "Job") pods = await fetchJobPods(test.cluster, object);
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
  // The first is that of the container that failed. If it printed nothing, no other's output may pass for its own.
  return tails.filter(({ text }, index) => text !== "" || (failed && index === 0));
}

function containersOf(pod: KubernetesObject): Omit<LogTail, "text">[] {
  return containersByBlame(pod).map((container) => ({ pod: pod.metadata.name, container }));
}
