import type { Cluster } from "../../cluster/cluster.ts";
import { InvalidInput, type Problem } from "../../errors.ts";
import { LIMITS } from "./limits.ts";
import { ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES } from "../../cluster/resources.ts";
import { parseTemplateSpec, type TemplateRef, type TemplateSpec } from "./spec.ts";

export interface Template extends TemplateRef {
  readonly spec: TemplateSpec;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** `undefined` if there is no such template. */
export type TemplateLookup = (ref: TemplateRef) => Promise<Template | undefined>;

/** A fault in one template. The paths are from that template's root, and the message names it. */
export class InvalidTemplate extends InvalidInput {
  readonly template: TemplateRef;

  constructor(template: TemplateRef, problems: readonly Problem[]) {
    super(problems);
    this.template = template;
    this.message = `${templateTitle(template)}: ${this.message}`;
  }
}

/** As in `AnalysisTemplate "latency"`. It tells one template from every other. */
export function templateTitle(ref: TemplateRef): string {
  return `${resourceOf(ref).kind} ${JSON.stringify(ref.templateName)}`;
}

/** Finds the templates that a run in `namespace` may use: that namespace's, and the cluster's. */
export function templatesIn(cluster: Cluster, namespace: string): TemplateLookup {
  return async (ref) => {
    const name = { namespace: ref.clusterScope ? undefined : namespace, name: ref.templateName };
    const object = await cluster.get(resourceOf(ref), name);
    if (!object) return undefined;
    try {
      return { ...ref, spec: parseTemplateSpec(object.spec), annotations: object.metadata.annotations };
    } catch (error) {
      throw error instanceof InvalidInput ? new InvalidTemplate(ref, error.problems) : error;
    }
  };
}

/** The templates that `refs` name, and those that they name in turn: each once, the namespaced ones first. */
export async function expandTemplates(refs: readonly TemplateRef[], lookup: TemplateLookup): Promise<Template[]> {
  const found = new Map<string, Template>();

  async function visit(ref: TemplateRef, refuse: (message: string) => InvalidInput): Promise<void> {
    const title = templateTitle(ref);
    if (found.has(title)) return;
    if (found.size === LIMITS.templates) throw refuse(`a run can merge at most ${LIMITS.templates} templates`);
    const template = await lookup(ref);
    if (!template) throw refuse(`${title} not found`);
    found.set(title, template);
    for (const [index, inner] of (template.spec.templates ?? []).entries()) {
      const path = ["spec", "templates", index, "templateName"];
      await visit(inner, (message) => new InvalidTemplate(template, [{ path, message }]));
    }
  }

  for (const ref of refs) await visit(ref, (message) => new InvalidInput(message));
  return [...found.values()].sort((a, b) => Number(a.clusterScope ?? false) - Number(b.clusterScope ?? false));
}

function resourceOf({ clusterScope }: TemplateRef): typeof ANALYSIS_TEMPLATES {
  return clusterScope ? CLUSTER_ANALYSIS_TEMPLATES : ANALYSIS_TEMPLATES;
}
