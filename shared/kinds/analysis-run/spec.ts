import * as z from "zod";
import { refuse } from "../../errors.ts";
import { parse } from "../../parse.ts";
import { jsonBytes, LIMITS } from "./limits.ts";
import { fields, intOrText, text } from "./providers-fields.ts";
import { providerSchema } from "./providers.ts";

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
  /** Why a cluster's object has a spec that we cannot read. Nobody is there to refuse, so its run ends as Error. */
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
