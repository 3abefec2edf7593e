import { InvalidInput, refuse, within } from "../../base/errors.ts";
import { durationText, millisecondsOf, MINUTE } from "../../base/time.ts";
import { parse, suggestion } from "../../base/validation.ts";
import { nameOfGroup } from "../../config/chaos.ts";
import type { Config } from "../../config/config.ts";
import { argoCDOf, clusterConfig, namespacesOf, requireCluster } from "../../config/lookup.ts";
import { dnsLabel } from "../../config/names.ts";
import { parseWorkload } from "../../kubernetes/workloads.ts";
import { substituteIn } from "../analysis-run/arguments.ts";
import { analysisRunKind } from "../analysis-run/kind.ts";
import { drillKind } from "../drill/kind.ts";
import { helmTestKind } from "../helm-test/kind.ts";
import { checkPlacement, type Kind, type Placement } from "../kind.ts";
import { ROLLBACK_TYPES, rollbackKind, type RollbackSpec } from "../rollback/kind.ts";
import { NONE, type NewRun } from "../run.ts";
import { DEFAULT_WAIT, stageHealthKind } from "../stage-health/kind.ts";
import { HEALTH_TYPES, workloadHealthKind, type WorkloadHealthSpec } from "../workload-health/kind.ts";
import { aimedAt, vouchedWorkload } from "./drill-target.ts";
import {
  listSteps,
  sourceTitle,
  type ListedStep,
  withoutManifests,
  type StepSpec,
  type Trigger,
  type TriggerSource,
  type VerificationSpec,
} from "./spec.ts";

/** The kinds of run that steps start. */
export const STEP_KINDS: readonly Kind[] = [
  stageHealthKind,
  workloadHealthKind,
  helmTestKind,
  analysisRunKind,
  drillKind,
];

function kindOfStep({ type, step }: ListedStep): Kind {
  const health = step.health?.workload === undefined ? stageHealthKind : workloadHealthKind;
  return { health, helmTest: helmTestKind, analysis: analysisRunKind, chaos: drillKind }[type];
}

export interface TargetCluster {
  readonly config: Config;
  readonly cluster: string;
}

/** A step with its arguments filled in. */
export interface PlannedStep extends ListedStep {
  readonly placement: Placement;
  readonly kind: Kind;
  /** Absent for an analysis, whose templates have yet to be read. */
  readonly child?: Child;
}

/** Checks all of a Verification that can be checked without reading a cluster. Throws `InvalidInput`. */
export function planVerification(spec: VerificationSpec, site: TargetCluster): PlannedStep[] {
  const values = argumentsOf(spec);
  const steps = listSteps(spec);
  const plan = steps.map((written) => {
    try {
      const listed = { ...written, step: withArguments(written, values) };
      const { step, type, group, path } = listed;
      parse(durationText.optional(), step.timeout, [...path, "timeout"]);
      if (type === "chaos" && steps.find((other) => other.group === group && other.type === type) !== written)
        refuse(path, "a cluster has one drill at a time, and another step of this group is one");

      const placement = { cluster: site.cluster, namespace: namespaceOf(listed, spec, site) };
      const kind = kindOfStep(listed);
      checkPlacement(site.config, kind, placement);
      checkGroup(listed, site);
      return { ...listed, placement, kind, child: childOf(listed, placement, spec.trigger) };
    } catch (error) {
      throw attributeToStep(written, error);
    }
  });
  planRollback(spec, plan, site);
  const workload = vouchedWorkload(plan, spec.trigger?.source);
  return plan.map((planned) => {
    const { step, child } = planned;
    if (!step.chaos || !child) return planned;
    return {
      ...planned,
      child: { ...child, spec: aimedAt(workload, step.chaos, clusterConfig(site.config, site.cluster)?.chaos) },
    };
  });
}

export interface PlannedRollback extends Pick<RollbackSpec, "target" | "suspend"> {
  readonly placement: Placement;
}

/** What `onFailure` would roll back. Its namespaces are by default those of a step about the same name. Throws `InvalidInput`. */
export function planRollback(
  spec: VerificationSpec,
  plan: readonly PlannedStep[],
  site: TargetCluster,
): PlannedRollback | undefined {
  if (!spec.onFailure) return undefined;
  const path = ["spec", "onFailure", "rollback"];
  const given = substituteIn(spec.onFailure.rollback, argumentsOf(spec), path);
  const { type, name } = parseWorkload(given.workload, ROLLBACK_TYPES, [...path, "workload"]);
  const [own, storage, home] = (["namespace", "storageNamespace", "appNamespace"] as const).map((field) =>
    parse(dnsLabel.optional(), given[field], [...path, field]),
  );
  if (storage !== undefined && type !== "release") refuse([...path, "storageNamespace"], "is only for a Helm release");
  if (home !== undefined && type !== "app") refuse([...path, "appNamespace"], "is only for an Application");

  const namesake = plan.find(({ step, child }) => (step.health ?? step.helmTest) && child?.name === name);
  const fields = namesake?.step.health ?? namesake?.step.helmTest;
  const placement = {
    cluster: site.cluster,
    namespace: own ?? namesake?.placement.namespace ?? defaultNamespace(spec, site),
  };
  within(path, () => checkPlacement(site.config, rollbackKind, placement));
  const settings = requireCluster(site.config, site.cluster);
  if (type === "app") within([...path, "workload"], () => checkPlacement(site.config, stageHealthKind, placement));
  const namespace =
    type === "app"
      ? (home ?? namesake?.step.health?.appNamespace ?? argoCDOf(settings).namespace)
      : placement.namespace;
  const storageNamespace = type === "release" ? (storage ?? fields?.storageNamespace) : undefined;
  return { placement, target: { type, namespace, name, storageNamespace }, suspend: given.suspend === true };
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
function namespaceOf({ step, type, path }: ListedStep, spec: VerificationSpec, site: TargetCluster): string {
  if (type === "chaos") return NONE;
  const own = parse(dnsLabel.optional(), step[type]?.namespace, [...path, type, "namespace"]);
  const names = step.analysis?.templates.filter((ref) => !ref.clusterScope).map((ref) => ref.templateName) ?? [];
  const template = spec.templates?.find(({ metadata }) => metadata.namespace && names.includes(metadata.name));
  return own ?? template?.metadata.namespace ?? defaultNamespace(spec, site);
}

function defaultNamespace(spec: VerificationSpec, { config, cluster }: TargetCluster): string {
  const settings = clusterConfig(config, cluster);
  return spec.namespace ?? (settings ? (namespacesOf(settings).find((name) => name !== "*") ?? "default") : NONE);
}

/** The run that a step starts. */
export interface Child extends Pick<NewRun, "spec" | "owner" | "revision" | "annotations"> {
  readonly name: string;
  /** In milliseconds. */
  readonly timeout?: number;
}

/**
 * Builds the child run of any step other than an analysis, validated by its own kind. A step about the Stage, release or
 * workload that triggered the Verification is pinned to that revision, so it cannot report on another.
 */
function childOf(listed: ListedStep, { namespace }: Placement, trigger: Trigger | undefined): Child | undefined {
  const { health, helmTest, chaos, timeout } = listed.step;
  const pinned = (kind: TriggerSource["kind"], home: string, name?: string): Trigger["args"] | undefined =>
    trigger?.source.kind === kind && trigger.source.namespace === home && trigger.source.name === name
      ? trigger.args
      : undefined;

  if (health?.workload !== undefined) {
    const { namespace: _placed, ...fields } = health;
    return workloadChild(listed, { ...fields, workload: health.workload }, namespace, trigger);
  }
  if (health) {
    const { namespace: _placed, ...fields } = health;
    for (const field of ["image", "stableFor", "storageNamespace"] as const)
      if (fields[field] !== undefined) refuse([...listed.path, "health", field], 'needs "workload"');
    if ((health.stage ?? health.app) === undefined)
      refuse([...listed.path, "health"], 'needs "workload", "stage" or "app"');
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

function workloadChild(
  listed: ListedStep,
  fields: Pick<WorkloadHealthSpec, "workload" | "image" | "revision" | "storageNamespace" | "stableFor">,
  namespace: string,
  trigger: Trigger | undefined,
): Child {
  const wait = listed.step.timeout ?? DEFAULT_WAIT;
  const child = accepted(listed, workloadHealthKind, { ...fields, wait });
  const { type, name } = parseWorkload(fields.workload, HEALTH_TYPES);
  const source = trigger?.source;
  const isSource =
    source?.name === name &&
    source.namespace === (fields.storageNamespace ?? namespace) &&
    (source.kind === "Workload" ? source.type === type : source.kind === "Release" && type === "release");
  const timeout = millisecondsOf(wait) + millisecondsOf(fields.stableFor ?? "1s") + MINUTE;
  if (!isSource) return { ...child, name, timeout };
  // The identity covers the workload's own image, whose argument may have had characters replaced.
  const image = fields.image === trigger?.args.image ? undefined : fields.image;
  const spec = { ...fields, image, wait, identity: trigger?.identity };
  return { ...child, spec, revision: trigger?.args.revision, name, timeout };
}

/** The run with which a Helm test first waits for its release's workloads, or else why there can be none. */
export function workloadsChild(
  planned: PlannedStep,
  { trigger }: VerificationSpec,
  { config, cluster }: TargetCluster,
): Child | string | undefined {
  const { helmTest } = planned.step;
  if (!helmTest) return undefined;
  const { release, revision, storageNamespace, manifests } = helmTest;
  if (manifests) return "a rendered chart has no stored release that lists them";
  const settings = clusterConfig(config, cluster)?.workloadHealth;
  if (!settings) return `cluster "${cluster}" does not have the key "workloadHealth"`;
  if (settings.helm === false) return "workloadHealth.helm is false";
  return workloadChild(
    planned,
    { workload: `release/${release}`, revision, storageNamespace },
    planned.placement.namespace,
    trigger,
  );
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
/** An image or a `TYPE/NAME`. It may have slashes, but no ".." with which to leave a path. */
const PLAIN_REFERENCE = /^(?!.*\.\.)[A-Za-z0-9][\w.+:/@-]{0,511}$/;

/** Each declared argument's value. Throws `InvalidInput` for one that has none. */
export function argumentsOf({ args = [], trigger }: VerificationSpec): ReadonlyMap<string, string> {
  const supplied = new Map(Object.entries(trigger?.args ?? {}));
  return new Map(
    args.map(({ name, value }, index) => {
      const path = ["spec", "args", index];
      const foreign = supplied.get(name);
      // Whoever can write one Stage chooses this text, and it goes into queries and conditions of other namespaces.
      if (
        trigger &&
        foreign !== undefined &&
        !(["image", "workload"].includes(name) ? PLAIN_REFERENCE : PLAIN_WORD).test(foreign)
      )
        refuse(path, `the ${name} of ${sourceTitle(trigger.source)} is not just letters, digits and . _ + : -`);
      return [name, foreign ?? value ?? refuse(path, `args.${name} has no value`)];
    }),
  );
}
