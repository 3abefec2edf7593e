import * as z from "zod";
import { refuse } from "../../base/errors.ts";
import { tryParseJson } from "../../base/json.ts";
import { parse, suggestion } from "../../base/validation.ts";
import { PREFIX } from "../../config/names.ts";

/** One policy for all of a run's metrics, or a JSON object that gives a policy by a metric's name. */
export const NO_DATA_ANNOTATION = `${PREFIX}no-data`;

const policy = z.enum(["wait", "pass", "fail", "inconclusive"]);

export type NoDataPolicy = z.output<typeof policy>;

const PATH = ["metadata", "annotations", NO_DATA_ANNOTATION];

/** The policy of each of `metrics` that has one. The others are judged by their conditions, as Argo would. */
export function noDataPolicies(
  annotations: Readonly<Record<string, string>> | undefined,
  metrics: readonly string[],
): ReadonlyMap<string, NoDataPolicy> {
  const text = annotations?.[NO_DATA_ANNOTATION]?.trim();
  if (text === undefined) return new Map();
  if (!text.startsWith("{")) {
    const forAll = parse(policy, text, PATH);
    return new Map(metrics.map((name) => [name, forAll]));
  }
  const json = tryParseJson(text) ?? refuse(PATH, `must be a policy, or JSON such as {"error-rate": "wait"}`);
  const byName = Object.entries(parse(z.record(z.string(), policy), json, PATH));
  for (const [name] of byName) {
    if (!metrics.includes(name))
      refuse(PATH, `there is no metric ${JSON.stringify(name)}.${suggestion(name, metrics)}`);
  }
  return new Map(byName);
}
