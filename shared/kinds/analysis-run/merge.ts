import { InvalidInput, type Path } from "../../errors.ts";
import { argumentValues, isSupplied, overrideArgument, substitute } from "./arguments.ts";
import { NO_DATA_ANNOTATION, noDataPolicies } from "./no-data.ts";
import { planMetrics, type Analysis } from "./plan.ts";
import { parseRunSpec, type AnalysisSpec, type Argument, type TemplateRef, type TemplateSpec } from "./spec.ts";
import { expandTemplates, InvalidTemplate, type Template, type TemplateLookup } from "./templates.ts";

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

/** The templates' lists end to end. Throws `InvalidTemplate` for a clash, which no argument can mend. */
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
