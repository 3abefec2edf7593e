import * as z from "zod";
import { refuse } from "../../base/errors.ts";
import { jsonBytes } from "../../base/json.ts";
import { parse } from "../../base/validation.ts";
import type { Config } from "../../config/config.ts";
import { fields, intOrText, providerSchema, text } from "./providers.ts";

/** What one analysis may hold. The two sizes together leave a stored run, with its unsent events, inside the engine's limit. */
export const LIMITS = {
  metrics: 100,
  arguments: 200,
  /** Of `dryRun`, and of `measurementRetention`. */
  rules: 100,
  /** Templates merged into one run. */
  templates: 100,
  /** Bytes in a metric's name, and characters in a rule's pattern. */
  nameLength: 255,
  /** Levels of nesting in a spec. */
  depth: 64,
  /** A spec, as JSON. */
  specBytes: 100_000,
  /** Characters that arguments add to a run's metrics, since one long value can be used many times. */
  substitutedLength: 1_000_000,
  /** A status, as JSON. Past it, long texts are cut and old measurements dropped. */
  statusBytes: 140_000,
} as const;

/** Argo's controller ignores an AnalysisRun on which this label is not its own instance id. */
export const INSTANCE_LABEL = "argo-rollouts.argoproj.io/controller-instance-id";

/** The labels that hand an AnalysisRun object to this installation. */
export function instanceLabels({ instanceId }: Config): Record<string, string> {
  return { [INSTANCE_LABEL]: instanceId };
}

const name = text.refine((value) => value !== "", "must not be empty");

function listOf<Item extends z.ZodType>(item: Item, most: number): z.ZodType<z.output<Item>[]> {
  // The length is checked first, so that a huge list is refused without being read.
  return z.array(z.unknown()).max(most, `has more than ${most} entries, which is the limit`).pipe(z.array(item));
}

const metric = fields({
  name,
  provider: providerSchema,
  successCondition: text.optional(),
  failureCondition: text.optional(),
  interval: text.optional(),
  initialDelay: text.optional(),
  count: intOrText.optional(),
  failureLimit: intOrText.optional(),
  inconclusiveLimit: intOrText.optional(),
  consecutiveErrorLimit: intOrText.optional(),
  consecutiveSuccessLimit: intOrText.optional(),
});

export const argumentSchema = fields({
  name,
  value: text.optional(),
  valueFrom: fields({
    secretKeyRef: fields({ name, key: name }).optional(),
    // Argo's CRD has it, but only a Rollout can resolve it.
    fieldRef: fields({ fieldPath: text }).optional(),
  }).optional(),
});

export const templateRefSchema = fields({ templateName: name, clusterScope: z.boolean().optional() });

const pattern = text.refine(
  (value) => value.length <= LIMITS.nameLength,
  `is longer than ${LIMITS.nameLength} characters`,
);

const sharedFields = {
  metrics: listOf(metric, LIMITS.metrics).default([]),
  args: listOf(argumentSchema, LIMITS.arguments).optional(),
  dryRun: listOf(fields({ metricName: pattern }), LIMITS.rules).optional(),
  measurementRetention: listOf(fields({ metricName: pattern, limit: z.int() }), LIMITS.rules).optional(),
};

const runSpec = fields({
  ...sharedFields,
  terminate: z.boolean().optional(),
  ttlStrategy: fields({
    secondsAfterCompletion: z.int32().optional(),
    secondsAfterFailure: z.int32().optional(),
    secondsAfterSuccess: z.int32().optional(),
  }).optional(),
});

const templateSpec = fields({ ...sharedFields, templates: listOf(templateRefSchema, LIMITS.templates).optional() });

export type Metric = z.output<typeof metric>;
export type Argument = z.output<typeof argumentSchema>;
export type TemplateRef = z.output<typeof templateRefSchema>;
export type TemplateSpec = z.output<typeof templateSpec>;
export type AnalysisSpec = z.output<typeof runSpec> & {
  /**
   * Set if an adopted object's spec could not be parsed. There is no request to reject, so the run ends as Error with
   * this.
   */
  readonly refusal?: string;
};

/** Checks the form of an AnalysisRun's spec. Whether it makes sense is for `planOf` to say. */
export function parseRunSpec(value: unknown): AnalysisSpec {
  return parseSpec(runSpec, value);
}

export function parseTemplateSpec(value: unknown): TemplateSpec {
  return parseSpec(templateSpec, value);
}

function parseSpec<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  if (isDeeperThan(LIMITS.depth, value)) refuse(["spec"], `is nested more than ${LIMITS.depth} levels deep`);
  const spec = parse(schema, value, ["spec"]);
  if (jsonBytes(spec) > LIMITS.specBytes)
    refuse(["spec"], `is larger than ${LIMITS.specBytes / 1000} KB, which is the limit`);
  return spec;
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isDeeperThan(levels - 1, inner));
}
