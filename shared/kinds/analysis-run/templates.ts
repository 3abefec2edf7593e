import { InvalidInput, type Path, type Problem } from "../../base/errors.ts";
import type { Cluster } from "../../kubernetes/cluster.ts";
import { ANALYSIS_TEMPLATES, CLUSTER_ANALYSIS_TEMPLATES } from "../../kubernetes/resources.ts";
import { checkAnnotationNames } from "./annotations.ts";
import { argumentValues, isSupplied, overrideArgument, substitute } from "./arguments.ts";
import { NO_DATA_ANNOTATION, noDataPolicies } from "./no-data.ts";
import { planMetrics, type Analysis } from "./plan.ts";
import {
  LIMITS,
  parseRunSpec,
  parseTemplateSpec,
  type AnalysisSpec,
  type Argument,
  type TemplateRef,
  type TemplateSpec,
} from "./spec.ts";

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

/** A valid analysis. A run of it needs both the spec and the annotations. */
export interface MergedAnalysis extends Analysis {
  /** Where the value at a path in the merged manifest was written. */
  readonly originOf: (path: Path) => Origin | undefined;
}

export interface Origin {
  readonly template: Template;
  readonly path: Path;
}

type ListField = "metrics" | "args" | "dryRun" | "measurementRetention";
type Entry<Item> = Origin & { readonly item: Item };
type Entries<Field extends ListField> = Entry<NonNullable<TemplateSpec[Field]>[number]>[];

/**
 * What a Rollout does with `templates` and `args`, followed by validation. Throws `InvalidInput`, which is an
 * `InvalidTemplate` where one template is at fault.
 */
export async function analysisFromTemplates(
  refs: readonly TemplateRef[],
  args: readonly Argument[],
  lookup: TemplateLookup,
): Promise<MergedAnalysis> {
  return mergeTemplates(await expandTemplates(refs, lookup), args);
}

export function mergeTemplates(templates: readonly Template[], given: readonly Argument[]): MergedAnalysis {
  const joined = joinedLists(templates);
  const lists = { ...joined, args: suppliedArguments(joined.args, given) };
  const filled = new Map<unknown, readonly Entry<unknown>[]>(Object.entries(lists).filter(([, all]) => all.length > 0));

  const originOf = ([, field, index, ...rest]: Path): Origin | undefined => {
    const entry = typeof index === "number" ? filled.get(field)?.[index] : undefined;
    return entry && { template: entry.template, path: [...entry.path, ...rest] };
  };

  let spec: AnalysisSpec;
  try {
    spec = parseRunSpec(Object.fromEntries([...filled].map(([field, all]) => [field, all.map(({ item }) => item)])));
    planMetrics({ spec });
  } catch (error) {
    const [problem] = error instanceof InvalidInput ? error.problems : [];
    if (!problem) throw error;
    const { template = templates[0], path = problem.path } = originOf(problem.path) ?? {};
    throw template ? fault({ template, path }, problem.message) : error;
  }
  return { spec, annotations: noDataAnnotation(templates, spec), originOf };
}

/** Concatenates the templates' lists. Throws `InvalidTemplate` for a clash, which no argument could resolve. */
export function joinedLists(templates: readonly Template[]): { [Field in ListField]: Entries<Field> } {
  return {
    metrics: distinct(entriesOf(templates, "metrics"), "name", "two metrics"),
    args: declaredArguments(templates),
    dryRun: distinct(entriesOf(templates, "dryRun"), "metricName", "two Dry-Run metric rules"),
    measurementRetention: distinct(
      entriesOf(templates, "measurementRetention"),
      "metricName",
      "two Measurement Retention metric rules",
    ),
  };
}

function entriesOf<Field extends ListField>(templates: readonly Template[], field: Field): Entries<Field> {
  return templates.flatMap((template) =>
    (template.spec[field] ?? []).map((item, index) => ({ item, template, path: ["spec", field, index] })),
  );
}

function distinct<Key extends string, Item extends Record<Key, string>>(
  entries: Entry<Item>[],
  key: Key,
  subject: string,
): Entry<Item>[] {
  const seen = new Set<string>();
  for (const { item, template, path } of entries) {
    const name = item[key];
    if (seen.has(name)) throw fault({ template, path: [...path, key] }, `${subject} have the same name '${name}'`);
    seen.add(name);
  }
  return entries;
}

/** One for each name. A declaration with a value wins over one without. */
function declaredArguments(templates: readonly Template[]): Entry<Argument>[] {
  const byName = new Map<string, Entry<Argument>>();
  for (const entry of entriesOf(templates, "args")) {
    const { name, value } = entry.item;
    const earlier = byName.get(name)?.item;
    if (earlier?.value !== undefined && value !== undefined && earlier.value !== value) {
      const values = `'${earlier.value}', '${value}'`;
      throw fault(entry, `Argument \`${name}\` specified multiple times with different values: ${values}`);
    }
    if (!earlier || (earlier.value === undefined && isSupplied(entry.item))) byName.set(name, entry);
  }
  return [...byName.values()];
}

function suppliedArguments(declared: readonly Entry<Argument>[], given: readonly Argument[]): Entry<Argument>[] {
  return declared.map((entry) => {
    const item = overrideArgument(entry.item, given);
    if (!isSupplied(item)) throw fault(entry, `args.${item.name} was not resolved`);
    return { ...entry, item };
  });
}

/** A template's policy covers its own metrics only: "pass" in one must not let another's pass on no data. */
function noDataAnnotation(templates: readonly Template[], spec: AnalysisSpec): Record<string, string> | undefined {
  const values = argumentValues(spec.args);
  const policies = templates.flatMap((template) => {
    const names = substitute(template.spec.metrics, values).map(({ name }) => name);
    try {
      checkAnnotationNames(template.annotations);
      return [...noDataPolicies(template.annotations, names)];
    } catch (error) {
      throw error instanceof InvalidInput ? new InvalidTemplate(template, error.problems) : error;
    }
  });
  return policies.length > 0 ? { [NO_DATA_ANNOTATION]: JSON.stringify(Object.fromEntries(policies)) } : undefined;
}

function fault({ template, path }: Origin, message: string): InvalidTemplate {
  return new InvalidTemplate(template, [{ path, message }]);
}
