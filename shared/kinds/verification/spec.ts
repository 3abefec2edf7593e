import * as z from "zod";
import { refuse, within, type Path } from "../../base/errors.ts";
import { isObject } from "../../base/json.ts";
import { boundedList, parse } from "../../base/validation.ts";
import type { TriggerConfig } from "../../config/capabilities.ts";
import { dnsLabel, dnsName } from "../../config/names.ts";
import type { Rollback } from "../../helm/rollback.ts";
import type { Driver } from "../../helm/storage.ts";
import { titleOf, type PodControllerType, type WorkloadReference } from "../../kubernetes/workloads.ts";
import { checkAnnotationNames } from "../analysis-run/annotations.ts";
import { noDataPolicies } from "../analysis-run/no-data.ts";
import { text } from "../analysis-run/providers.ts";
import { argumentSchema, LIMITS, parseTemplateSpec } from "../analysis-run/spec.ts";

export const STEP_TYPES = ["health", "helmTest", "analysis", "chaos"] as const;
export type StepType = (typeof STEP_TYPES)[number];

const MAX_STEPS = 50;

const stepName = z
  .string()
  .regex(/^[A-Za-z0-9][\w .-]{0,62}$/, 'must be up to 63 letters, digits, spaces, ".", "_" and "-"');

// Any text here may hold `{{args.x}}`, so each value is checked later, by the kind that the step starts. An empty
// field is refused, not taken as absent: `revision: $UNSET` must not come to mean "any revision".
const optionalText = text.optional();
const templateRef = z.strictObject({ templateName: dnsName, clusterScope: z.boolean().optional() });

const stepSchema = z.strictObject({
  name: stepName,
  timeout: optionalText,
  health: z
    .strictObject({
      workload: optionalText,
      image: optionalText,
      stableFor: optionalText,
      storageNamespace: optionalText,
      stage: optionalText,
      app: optionalText,
      namespace: optionalText,
      appNamespace: optionalText,
      freight: optionalText,
      revision: optionalText,
      allowDrift: z.boolean().optional(),
    })
    .optional(),
  helmTest: z
    .strictObject({
      release: text,
      namespace: optionalText,
      revision: optionalText,
      driver: optionalText,
      storageNamespace: optionalText,
      filters: z.array(z.strictObject({ name: text, exclude: z.boolean().optional() })).optional(),
      timeout: optionalText,
      keepGoing: z.boolean().optional(),
      /** A rendered chart, in place of release storage. The reader of a Verification's file makes `manifests` of it. */
      files: z.array(z.string().min(1)).min(1).optional(),
      manifests: z.array(z.record(z.string(), z.unknown())).optional(),
    })
    .optional(),
  analysis: z
    .strictObject({
      templates: boundedList(templateRef, LIMITS.templates, 1),
      args: boundedList(argumentSchema, LIMITS.arguments).optional(),
      namespace: optionalText,
    })
    .optional(),
  chaos: z
    .strictObject({
      group: text,
      select: z
        .strictObject({ node: text, labels: z.union([text, z.record(z.string(), text)]), zone: text, workload: text })
        .partial()
        .optional(),
    })
    .optional(),
});

const parallelSchema = z.strictObject({ name: stepName.optional(), parallel: boundedList(stepSchema, MAX_STEPS, 1) });

export const TEMPLATE_KINDS = ["AnalysisTemplate", "ClusterAnalysisTemplate"] as const;

export const templateSchema = z.object({
  kind: z.enum(TEMPLATE_KINDS),
  metadata: z.object({
    name: dnsName,
    namespace: dnsLabel.optional(),
    annotations: z.preprocess(ownAnnotations, z.record(z.string(), z.string()).nullish()).optional(),
  }),
  spec: z.unknown(),
});

/**
 * Keeps the annotations that are meant for podless, mistyped ones too. The others would only take room, and kubectl
 * keeps a second copy of the whole object in one.
 */
function ownAnnotations(value: unknown): unknown {
  return isObject(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => /^podless/i.test(key))) : value;
}

const rollbackSchema = z.strictObject({
  workload: text,
  namespace: optionalText,
  storageNamespace: optionalText,
  appNamespace: optionalText,
  /** Whether it may first stop the GitOps controller that would undo it. */
  suspend: z.boolean().optional(),
});

const specSchema = z.strictObject({
  args: boundedList(z.strictObject({ name: z.string().min(1), value: optionalText }), LIMITS.arguments).optional(),
  /** For the steps that name none. */
  namespace: dnsLabel.optional(),
  steps: boundedList(z.unknown(), MAX_STEPS, 1),
  onFailure: z.strictObject({ rollback: rollbackSchema }).optional(),
  /** These come before the cluster's. */
  templates: boundedList(templateSchema, LIMITS.templates).optional(),
});

export type StepSpec = z.output<typeof stepSchema>;
export type GivenTemplate = z.output<typeof templateSchema>;

export interface VerificationSpec extends Omit<z.output<typeof specSchema>, "steps"> {
  readonly steps: readonly (StepSpec | z.output<typeof parallelSchema>)[];
  /** Only discovery sets it. */
  readonly trigger?: Trigger;
}

/** A step with its path in the spec. Steps with the same `group` run at the same time. */
export interface ListedStep {
  readonly step: StepSpec;
  readonly type: StepType;
  readonly group: number;
  readonly path: Path;
}

/** Checks the form of a Verification's spec. Whether it makes sense is for `planOf` to say. */
export function parseVerificationSpec(value: unknown): VerificationSpec {
  const { steps, ...rest } = parse(specSchema, value, ["spec"]);
  // Not a union, whose complaints would be about the alternative that was not meant.
  const entries = steps.map((entry, index) =>
    parse(isObject(entry) && "parallel" in entry ? parallelSchema : stepSchema, entry, ["spec", "steps", index]),
  );
  const spec = { ...rest, steps: entries };
  const listed = listSteps(spec);
  if (listed.length > MAX_STEPS) refuse(["spec", "steps"], `has more than ${MAX_STEPS} steps, which is the limit`);
  checkDistinct(listed.map(({ step, path }) => [step.name, [...path, "name"]]));
  checkDistinct((spec.args ?? []).map(({ name }, index) => [name, ["spec", "args", index, "name"]]));
  checkDistinct(
    (spec.templates ?? []).map(({ kind, metadata }, index) => [
      `${kind}/${metadata.name}`,
      ["spec", "templates", index, "metadata", "name"],
    ]),
  );
  for (const [index, template] of (spec.templates ?? []).entries())
    within(["spec", "templates", index], () => checkTemplate(template));
  return spec;
}

function checkTemplate({ metadata, spec }: GivenTemplate): void {
  const names = parseTemplateSpec(spec).metrics.map(({ name }) => name);
  checkAnnotationNames(metadata.annotations ?? undefined);
  // A name that holds an argument is known only to its step, which checks the policies again.
  if (!names.some((name) => name.includes("{{"))) noDataPolicies(metadata.annotations ?? undefined, names);
}

/** The spec with each step, parallel or not, replaced. */
export function mapSteps(spec: VerificationSpec, change: (step: StepSpec) => StepSpec): VerificationSpec {
  const steps = spec.steps.map((entry) =>
    "parallel" in entry ? { ...entry, parallel: entry.parallel.map(change) } : change(entry),
  );
  return { ...spec, steps };
}

export function withoutManifests(step: StepSpec): StepSpec {
  return step.helmTest?.manifests ? { ...step, helmTest: { ...step.helmTest, manifests: undefined } } : step;
}

export function listSteps({ steps }: VerificationSpec): ListedStep[] {
  return steps.flatMap((entry, group) => {
    const at = ["spec", "steps", group];
    const listed = (step: StepSpec, path: Path): ListedStep => ({ step, type: typeOf(step, path), group, path });
    return "parallel" in entry
      ? entry.parallel.map((step, index) => listed(step, [...at, "parallel", index]))
      : listed(entry, at);
  });
}

function typeOf(step: StepSpec, path: Path): StepType {
  const [type, second] = STEP_TYPES.filter((each) => step[each] !== undefined);
  if (type === undefined) refuse(path, `needs one of ${STEP_TYPES.join(", ")}`);
  if (second !== undefined) refuse([...path, second], `cannot be in one step with ${type}. Use "parallel"`);
  return type;
}

function checkDistinct(names: readonly (readonly [string, Path])[]): void {
  const seen = new Set<string>();
  for (const [name, path] of names) {
    if (seen.has(name)) refuse(path, `${JSON.stringify(name)} is there twice`);
    seen.add(name);
  }
}

/** Where a trigger looks for something new to verify. */
export type TriggerSource =
  | { readonly kind: "Stage"; readonly namespace: string; readonly name: string }
  /** The namespace is that of its storage. */
  | { readonly kind: "Release"; readonly namespace: string; readonly name: string; readonly driver: Driver }
  | WorkloadSource;

/** A workload that a trigger found by its labels. */
export interface WorkloadSource extends WorkloadReference<PodControllerType> {
  readonly kind: "Workload";
  readonly selector: Readonly<Record<string, string>>;
}

/** What a Stage held, or a release or a workload was at, when a Verification was started for it. */
export interface Trigger {
  readonly source: TriggerSource;
  /** Identifies the revision: it differs for anything else that the source could hold. */
  readonly identity: string;
  /** Text from the cluster. `planOf` decides whether it may be used. */
  readonly args: Readonly<{ revision: string } & Partial<Record<SuppliedArgument, string>>>;
  /** Set if the workload had long been at this revision when the trigger first saw it. */
  readonly preexisting?: true;
  /** Set if the release's revision restores an earlier one. */
  readonly rollback?: Rollback;
}

/** The arguments that each kind of source supplies. */
export const SUPPLIED_BY = {
  Stage: ["revision", "freight"],
  Release: ["revision"],
  Workload: ["namespace", "workload", "name", "revision", "image"],
} as const;

type SuppliedArgument = (typeof SUPPLIED_BY)[TriggerSource["kind"]][number];

export function sourceTitle(source: TriggerSource): string {
  return source.kind === "Workload" ? titleOf(source) : `${source.kind} ${source.namespace}/${source.name}`;
}

/** A source that the configuration names. */
export type NamedSource = Exclude<TriggerSource, WorkloadSource>;

/** `undefined` for a cron, and for a trigger that selects workloads. */
export function triggerSourceOf({ stage, release, driver = "secret" }: TriggerConfig): NamedSource | undefined {
  const [namespace, name] = (stage ?? release)?.split("/") ?? [];
  if (namespace === undefined || name === undefined) return undefined;
  return stage === undefined ? { kind: "Release", namespace, name, driver } : { kind: "Stage", namespace, name };
}
