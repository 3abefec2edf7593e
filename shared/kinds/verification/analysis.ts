import { InvalidInput, refuse, type Path } from "../../base/errors.ts";
import { suggestion } from "../../base/validation.ts";
import type { Cluster } from "../../kubernetes/cluster.ts";
import { isClusterError, isPermanent } from "../../kubernetes/errors.ts";
import { CLUSTER_ANALYSIS_TEMPLATES } from "../../kubernetes/resources.ts";
import { isSupplied } from "../analysis-run/arguments.ts";
import { planMetrics } from "../analysis-run/plan.ts";
import { parseTemplateSpec, type TemplateRef } from "../analysis-run/spec.ts";
import {
  expandTemplates,
  InvalidTemplate,
  mergeTemplates,
  templatesIn,
  templateTitle,
  type MergedAnalysis,
  type Template,
  type TemplateLookup,
} from "../analysis-run/templates.ts";
import type { Placement } from "../kind.ts";
import { NONE } from "../run.ts";
import { argumentsOf, attributeToStep, type PlannedStep } from "./plan.ts";
import type { GivenTemplate, VerificationSpec } from "./spec.ts";

/**
 * What an analysis step runs. Templates come from the spec, or else from `inCluster`. They get the step's arguments,
 * and those of the Verification that they declare. Throws `InvalidInput`, with paths from the Verification's root.
 */
export async function analysisOf(
  planned: PlannedStep,
  spec: VerificationSpec,
  inCluster: TemplateLookup,
): Promise<MergedAnalysis> {
  const { templates: refs = [], args = [] } = planned.step.analysis ?? {};
  try {
    const templates = await expandTemplates(refs, async (ref) => givenTemplate(spec, ref) ?? inCluster(ref));
    checkOwnArguments(planned, templates);
    const inherited = [...argumentsOf(spec)].map(([name, value]) => ({ name, value }));
    const analysis = mergeTemplates(templates, [...inherited, ...args]);
    if (planMetrics(analysis).every(({ dryRun }) => dryRun))
      throw new InvalidInput("all of its metrics are dry runs, so it could never fail");
    return analysis;
  } catch (error) {
    throw attributeToStep(planned, error instanceof InvalidTemplate ? placed(error, spec) : error);
  }
}

/** The templates that a step may use in its cluster, if it has one. */
export function clusterTemplates({ cluster, namespace }: Placement, connect: () => Promise<Cluster>): TemplateLookup {
  return async (ref) => {
    if (cluster === NONE)
      throw new InvalidInput(`${templateTitle(ref)} was not given, and there is no cluster to look in`);
    try {
      return await templatesIn(await connect(), namespace)(ref);
    } catch (error) {
      if (!isClusterError(error) || !isPermanent(error)) throw error;
      throw new InvalidInput(`${templateTitle(ref)} was not given, and cannot be read: ${error.message}`);
    }
  };
}

export function refOf({ kind, metadata }: Pick<GivenTemplate, "kind" | "metadata">): TemplateRef {
  return { templateName: metadata.name, clusterScope: kind === CLUSTER_ANALYSIS_TEMPLATES.kind };
}

/** Where in the Verification a template is, if it was given with it. */
export function templatePath({ templates = [] }: VerificationSpec, ref: TemplateRef): Path | undefined {
  const index = templates.findIndex((given) => templateTitle(refOf(given)) === templateTitle(ref));
  return index < 0 ? undefined : ["spec", "templates", index];
}

function givenTemplate({ templates = [] }: VerificationSpec, ref: TemplateRef): Template | undefined {
  const given = templates.find((each) => templateTitle(refOf(each)) === templateTitle(ref));
  return given && { ...ref, spec: parseTemplateSpec(given.spec), annotations: { ...given.metadata.annotations } };
}

/** An argument that reached no template would leave a default in force, and the step would measure something else. */
function checkOwnArguments({ step, path }: PlannedStep, templates: readonly Template[]): void {
  const declared = templates.flatMap(({ spec }) => spec.args ?? []).map(({ name }) => name);
  for (const [index, argument] of (step.analysis?.args ?? []).entries()) {
    const at = [...path, "analysis", "args", index];
    if (!declared.includes(argument.name))
      refuse([...at, "name"], `no template of this step declares it.${suggestion(argument.name, declared)}`);
    if (!isSupplied(argument)) refuse(at, 'needs "value" or "valueFrom.secretKeyRef"');
  }
}

function placed(error: InvalidTemplate, spec: VerificationSpec): InvalidInput {
  const at = templatePath(spec, error.template);
  return new InvalidInput(
    at ? error.problems.map(({ path, message }) => ({ path: [...at, ...path], message })) : error.message,
  );
}
