import { InvalidInput, refuse } from "../../base/errors.ts";
import { durationText, millisecondsOf, MINUTE } from "../../base/time.ts";
import { parse, suggestion } from "../../base/validation.ts";
import { nameOfGroup } from "../../config/chaos.ts";
import type { Config } from "../../config/config.ts";
import { clusterConfig, namespacesOf } from "../../config/lookup.ts";
import { dnsLabel } from "../../config/names.ts";
import { substituteIn } from "../analysis-run/arguments.ts";
import { analysisRunKind } from "../analysis-run/kind.ts";
import { drillKind } from "../drill/kind.ts";
import { helmTestKind } from "../helm-test/kind.ts";
import { checkPlacement, type Kind, type Placement } from "../kind.ts";
import { NONE, type NewRun } from "../run.ts";
import { DEFAULT_WAIT, stageHealthKind } from "../stage-health/kind.ts";
import {
  listSteps,
  sourceTitle,
  type ListedStep,
  withoutManifests,
  type StepSpec,
  type StepType,
  type Trigger,
  type TriggerSource,
  type VerificationSpec,
} from "./spec.ts";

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
      const listed = { ...written, step: withArguments(written, values) };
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

/** A rendered chart is left as it is, since braces in it belong to something else. */
function withArguments({ step, path }: ListedStep, values: ReadonlyMap<string, string>): StepSpec {
  const filled = substituteIn(withoutManifests(step), values, path);
  const manifests = step.helmTest?.manifests;
  return manifests && filled.helmTest ? { ...filled, helmTest: { ...filled.helmTest, manifests } } : filled;
}

/** Adds the step's name to an error. A problem that has no path is given the step's. */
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

/** A step uses its own namespace, or else its template's, or else the Verification's, or else the cluster's first. */
function namespaceOf(
  { step, type, path }: ListedStep,
  spec: VerificationSpec,
  { config, cluster }: TargetCluster,
): string {
  if (type === "chaos") return NONE;
  const own = parse(dnsLabel.optional(), step[type]?.namespace, [...path, type, "namespace"]);
  const names = step.analysis?.templates.filter((ref) => !ref.clusterScope).map((ref) => ref.templateName) ?? [];
  const template = spec.templates?.find(({ metadata }) => metadata.namespace && names.includes(metadata.name));
  const named = own ?? template?.metadata.namespace ?? spec.namespace;
  const settings = clusterConfig(config, cluster);
  return named ?? (settings ? (namespacesOf(settings).find((name) => name !== "*") ?? "default") : NONE);
}

/** The run that a step starts. */
export interface Child extends Pick<NewRun, "spec" | "owner" | "revision" | "annotations"> {
  readonly name: string;
  /** In milliseconds. */
  readonly timeout?: number;
}

/**
 * Builds the child run of any step other than an analysis, validated by its own kind. A step about the Stage or release
 * that triggered the Verification is pinned to that revision, so it cannot report on another.
 */
function childOf(listed: ListedStep, { namespace }: Placement, trigger: Trigger | undefined): Child | undefined {
  const { health, helmTest, chaos, timeout } = listed.step;
  const pinned = (kind: TriggerSource["kind"], home: string, name?: string): Trigger["args"] | undefined =>
    trigger?.source.kind === kind && trigger.source.namespace === home && trigger.source.name === name
      ? trigger.args
      : undefined;

  if (health) {
    const { namespace: _placed, ...fields } = health;
    const freight = health.freight ?? pinned("Stage", namespace, health.stage)?.freight;
    const wait = timeout ?? DEFAULT_WAIT;
    // A wait that runs out has a verdict of its own, which a stop at the same moment would turn into Inconclusive.
    const child = accepted(listed, stageHealthKind, { ...fields, freight, wait });
    return { ...child, name: health.stage ?? health.app ?? "", timeout: millisecondsOf(wait) + MINUTE };
  }
  if (helmTest) {
    const { namespace: _placed, files, ...fields } = helmTest;
    if (files)
      refuse([...listed.path, "helmTest", "files"], 'is read only from a Verification\'s own file. Give "manifests"');
    const { release, storageNamespace = namespace } = helmTest;
    const text =
      helmTest.revision ?? (fields.manifests ? undefined : pinned("Release", storageNamespace, release)?.revision);
    const revision = text !== undefined && /^\d{1,10}$/.test(text) ? Number(text) : text;
    return { ...accepted(listed, helmTestKind, { ...fields, revision }), name: release, timeout: timeoutOf(listed) };
  }
  return chaos && { ...accepted(listed, drillKind, chaos), name: chaos.group, timeout: timeoutOf(listed) };
}

export function timeoutOf({ step: { timeout } }: ListedStep): number | undefined {
  return timeout === undefined ? undefined : millisecondsOf(timeout);
}

function accepted({ type, path }: ListedStep, kind: Kind, spec: object): Omit<Child, "name"> {
  try {
    return kind.accept?.(spec) ?? { spec };
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    const problems = error.problems.map(({ path: [, ...field], message }) => ({
      path: field[0] === "wait" ? [...path, "timeout"] : [...path, type, ...field],
      message,
    }));
    throw new InvalidInput(problems);
  }
}

/** A commit, a tag, a version or a digest. It has no quote, bracket, space or slash with which to leave its place. */
const PLAIN_WORD = /^[A-Za-z0-9][\w.+:-]{0,252}$/;

/** Each declared argument's value. Throws `InvalidInput` for one that has none. */
export function argumentsOf({ args = [], trigger }: VerificationSpec): ReadonlyMap<string, string> {
  const supplied = new Map(Object.entries(trigger?.args ?? {}));
  return new Map(
    args.map(({ name, value }, index) => {
      const path = ["spec", "args", index];
      const foreign = supplied.get(name);
      // Whoever can write one Stage chooses this text, and it goes into queries and conditions of other namespaces.
      if (trigger && foreign !== undefined && !PLAIN_WORD.test(foreign))
        refuse(path, `the ${name} of ${sourceTitle(trigger.source)} is not just letters, digits and . _ + : -`);
      return [name, foreign ?? value ?? refuse(path, `args.${name} has no value`)];
    }),
  );
}
