import { nameOfGroup } from "../../config/chaos.ts";
import type { Config } from "../../config/config.ts";
import { clusterConfig, namespacesOf } from "../../config/lookup.ts";
import { dnsLabel } from "../../config/names.ts";
import { InvalidInput, refuse } from "../../errors.ts";
import { parse, suggestion } from "../../parse.ts";
import { durationText } from "../../units/duration.ts";
import { substituteIn } from "../analysis-run/arguments.ts";
import { analysisRunKind } from "../analysis-run/kind.ts";
import { drillKind } from "../drill.ts";
import { helmTestKind } from "../helm-test/kind.ts";
import type { Kind } from "../kind.ts";
import { checkPlacement, type Placement } from "../placement.ts";
import { NONE } from "../run-id.ts";
import { stageHealthKind } from "../stage-health/kind.ts";
import { argumentsOf } from "./arguments.ts";
import { childOf, type Child } from "./children.ts";
import { listSteps, type ListedStep, type StepType, type VerificationSpec } from "./spec.ts";

/** The kind of run that each type of step starts. */
export const KIND_OF_STEP: Readonly<Record<StepType, Kind>> = {
  health: stageHealthKind,
  helmTest: helmTestKind,
  analysis: analysisRunKind,
  chaos: drillKind,
};

export interface TargetCluster {
  readonly config: Config;
  readonly cluster: string;
}

/** A step with its arguments filled in. */
export interface PlannedStep extends ListedStep {
  readonly placement: Placement;
  /** Absent for an analysis, whose templates have yet to be read. */
  readonly child?: Child;
}

/** Checks all of a Verification that can be checked without reading a cluster. Throws `InvalidInput`. */
export function planVerification(spec: VerificationSpec, site: TargetCluster): PlannedStep[] {
  const values = argumentsOf(spec);
  const steps = listSteps(spec);
  return steps.map((written) => {
    try {
      const listed = { ...written, step: substituteIn(written.step, values, written.path) };
      const { step, type, group, path } = listed;
      parse(durationText.optional(), step.timeout, [...path, "timeout"]);
      if (type === "chaos" && steps.find((other) => other.group === group && other.type === type) !== written)
        refuse(path, "a cluster has one drill at a time, and another step of this group is one");

      const placement = { cluster: site.cluster, namespace: namespaceOf(listed, spec, site) };
      checkPlacement(site.config, KIND_OF_STEP[type], placement);
      checkGroup(listed, site);
      return { ...listed, placement, child: childOf(listed, placement, spec.trigger) };
    } catch (error) {
      throw attributeToStep(written, error);
    }
  });
}

/** The error with the step's name on it. A problem that has no place is given the step's. */
export function attributeToStep({ step, type, path }: ListedStep, error: unknown): unknown {
  if (!(error instanceof InvalidInput)) return error;
  const problems = error.problems.map((problem) => ({
    path: problem.path.length > 0 ? problem.path : [...path, type],
    message: `${problem.message} (step "${step.name}")`,
  }));
  return new InvalidInput(problems, { cause: error });
}

/** A Deckhouse NodeGroup can opt in by itself, so where there may be any, only the cluster knows the groups. */
function checkGroup({ step, path }: ListedStep, { config, cluster }: TargetCluster): void {
  const settings = clusterConfig(config, cluster)?.chaos;
  if (!step.chaos || !settings || settings.deckhouse) return;
  const { group } = step.chaos;
  const names = settings.groups.map(nameOfGroup);
  if (!names.includes(group))
    refuse([...path, "chaos", "group"], `no group ${JSON.stringify(group)} has opted in.${suggestion(group, names)}`);
}

/** The step's own, else that of a template given for it, else the Verification's, else the cluster's first. */
function namespaceOf({ step, type, path }: ListedStep, spec: VerificationSpec, { config, cluster }: TargetCluster): string {
  if (type === "chaos") return NONE;
  const own = parse(dnsLabel.optional(), step[type]?.namespace, [...path, type, "namespace"]);
  const names = step.analysis?.templates.filter((ref) => !ref.clusterScope).map((ref) => ref.templateName) ?? [];
  const template = spec.templates?.find(({ metadata }) => metadata.namespace && names.includes(metadata.name));
  const named = own ?? template?.metadata.namespace ?? spec.namespace;
  const settings = clusterConfig(config, cluster);
  return named ?? (settings ? (namespacesOf(settings).find((name) => name !== "*") ?? "default") : NONE);
}
