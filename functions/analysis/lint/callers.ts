// Rollouts, Experiments, Stages and Verifications, checked against the templates that they name.

import * as z from "zod";
import type { Path } from "../../../shared/base/errors.ts";
import { listOf, suggestion } from "../../../shared/base/validation.ts";
import { isSupplied } from "../../../shared/kinds/analysis-run/arguments.ts";
import { NO_DATA_ANNOTATION } from "../../../shared/kinds/analysis-run/no-data.ts";
import { INSTANCE_LABEL, type Metric, type TemplateRef } from "../../../shared/kinds/analysis-run/spec.ts";
import {
  InvalidTemplate,
  joinedLists,
  templateTitle,
  type Template,
} from "../../../shared/kinds/analysis-run/templates.ts";
import { listSteps, type VerificationSpec } from "../../../shared/kinds/verification/spec.ts";
import {
  ANALYSIS_TEMPLATES,
  CLUSTER_ANALYSIS_TEMPLATES,
  EXPERIMENTS,
  ROLLOUTS,
  STAGES,
} from "../../../shared/kubernetes/resources.ts";
import type { Finding } from "./findings.ts";

/** A place where an object has templates run together. */
interface Call {
  readonly path: Path;
  readonly templates: readonly (TemplateRef & { readonly path: Path })[];
  /** The names of the arguments that it gives. */
  readonly args: readonly string[];
  /** The labels that an analysis block gives its runs. */
  readonly runLabels?: Readonly<Record<string, unknown>>;
  /** What must end each metric, where something waits for the run. Argo asks for a count, whatever else there is. */
  readonly endsBy?: "count" | "count or successes";
  /** Whether a template's no-data policy is lost, as it is in a run that Argo or Kargo makes for podless. */
  readonly dropsPolicy?: boolean;
}

/** These objects have CRDs of their own, so what does not fit here is passed over. */
const lenient = <Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> =>
  schema.optional().catch(undefined);
const map = lenient(z.record(z.string(), z.unknown()));
const args = listOf(z.object({ name: z.string() }));
const ref = z.object({ templateName: z.string(), clusterScope: z.boolean().optional() });
const analysisRunMetadata = lenient(z.object({ labels: map, annotations: map }));
const analysis = lenient(z.object({ templates: listOf(ref), args, analysisRunMetadata }));
const experiment = lenient(z.object({ analyses: listOf(ref.extend({ args })), analysisRunMetadata }));

const rollout = z.object({
  strategy: z.object({
    canary: lenient(z.object({ analysis, steps: listOf(z.object({ analysis, experiment })) })),
    blueGreen: lenient(z.object({ prePromotionAnalysis: analysis, postPromotionAnalysis: analysis })),
  }),
});

const stage = z.object({
  verification: z.object({
    analysisTemplates: listOf(z.object({ name: z.string(), kind: z.string().optional() })),
    args,
    analysisRunMetadata,
  }),
});

const manifest = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: lenient(z.object({ labels: map })),
  spec: z.unknown().optional(),
});

function isA(object: unknown, ...resources: readonly { apiVersion: string; kind: string }[]): boolean {
  const { data } = manifest.safeParse(object);
  return resources.some(({ apiVersion, kind }) => data?.apiVersion === apiVersion && data.kind === kind);
}

/** Where a Rollout, an Experiment or a Stage runs templates. `instanceIds` are the labels that mean podless. */
export function callsIn(object: unknown, instanceIds: readonly unknown[] = []): Call[] {
  const spec = manifest.safeParse(object).data?.spec;
  const dropsPolicy = (metadata: z.output<typeof analysisRunMetadata>): boolean =>
    instanceIds.includes(metadata?.labels?.[INSTANCE_LABEL]) && !metadata?.annotations?.[NO_DATA_ANNOTATION];

  const ofAnalysis = (
    path: Path,
    block: z.output<typeof analysis>,
    endsBy?: Call["endsBy"],
    list = "templates",
  ): Call[] => {
    if (!block) return [];
    const templates = block.templates.map((each, index) => ({ ...each, path: [...path, list, index] }));
    const names = block.args.map(({ name }) => name);
    const { analysisRunMetadata: metadata } = block;
    return [{ path, templates, args: names, endsBy, runLabels: metadata?.labels, dropsPolicy: dropsPolicy(metadata) }];
  };
  const ofExperiment = (at: Path, block: z.output<typeof experiment>): Call[] =>
    (block?.analyses ?? []).map(({ args: given, ...template }, index) => ({
      path: [...at, "analyses", index],
      templates: [{ ...template, path: [...at, "analyses", index, "templateName"] }],
      args: given.map(({ name }) => name),
      dropsPolicy: dropsPolicy(block?.analysisRunMetadata),
    }));

  if (isA(object, EXPERIMENTS)) return ofExperiment(["spec"], experiment.parse(spec));
  if (isA(object, STAGES)) {
    const block = stage.safeParse(spec).data?.verification;
    const templates = (block?.analysisTemplates ?? []).map(({ name, kind }) => ({
      templateName: name,
      clusterScope: kind === CLUSTER_ANALYSIS_TEMPLATES.kind,
    }));
    return ofAnalysis(
      ["spec", "verification"],
      block && { ...block, templates },
      "count or successes",
      "analysisTemplates",
    );
  }
  const { canary, blueGreen } = (isA(object, ROLLOUTS) && rollout.safeParse(spec).data?.strategy) || {};
  const at = ["spec", "strategy"];
  return [
    ...ofAnalysis([...at, "canary", "analysis"], canary?.analysis),
    ...(canary?.steps ?? []).flatMap((step, index) => [
      ...ofAnalysis([...at, "canary", "steps", index, "analysis"], step.analysis, "count"),
      ...ofExperiment([...at, "canary", "steps", index, "experiment"], step.experiment),
    ]),
    ...(["prePromotionAnalysis", "postPromotionAnalysis"] as const).flatMap((field) =>
      ofAnalysis([...at, "blueGreen", field], blueGreen?.[field], "count"),
    ),
  ];
}

/** A Verification's own arguments go to every template that declares them. */
export function callsInVerification(spec: VerificationSpec): Call[] {
  return listSteps(spec).flatMap(({ step: { analysis: block }, path }) => {
    if (!block) return [];
    return {
      path: [...path, "analysis"],
      templates: block.templates.map((each, index) => ({ ...each, path: [...path, "analysis", "templates", index] })),
      args: [...(spec.args ?? []), ...(block.args ?? [])].map(({ name }) => name),
      endsBy: "count or successes",
    };
  });
}

/** The templates that are in sight of a caller. */
export interface TemplatesInSight {
  /** "unknown" if it may be there, but we cannot tell which one or what is in it. */
  find(ref: TemplateRef): Template | "unknown" | undefined;
  readonly names: readonly string[];
}

export function lintCall(call: Call, inSight: TemplatesInSight): Finding[] {
  const findings: Finding[] = [];
  const found = new Map<string, { template: Template; path: Path }>();
  const titles = new Set<string>();
  // An array's loop also visits what is added during it.
  const refs = [...call.templates];
  for (const { path, ...wanted } of refs) {
    const title = templateTitle(wanted);
    if (titles.has(title)) continue;
    titles.add(title);
    const template = inSight.find(wanted);
    if (template === undefined) findings.push(missingTemplate(wanted, path, inSight));
    if (typeof template !== "object") continue;
    found.set(title, { template, path });
    refs.push(...(template.spec.templates ?? []).map((inner) => ({ ...inner, path })));
  }

  const templates = [...found.values()].map(({ template }) => template);
  const filled = [
    ...call.args,
    ...templates.flatMap(({ spec }) => spec.args?.filter(isSupplied).map(({ name }) => name) ?? []),
  ];
  for (const [title, { template, path }] of found) {
    const add = (rule: Finding["rule"], message: string, remedy: string): number =>
      findings.push({ rule, path, message, remedy });
    // A template that is out of sight may have the value.
    for (const { name } of found.size === titles.size ? (template.spec.args ?? []) : []) {
      if (filled.includes(name)) continue;
      const message = `${title} needs the argument "${name}", which is not given here.${suggestion(name, call.args)}`;
      add("missing-argument", message, "Add it under args, or give it a value in the template.");
    }
    for (const { name } of template.spec.metrics.filter((metric) => isEndless(metric, call))) {
      const message = `this waits for ${title}, whose metric "${name}" has an interval and no count, and so never passes`;
      add("endless-step", message, "Give the metric a count.");
    }
    if (call.dropsPolicy && template.annotations?.[NO_DATA_ANNOTATION]) {
      const message = `${title} has the annotation ${NO_DATA_ANNOTATION}, which is not copied to this run`;
      add("lost-policy", message, "Repeat it under analysisRunMetadata.annotations.");
    }
  }
  return [...findings, ...(call.templates.length > 1 ? clashesIn(templates, call.path) : [])];
}

function missingTemplate(wanted: TemplateRef, path: Path, inSight: TemplatesInSight): Finding {
  const otherScope = { ...wanted, clusterScope: !wanted.clusterScope };
  const hint = inSight.find(otherScope)
    ? ` Did you mean the ${templateTitle(otherScope)}?`
    : suggestion(
        wanted.templateName,
        inSight.names.filter((name) => name !== wanted.templateName),
      );
  const message = `${templateTitle(wanted)} is not in these files.${hint}`;
  return { rule: "missing-template", path, message, remedy: "Add it, or silence this if it is kept elsewhere." };
}

function isEndless({ interval, count, consecutiveSuccessLimit }: Metric, { endsBy }: Call): boolean {
  const isSet = (limit: number | string = 0): boolean => String(limit).includes("{") || Number(limit) > 0;
  if (!endsBy || !interval || isSet(count)) return false;
  return endsBy === "count" || !isSet(consecutiveSuccessLimit);
}

function clashesIn(templates: readonly Template[], path: Path): Finding[] {
  try {
    joinedLists(templates);
    return [];
  } catch (error) {
    if (!(error instanceof InvalidTemplate)) throw error;
    const remedy = "Correct it: no run can start like this.";
    return error.problems.map(({ message }) => ({
      rule: "invalid-spec",
      path,
      message: `these templates cannot be merged: ${message}`,
      remedy,
    }));
  }
}

/** What is wrong with one of Argo's objects whatever its templates hold. */
export function lintCaller(object: unknown, instanceIds: readonly unknown[]): Finding[] {
  const findings: Finding[] = [];
  const { kind = "", metadata } = manifest.safeParse(object).data ?? {};
  const isArgos = isA(object, ROLLOUTS, EXPERIMENTS, ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES);
  if (isArgos && instanceIds.includes(metadata?.labels?.[INSTANCE_LABEL])) {
    findings.push({
      rule: "misplaced-label",
      path: ["metadata", "labels", INSTANCE_LABEL],
      message: `this label makes Argo's controller ignore the ${kind} itself`,
      remedy: "Move it to analysisRunMetadata.labels, in each analysis block.",
    });
  }
  findings.push(...callsIn(object).flatMap((call) => mistypedLabels(call, instanceIds)));
  const [only, ...others] = isA(object, ROLLOUTS) ? callsIn(object) : [];
  if (only?.path.at(-2) === "canary" && others.length === 0) {
    findings.push({
      rule: "background-only",
      path: only.path,
      message:
        "the only analysis runs in the background, so the Rollout is promoted when its steps end, measured or not",
      remedy: "End the steps with an inline analysis.",
    });
  }
  return findings;
}

/** With the wrong key Argo measures the run itself, and with the wrong value nobody does. */
function mistypedLabels({ path, runLabels = {} }: Call, instanceIds: readonly unknown[]): Finding[] {
  return Object.entries(runLabels).flatMap(([key, value]): Finding[] => {
    const hasKey = key === INSTANCE_LABEL;
    if (hasKey && instanceIds.includes(value)) return [];
    const remedy = (
      hasKey ? suggestion(String(value), instanceIds.map(String)) : suggestion(key, [INSTANCE_LABEL])
    ).trim();
    const message = hasKey
      ? `no installation is known as "${String(value)}", so nobody would measure these runs`
      : `the label "${key}" does not hand these runs to podless`;
    return remedy
      ? [{ rule: "mistyped-label", path: [...path, "analysisRunMetadata", "labels", key], message, remedy }]
      : [];
  });
}
