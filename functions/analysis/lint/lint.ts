import { isDeepStrictEqual } from "node:util";
import { InvalidInput, type Problem } from "../../../shared/base/errors.ts";
import { argumentValues, SECRET_PLACEHOLDER, substituteIn } from "../../../shared/kinds/analysis-run/arguments.ts";
import { planMetrics, type Analysis } from "../../../shared/kinds/analysis-run/plan.ts";
import type { Argument, Metric } from "../../../shared/kinds/analysis-run/spec.ts";
import {
  expandTemplates,
  InvalidTemplate,
  joinedLists,
  type Template,
  type TemplateLookup,
} from "../../../shared/kinds/analysis-run/templates.ts";
import { providerOf } from "../providers/providers.ts";
import { brokenCondition, conditionType, neverFails, withoutData } from "./conditions.ts";
import type { Finding, MetricRule } from "./findings.ts";
import { firstOfMany, querySyntax, readQueries } from "./queries.ts";
import {
  alwaysErrors,
  dryRuns,
  foreignPlugin,
  ignoredCondition,
  jobQuantities,
  literalPath,
  readsAsZero,
} from "./settings.ts";

const METRIC_RULES: readonly MetricRule[] = [
  brokenCondition,
  conditionType,
  querySyntax,
  jobQuantities,
  neverFails,
  withoutData,
  firstOfMany,
  ignoredCondition,
  literalPath,
  readsAsZero,
  alwaysErrors,
];

const TERMINATED_FINDING: Finding = {
  rule: "terminated",
  path: ["spec", "terminate"],
  message: "terminate is true, so the run passes without measuring anything",
  remedy: "Remove it.",
};

/** Looks at an analysis without running it. Throws `InvalidInput` if it is not valid. */
export async function lint(analysis: Analysis): Promise<Finding[]> {
  const { spec } = analysis;
  const plans = planMetrics(analysis);
  const findings = [...(spec.terminate ? [TERMINATED_FINDING] : []), ...dryRuns(spec, plans)];
  // What is not known yet stays a tag, of which a provider's description assumes nothing.
  const known = new Map(
    [...argumentValues(spec.args)].map(([name, value]) => [
      name,
      value === SECRET_PLACEHOLDER ? `{{args.${name}}}` : value,
    ]),
  );
  for (const plan of plans) {
    const configured = await providerOf(substituteIn(spec.metrics[plan.index]?.provider ?? {}, known, []));
    const provider = { ...configured, queries: await readQueries(plan.metric) };
    // A plugin judges by itself, in ways that we cannot know.
    const rules = provider.name === "plugin" ? [foreignPlugin] : METRIC_RULES;
    for (const finding of rules.flatMap((rule) => rule(plan, provider))) {
      const path = ["spec", "metrics", plan.index, ...finding.path];
      findings.push({ ...finding, path, message: `metric ${JSON.stringify(plan.name)} ${finding.message}` });
    }
  }
  return findings;
}

const TAG = /\{\{ {0,20}args\.([^{} ]{0,253}) {0,20}\}\}/g;

const REMEDIES = {
  "unknown-field": "Correct or remove it.",
  "undeclared-argument": "Declare the argument, or correct the tag.",
  "invalid-spec": "Correct it: no run can start like this.",
};

/** Turns a problem that validation found into a finding. */
export function problemFinding({ path, message, code }: Problem): Finding {
  const rule = code ?? "invalid-spec";
  return { rule, path, message, remedy: REMEDIES[rule] };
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

  // A template that we cannot see may declare any argument, and may have the metric that a rule names.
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
    return error.problems.map((problem) =>
      problemFinding(isOwn ? problem : { ...problem, path: ["spec", "templates"] }),
    );
  }
}

/** Replaces unknown arguments in a metric's name and schedule with the values that cause the fewest findings. */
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
