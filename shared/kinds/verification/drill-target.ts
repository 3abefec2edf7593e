import { DRILL_WORKLOAD_TYPES, nameOfGroup, poolKindOf, type ChaosConfig } from "../../config/chaos.ts";
import { parseWorkload, workloadText, type WorkloadReference } from "../../kubernetes/workloads.ts";
import type { DrillSpec } from "../drill/kind.ts";
import { HEALTH_TYPES } from "../workload-health/kind.ts";
import type { StepSpec, TriggerSource } from "./spec.ts";

interface PlacedStep {
  readonly step: StepSpec;
  readonly placement: { readonly namespace: string };
}

/**
 * The workload that a Verification vouches for, as `NAMESPACE/TYPE/NAME`: the one that triggered it, or else that of its
 * first health step, or else that of its first Helm test. Only the types whose pods a drill can find count.
 */
export function vouchedWorkload(steps: readonly PlacedStep[], source: TriggerSource | undefined): string | undefined {
  const named: WorkloadReference[] = [
    ...steps.flatMap(({ step: { health }, placement: { namespace } }) =>
      health?.workload === undefined ? [] : { ...parseWorkload(health.workload, HEALTH_TYPES), namespace },
    ),
    ...steps.flatMap(({ step: { helmTest }, placement: { namespace } }) =>
      helmTest ? ({ type: "release", name: helmTest.release, namespace } as const) : [],
    ),
  ];
  const triggering: WorkloadReference[] = [];
  if (source?.kind === "Workload") triggering.push(source);
  // A trigger names the namespace of a release's storage, and a step that of its pods.
  if (source?.kind === "Release")
    triggering.push(
      named.find(({ type, name }) => type === "release" && name === source.name) ?? { ...source, type: "release" },
    );
  const found = [...triggering, ...named].find(({ type }) => DRILL_WORKLOAD_TYPES.some((each) => each === type));
  return found && `${found.namespace}/${workloadText(found)}`;
}

/** Aims a drill of a pool at a node of `workload`, unless its step names another. Any other node would prove nothing. */
export function aimedAt(workload: string | undefined, drill: DrillSpec, chaos: ChaosConfig | undefined): DrillSpec {
  const group = chaos?.groups.find((entry) => nameOfGroup(entry) === drill.group);
  if (workload === undefined || (group && !poolKindOf(group))) return drill;
  return { ...drill, select: { ...drill.select, workload: drill.select?.workload ?? workload } };
}
