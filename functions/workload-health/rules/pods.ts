// What is wrong with a new pod, and whether it may still recover.

import * as z from "zod";
import { counted, truncate } from "../../../shared/base/text.ts";
import { formatDuration, MINUTE, SECOND, type Instant } from "../../../shared/base/time.ts";
import { listOf, parse } from "../../../shared/base/validation.ts";
import { section, text } from "../../../shared/kargo/fields.ts";
import type { StableWindow } from "../../../shared/kinds/workload-health/status.ts";
import type { KubernetesObject } from "../../../shared/kubernetes/cluster.ts";

/** The kubelet waits 0, 10 and 20 seconds before these, so a container that cannot start gets there within a minute. */
const CRASH_LOOP_RESTARTS = 3;
/** After a run this long the kubelet forgets a container's earlier crashes, and so do we. */
const LONG_RUN = 10 * MINUTE;
/** A container with no probe is Ready as soon as it runs, even if it is about to exit. */
export const MIN_UPTIME = 10 * SECOND;
/** One that has crashed before must outlast that run, but need not prove itself for longer than this. */
const MAX_UPTIME = 2 * MINUTE;

const CANNOT_PULL = ["ErrImagePull", "ImagePullBackOff", "ImageInspectError"];
const CAN_NEVER_PULL = ["InvalidImageName", "ErrImageNeverPull"];
const CANNOT_CREATE = ["CreateContainerConfigError", "CreateContainerError"];

const exit = z
  .object({ exitCode: z.number(), reason: text, message: text, startedAt: text, finishedAt: text })
  .nullish();
const statuses = listOf(
  z.object({
    name: text,
    imageID: text,
    ready: z.boolean().default(false),
    restartCount: z.number().default(0),
    state: section({
      waiting: z.object({ reason: text, message: text }).nullish(),
      running: z.object({ startedAt: text }).nullish(),
      terminated: exit,
    }),
    lastState: section({ terminated: exit }),
  }),
);
const specs = listOf(
  z.object({
    name: text,
    image: text,
    restartPolicy: text,
    readinessProbe: z.object({}).nullish(),
    startupProbe: z.object({}).nullish(),
  }),
);
const podSchema = z.object({
  spec: section({ containers: specs, initContainers: specs }),
  status: section({
    phase: text,
    conditions: listOf(z.object({ type: text, status: text, message: text, lastTransitionTime: text })),
    containerStatuses: statuses,
    initContainerStatuses: statuses,
  }),
});

type Exit = NonNullable<z.output<typeof exit>>;

interface Container extends Omit<z.output<typeof statuses>[number], "lastState"> {
  readonly image: string;
  readonly probed: boolean;
  /** Whether it is an init container that is meant to exit. */
  readonly runsOnce: boolean;
  readonly lastExit?: Exit;
  /** The exit before that, while the status still has both. */
  readonly earlierExit?: Exit;
}

export interface Pod {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly createdAt: string;
  readonly ended: boolean;
  /** Whether it is about to be evicted or preempted. */
  readonly disrupted: boolean;
  readonly ready: boolean;
  /** When it last became Ready, or stopped being so. */
  readonly readyChangedAt: string;
  /** Why no node takes it, if none does. */
  readonly unschedulable?: string;
  readonly missingVolume?: string;
  /** In the order in which they start. */
  readonly containers: readonly Container[];
}

export function readPod(object: KubernetesObject): Pod {
  const { spec, status } = parse(podSchema, object);
  const { namespace = "", name, uid, creationTimestamp: createdAt = "" } = object.metadata;
  const condition = (type: string): (typeof status.conditions)[number] | undefined =>
    status.conditions.find((each) => each.type === type);
  const containers = [...spec.initContainers, ...spec.containers].map((each): Container => {
    const found = [...status.initContainerStatuses, ...status.containerStatuses].find((one) => one.name === each.name);
    const { state = {}, lastState, imageID = "", ready = false, restartCount = 0 } = found ?? {};
    const [lastExit, earlierExit] = [found?.state.terminated, lastState?.terminated].flatMap((one) => one ?? []);
    const runsOnce = spec.initContainers.includes(each) && each.restartPolicy !== "Always";
    const probed = Boolean(each.readinessProbe ?? each.startupProbe);
    return {
      name: each.name,
      image: each.image,
      imageID,
      ready,
      restartCount,
      state,
      probed,
      runsOnce,
      lastExit,
      earlierExit,
    };
  });
  return {
    namespace,
    name,
    uid,
    createdAt,
    ended: status.phase === "Failed" || status.phase === "Succeeded",
    disrupted: condition("DisruptionTarget")?.status === "True",
    ready: condition("Ready")?.status === "True",
    readyChangedAt: condition("Ready")?.lastTransitionTime ?? "",
    unschedulable: condition("PodScheduled")?.status === "False" ? condition("PodScheduled")?.message : undefined,
    containers,
  };
}

export function isBeingCreated({ containers }: Pod): boolean {
  const waits = ({ state, lastExit }: Container): boolean =>
    !lastExit && ["ContainerCreating", "PodInitializing"].includes(state.waiting?.reason ?? "");
  return containers.length > 0 && containers.every(waits);
}

/**
 * From the worst to the mildest:
 * - `fatal`: it will not recover.
 * - `stuck`: it cannot start, but a registry or a Secret may yet turn up.
 * - `unready`: it runs and is not Ready, as a slow start does too.
 * - `starting`: it has yet to run, or has exited only a few times.
 * - `young`: it is Ready, but has not run for long enough to be believed.
 */
const SEVERITIES = ["fatal", "stuck", "unready", "starting", "young"] as const;

export interface PodTrouble {
  readonly severity: (typeof SEVERITIES)[number];
  readonly reason: string;
  /** A whole clause that names the pod. */
  readonly message: string;
  readonly pod: Pod;
  readonly container?: string;
  /** Which of the container's logs tells more, if it has run. */
  readonly log?: "current" | "previous";
}

/** The worst trouble among the new pods of one workload. */
export function worstTrouble(pods: readonly Pod[], now: Instant): PodTrouble | undefined {
  const troubles = pods.flatMap((pod) => [
    ...troubleOfPod(pod),
    ...pod.containers.flatMap((each) => troubleOfContainer(pod, each, now) ?? []),
  ]);
  // Where another pod has started that container, the fault is a node's or the registry's, and not the revision's.
  const started = new Set(
    pods.flatMap(({ containers }) => containers.flatMap(({ name, state }) => (state.running ? name : []))),
  );
  const isLocal = ({ severity, container }: PodTrouble): boolean =>
    severity === "stuck" && (container === undefined ? started.size > 0 : started.has(container));
  return troubles
    .map((trouble): PodTrouble => (isLocal(trouble) ? { ...trouble, severity: "starting" } : trouble))
    .sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))[0];
}

function troubleOfPod(pod: Pod): PodTrouble[] {
  const { name, missingVolume, unschedulable } = pod;
  if (missingVolume !== undefined)
    return [{ severity: "stuck", reason: "FailedMount", message: `pod ${name} cannot start: ${missingVolume}`, pod }];
  if (unschedulable === undefined) return [];
  const message = `pod ${name} cannot be scheduled: ${truncate(unschedulable, 300)}`;
  return [{ severity: "starting", reason: "Unschedulable", message, pod }];
}

function troubleOfContainer(pod: Pod, container: Container, now: Instant): PodTrouble | undefined {
  const { image, state, lastExit, earlierExit, restartCount, runsOnce } = container;
  const trouble = troubleIn(pod, container);
  const { reason = "", message = "" } = state.waiting ?? {};
  const detail = truncate(message || reason, 300);
  if (CAN_NEVER_PULL.includes(reason)) return trouble("fatal", reason, `cannot have the image ${image}: ${detail}`);
  if (CANNOT_PULL.includes(reason))
    return trouble("stuck", "ImagePullBackOff", `cannot pull the image ${image}: ${detail}`);
  if (CANNOT_CREATE.includes(reason)) return trouble("stuck", reason, `cannot be created: ${detail}`);

  if (state.running) {
    if (runsOnce) return trouble("starting", "PodInitializing", "has not finished");
    if (!container.ready) return trouble("unready", "NotReady", "runs, but its probe has not passed");
    const needed = lastExit
      ? Math.min(2 * durationOf(lastExit) + MIN_UPTIME, MAX_UPTIME)
      : container.probed
        ? 0
        : MIN_UPTIME;
    const isYoung = needed > 0 && now - Date.parse(state.running.startedAt) < needed;
    return isYoung ? trouble("young", "JustStarted", `has run for less than ${formatDuration(needed)}`) : undefined;
  }
  if (!lastExit) return state.waiting ? trouble("starting", reason, "has not started") : undefined;
  if (runsOnce && lastExit.exitCode === 0) return undefined;

  const isRepeated = isCrash(lastExit) && durationOf(lastExit) < LONG_RUN;
  const times = counted(restartCount + 1, "time");
  if (
    isRepeated &&
    lastExit.reason === "OOMKilled" &&
    (earlierExit?.reason === "OOMKilled" || restartCount >= CRASH_LOOP_RESTARTS)
  )
    return trouble("fatal", "OOMKilled", `keeps running out of memory (OOMKilled), and has exited ${times}`);
  if (isRepeated && restartCount >= CRASH_LOOP_RESTARTS)
    return trouble(
      "fatal",
      "CrashLoopBackOff",
      `is in a crash loop: it has exited ${times}, last ${exitText(lastExit)}`,
    );
  return trouble("starting", "Restarting", `has exited ${times}, last ${exitText(lastExit)}`);
}

type TroubleMaker = (severity: PodTrouble["severity"], reason: string, clause: string) => PodTrouble;

function troubleIn(pod: Pod, { name, state, lastExit }: Container): TroubleMaker {
  const log = state.running || state.terminated ? "current" : lastExit && "previous";
  return (severity, reason, clause) => {
    return { severity, reason, message: `container "${name}" of pod ${pod.name} ${clause}`, pod, container: name, log };
  };
}

/** The kubelet reports these reasons for a container that it lost, as when its node restarts. */
function isCrash({ reason }: Exit): boolean {
  return reason !== "Unknown" && reason !== "ContainerStatusUnknown";
}

/** A container that could not be started has the epoch for its start. */
function durationOf({ startedAt, finishedAt }: Exit): number {
  return Date.parse(startedAt) > 0 ? Date.parse(finishedAt) - Date.parse(startedAt) || 0 : 0;
}

function exitText({ exitCode, reason, message }: Exit): string {
  const cause = ["Error", "Completed", ""].includes(reason) ? "" : ` (${reason})`;
  return `with code ${exitCode}${cause}${reason === "StartError" ? `: ${truncate(message, 300)}` : ""}`;
}

/** The marks that a later crash is told by. */
export function windowMarks(pods: readonly Pod[]): Omit<StableWindow, "since"> {
  const latest = (times: string[]): string => times.sort().at(-1) ?? "";
  return {
    newestPod: latest(pods.map(({ createdAt }) => createdAt)),
    lastExit: latest(pods.flatMap(({ containers }) => containers.map(({ lastExit }) => lastExit?.finishedAt ?? ""))),
  };
}

/** A container that was running when the window began, and has exited since. */
export function crashDuring(window: StableWindow, pods: readonly Pod[]): PodTrouble | undefined {
  for (const pod of pods.filter(({ createdAt, disrupted }) => createdAt <= window.newestPod && !disrupted)) {
    for (const container of pod.containers) {
      const { lastExit, runsOnce, state } = container;
      if (runsOnce || !lastExit || !isCrash(lastExit) || lastExit.finishedAt <= window.lastExit) continue;
      const reason = lastExit.reason === "OOMKilled" ? "OOMKilled" : "CrashedAfterReady";
      const clause = `was Ready, and then exited ${exitText(lastExit)} after running for ${formatDuration(durationOf(lastExit))}`;
      return { ...troubleIn(pod, container)("fatal", reason, clause), log: state.terminated ? "current" : "previous" };
    }
  }
  return undefined;
}
