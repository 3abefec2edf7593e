import { isDeepStrictEqual } from "node:util";
import { InvalidInput, type Problem } from "../../../shared/errors.ts";
import { SECRET_PLACEHOLDER } from "../../../shared/kinds/analysis-run/arguments.ts";
import { joinedLists } from "../../../shared/kinds/analysis-run/merge.ts";
import type { Analysis } from "../../../shared/kinds/analysis-run/plan.ts";
import type { Argument, Metric } from "../../../shared/kinds/analysis-run/spec.ts";
import {
  expandTemplates,
  InvalidTemplate,
  type Template,
  type TemplateLookup,
} from "../../../shared/kinds/analysis-run/templates.ts";
import type { Finding } from "./finding.ts";
import { lint } from "./lint.ts";

const TAG = /\{\{ {0,20}args\.([^{} ]{0,253}) {0,20}\}\}/g;

/** A fault that validation or a schema found, as a finding. */
export function problemFinding({ path, message }: Problem): Finding {
  if (message.includes("unknown field"))
    return { rule: "unknown-field", path, message, remedy: "Correct or remove it." };
  if (message.startsWith("failed to resolve"))
    return { rule: "undeclared-argument", path, message, remedy: "Declare the argument, or correct the tag." };
  return { rule: "invalid-spec", path, message, remedy: "Correct it: no run can start like this." };
}

/** Lints an analysis that may be invalid. Validation stops at a fault, so each faulty metric is set aside in turn. */
export async function lintRun(analysis: Analysis): Promise<Finding[]> {
  try {
    return await lint(analysis);
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    const faults = error.problems.map(problemFinding);
    const [, list, index, field] = faults[0]?.path ?? [];
    const faulty = list === "metrics" && typeof index === "number" && field !== "name" && analysis.spec.metrics[index];
    const harmless = faulty && { name: faulty.name, provider: { job: { spec: {} } } };
    if (!harmless || JSON.stringify(harmless) === JSON.stringify(faulty)) return faults;
    const metrics = analysis.spec.metrics.with(index, harmless);
    return [...faults, ...(await lintRun({ ...analysis, spec: { ...analysis.spec, metrics } }))];
  }
}

/** Lints a template before anyone has given it arguments. Those that it includes may be out of sight, in a cluster. */
export async function lintTemplate(template: Template, lookup: TemplateLookup): Promise<Finding[]> {
  const unseen: string[] = [];
  const all = await expandTemplates([template], async (ref) => {
    const isSelf =
      ref.templateName === template.templateName && Boolean(ref.clusterScope) === Boolean(template.clusterScope);
    const found = isSelf ? template : await lookup(ref);
    if (!found) unseen.push(ref.templateName);
    return found ?? { ...ref, spec: { metrics: [] } };
  });
  const included = all.filter((other) => other !== template);
  const specs = [template, ...included].map(({ spec }) => spec);
  const metrics = specs.flatMap((spec) => spec.metrics);
  if (unseen.length > 0 && metrics.length === 0) return [];

  // What is out of sight may declare any argument, and have the metric that a rule is for.
  const assumed = unseen.length > 0 ? tagsIn(metrics).map((name) => ({ name })) : [];
  const declared: Argument[] = [...assumed, ...specs.toReversed().flatMap((spec) => spec.args ?? [])];
  const values = new Map(declared.map(({ name, value }) => [name, value || SECRET_PLACEHOLDER]));
  const isUnknown = (argument: string): boolean => values.get(argument) === SECRET_PLACEHOLDER;
  const namesAreKnown = unseen.length === 0 && !tagsIn(metrics.map(({ name }) => name)).some(isUnknown);
  const spec = {
    ...(namesAreKnown && template.spec),
    args: [...values].map(([name, value]) => ({ name, value })),
    metrics: metrics.map((metric) => withLikelyValues(metric, isUnknown)),
  };

  // An included template is linted by itself. Only a clash with it is this one's fault.
  const own = (await lintRun({ spec, annotations: template.annotations })).filter(
    ({ path: [, list, index] }) =>
      list !== "metrics" || typeof index !== "number" || index < template.spec.metrics.length,
  );
  const clashes = clashesOf(template, included).filter(
    ({ path }) => !own.some((other) => isDeepStrictEqual(other.path, path)),
  );
  return [...clashes, ...own];
}

function clashesOf(template: Template, included: readonly Template[]): Finding[] {
  try {
    joinedLists([template, ...included]);
    return [];
  } catch (error) {
    if (!(error instanceof InvalidTemplate)) throw error;
    const isOwn = error.template === template;
    return error.problems.map((problem) => problemFinding(isOwn ? problem : { ...problem, path: ["spec", "templates"] }));
  }
}

/** Where the name or the schedule waits for an argument, the value that finds the least fault. */
function withLikelyValues(metric: Metric, isUnknown: (argument: string) => boolean): Metric {
  const likely = {
    interval: "1m",
    initialDelay: "1m",
    count: metric.interval ? 1_000_000 : 0,
    failureLimit: 0,
    inconclusiveLimit: 0,
    consecutiveErrorLimit: 0,
    consecutiveSuccessLimit: Number(metric.failureLimit) === -1 ? 1 : 0,
  };
  const written: Readonly<Record<string, unknown>> = metric;
  return {
    ...metric,
    name: metric.name.replace(TAG, (tag, argument: string) => (isUnknown(argument) ? `<${argument}>` : tag)),
    ...Object.fromEntries(Object.entries(likely).filter(([field]) => tagsIn(written[field]).some(isUnknown))),
  };
}

function tagsIn(value: unknown): string[] {
  return [...JSON.stringify([value]).matchAll(TAG)].map(([, name = ""]) => name);
}
