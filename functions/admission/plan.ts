import { InvalidInput } from "../../shared/base/errors.ts";
import { quoted } from "../../shared/base/text.ts";
import { PREFIX } from "../../shared/config/names.ts";
import { RESOURCES } from "../../shared/right-sizing/amounts.ts";
import { quotaSubjects } from "../../shared/right-sizing/constraints.ts";
import type { NamespaceConstraints } from "../../shared/right-sizing/records.ts";
import type { Policy } from "../../shared/right-sizing/settings.ts";
import { workloadOf, type Labels, type Workload } from "../../shared/right-sizing/workload.ts";
import type { SizingCache, SizingConstraints } from "./cache.ts";
import { buildOf, labelsForRehearsal, labelsFromBuild, type NewLabels } from "./rules/ci-labels.ts";
import type { IncomingPod } from "./rules/pod.ts";
import { keepingQosClass, size, type Recommended, type Sized } from "./rules/size.ts";

/** The lookups that planning one pod needs. The webhook and `podless admit` each provide their own. */
export interface PodLookups {
  constraints(): ReturnType<SizingCache["constraints"]>;
  recommended(workload: Workload | undefined): Promise<Recommended>;
  /** `undefined` if there is no such Build. */
  buildLabels(name: string): Promise<Labels | undefined>;
}

export interface PlannedPod extends SizingConstraints {
  readonly plan: Plan;
  readonly workload?: Workload;
  /** Why the plan must not be applied, even in `enforce` mode. */
  readonly onlyReported?: string;
}

/** Works out the changes for a pod. The caller decides whether to apply them. */
export async function planPod(pod: IncomingPod, policy: Policy, sources: PodLookups): Promise<PodDecision> {
  const optedOut = optOut(pod);
  if (optedOut) return optedOut;
  const constraints = await sources.constraints();
  if ("unknown" in constraints) return { leftAlone: constraints.unknown };

  let labels: NewLabels;
  try {
    labels = policy.ci ? await ciLabels(pod, sources) : {};
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return { leftAlone: error.message, mistake: true };
  }
  const workload = workloadOf({ ...pod, labels: { ...pod.labels, ...labels } }, policy);
  const recommended = await sources.recommended(workload);
  const plan = planFor(pod, { ...constraints, labels, recommended }, policy);
  return { ...constraints, workload, plan, onlyReported: reasonToOnlyReport(plan, constraints.facts) };
}

function reasonToOnlyReport(plan: Plan, facts: NamespaceConstraints): string | undefined {
  if (couldBreakQuota(plan, facts)) return "the namespace has a ResourceQuota";
  // Its pod can run on one node only. If that is nearly full, the raised pod stays Pending after the old one has gone.
  const { controller, annotations } = plan.pod;
  if (controller?.kind !== "DaemonSet" || optsIn(annotations)) return undefined;
  return `a DaemonSet must opt in with the annotation ${SCALE_ANNOTATION}: "true"`;
}

function couldBreakQuota({ pod, sized, priorityClass }: Plan, facts: NamespaceConstraints): boolean {
  const bounded = quotaSubjects(facts);
  const wasBestEffort = pod.containers.every(({ requests }) => !requests.cpu && !requests.memory);
  if (bounded.includes("scope") && (wasBestEffort || priorityClass !== undefined)) return true;
  return sized.some(
    ({ container, resource, request = 0n, limit }) =>
      (bounded.includes(`requests.${resource}`) && request > (container.requests[resource] ?? 0n)) ||
      (bounded.includes(`limits.${resource}`) && limit !== container.limits[resource]),
  );
}

async function ciLabels(pod: IncomingPod, sources: PodLookups): Promise<NewLabels> {
  const name = buildOf(pod);
  const build = name === undefined ? {} : await sources.buildLabels(name);
  if (!build) throw new InvalidInput("its Build was not found");
  return { ...labelsFromBuild(pod, build), ...(await labelsForRehearsal(pod)) };
}

/** All that we would change in a pod. */
export interface Plan {
  readonly pod: IncomingPod;
  readonly labels: NewLabels;
  /** For each container, its CPU and then its memory. */
  readonly sized: readonly Sized[];
  readonly priorityClass?: string;
  /** What was left as it is, and why. */
  readonly remarks: readonly string[];
}

interface Known extends SizingConstraints {
  readonly labels: NewLabels;
  readonly recommended: Recommended;
}

function planFor(pod: IncomingPod, known: Known, policy: Policy): Plan {
  const labels = Object.fromEntries(Object.entries(known.labels).filter(([name, value]) => pod.labels[name] !== value));
  if (pod.hasPodResources) {
    return { pod, labels, sized: [], remarks: ["The pod has resources of its own, which its containers must fit."] };
  }
  const byResource = RESOURCES.map((resource) => size(pod, resource, known.recommended, known.facts, policy));
  const raised = pod.containers.flatMap((_, index) => byResource.flatMap((all) => all[index] ?? []));
  // Nobody resizes a CI job's pod.
  const sized = policy.ci ? raised : keepingQosClass(raised);
  return { pod, labels, sized, ...priorityFor(pod, sized, known, policy) };
}

function priorityFor(
  pod: IncomingPod,
  sized: readonly Sized[],
  known: Known,
  { priorityClass }: Policy,
): Pick<Plan, "priorityClass" | "remarks"> {
  if (!priorityClass) return { remarks: [] };
  const { name, fromCpu } = priorityClass;
  const earned = sized.some(({ resource, request = 0n }) => resource === "cpu" && request >= fromCpu);
  if (!earned || pod.priorityClassName === name) return { remarks: [] };
  if (pod.priorityClassName) return { remarks: [`The pod keeps its priority class, ${pod.priorityClassName}.`] };
  if (known.priorityClass !== name)
    return { remarks: [`The priority class ${name} does not exist, so it is not set.`] };
  return { priorityClass: name, remarks: [] };
}

const SCALE_ANNOTATION = `${PREFIX}scale`;
const ANNOTATIONS = [SCALE_ANNOTATION, "ci-workload-autoscaler.openshift.io/scale"];

/** As Go reads a boolean. */
const TRUE = /^(1|t|T|true|True|TRUE)$/;
const FALSE = /^(0|f|F|false|False|FALSE)$/;

/** The reason why a pod is admitted unchanged. */
interface SkippedPod {
  readonly leftAlone: string;
  /** Whether its author should be warned. */
  readonly mistake?: boolean;
}

export type PodDecision = PlannedPod | SkippedPod;

/** What a pod's annotations say about sizing it, or `undefined` if they say nothing. */
export function optsIn(annotations: Labels): boolean | undefined {
  const values = ANNOTATIONS.flatMap((name) => annotations[name] ?? []);
  return values.length === 0 ? undefined : values.every((value) => TRUE.test(value));
}

function optOut({ namespace, annotations }: IncomingPod): SkippedPod | undefined {
  if (namespace === "kube-system") return { leftAlone: "no pod in kube-system is ever changed" };
  for (const name of ANNOTATIONS) {
    const value = annotations[name];
    if (value === undefined || TRUE.test(value)) continue;
    if (FALSE.test(value)) return { leftAlone: `it opts out by the annotation ${name}` };
    const stated = quoted(value, 20);
    return { leftAlone: `the annotation ${name} is ${stated}, and must be "true" or "false"`, mistake: true };
  }
  // It only stands for a pod that a kubelet already runs.
  return "kubernetes.io/config.mirror" in annotations ? { leftAlone: "it mirrors a static pod" } : undefined;
}
