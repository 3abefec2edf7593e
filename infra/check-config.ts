import { type Stack, Token } from "aws-cdk-lib/core";
import { type Config, type ConfigInput, configSchema } from "../shared/config/config.ts";
import type { Definition } from "../shared/engine/definition.ts";
import { InvalidInput, type Path, type Problem } from "../shared/base/errors.ts";
import { secretValuesOf } from "../shared/config/notifications.ts";
import { checkTargets } from "../shared/kinds/notification/targets.ts";
import { checkTriggers } from "../shared/kinds/verification/triggers.ts";
import { parse, suggestion } from "../shared/base/validation.ts";
import { secretProblems } from "./functions/kubeconfig-secrets.ts";

/** Only the template holds these, so they may refer to other constructs. The rest is written to a file. */
const MAY_HOLD_TOKENS = ["vpc", "alarmTopic"] as const;

/** Checks a configuration against the schema, and for what only a stack needs. Throws `InvalidInput`. */
export function checkConfig(input: ConfigInput, definitions: readonly Definition[]): Config {
  const late = MAY_HOLD_TOKENS.filter((key) => tokenPaths(input[key], []).length > 0);
  const known = { ...input, ...Object.fromEntries(late.map((key) => [key, undefined])) };
  const message =
    "is known only at deployment, but the functions' configuration is written at synthesis: give the value";
  refuse(tokenPaths(known, []).map((path) => ({ path, message })));

  const config = { ...parse(configSchema, known), ...Object.fromEntries(late.map((key) => [key, input[key]])) };
  refuse([
    ...clusterProblems(config),
    ...secretProblems(config),
    ...tuningProblems(config, definitions),
    ...targetProblems(config),
  ]);
  checkTriggers(config);
  checkTargets(config);
  return config;
}

/** Refuses a stack that is not where the configuration at `path` says it is. */
export function checkPlace(stack: Stack, wanted: { account?: string; region?: string }, path: Path): void {
  const differs = (key: "account" | "region"): boolean =>
    wanted[key] !== undefined && !Token.isUnresolved(stack[key]) && stack[key] !== wanted[key];
  refuse(
    (["account", "region"] as const).filter(differs).map((key) => ({
      path: [...path, key],
      message: `differs from that of the stack ${stack.stackName}, which is ${stack[key]}`,
    })),
  );
}

/** Alarms and KMS work only within one Region. CloudFormation would find that out halfway through a deployment. */
export function checkRegions({ region }: Stack, config: Config): void {
  const problems = (["alarmTopic", "kmsKey"] as const).flatMap((key) => {
    const arn = config[key];
    if (arn === undefined || Token.isUnresolved(arn) || Token.isUnresolved(region)) return [];
    const actual = arn.split(":")[3] ?? "";
    return actual === region
      ? []
      : { path: [key], message: `is in ${actual}, but must be in the stack's Region, ${region}` };
  });
  refuse(problems);
}

function refuse(problems: readonly Problem[]): void {
  if (problems.length > 0) throw new InvalidInput(problems);
}

function tokenPaths(value: unknown, path: Path): Path[] {
  if (Token.isUnresolved(value)) return [path];
  if (typeof value !== "object" || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => tokenPaths(item, [...path, index]));
  return Object.entries(value).flatMap(([key, item]) => tokenPaths(item, [...path, key]));
}

function* clusterProblems({ clusters, account, region }: Config): Iterable<Problem> {
  const names = new Map<string, string>();
  for (const [name, { eks, kubeconfig, namespaces }] of Object.entries(clusters)) {
    const path = ["clusters", name];
    if (namespaces === undefined) {
      yield { path, message: 'a stack needs "namespaces": list those that podless works in, or give ["*"] for all' };
    }
    if (!eks) {
      if (!kubeconfig?.secret) yield { path, message: 'a stack needs "eks" or "kubeconfig.secret" to reach a cluster' };
      continue;
    }
    const place = JSON.stringify([eks.account ?? account, eks.region ?? region, eks.name]);
    const twin = names.get(place);
    if (twin !== undefined) yield { path: [...path, "eks"], message: `is the same EKS cluster as "${twin}"` };
    names.set(place, name);
  }
}

function* targetProblems({ notifications = [] }: Config): Iterable<Problem> {
  const message =
    "a function has none of your environment. Put the value into Secrets Manager, and give {secret: NAME}";
  for (const [index, target] of notifications.entries()) {
    for (const { path, value } of secretValuesOf(target)) {
      if (typeof value !== "string" && value.env) yield { path: ["notifications", index, ...path, "env"], message };
    }
  }
}

function* tuningProblems({ functions = {} }: Config, definitions: readonly Definition[]): Iterable<Problem> {
  const names = definitions.map(({ name }) => name);
  for (const [name, tuning] of Object.entries(functions)) {
    const definition = definitions.find((candidate) => candidate.name === name);
    if (!definition) {
      yield { path: ["functions", name], message: `there is no such function.${suggestion(name, names)}` };
      continue;
    }
    const [unfit, sort] = definition.reconciles
      ? [["provisionedConcurrency", "reservedConcurrency"] as const, "answer HTTP"]
      : [["maxConcurrency", "runawayPerMinute"] as const, "read a queue"];
    if ((tuning.provisionedConcurrency ?? 0) > (tuning.reservedConcurrency ?? Infinity)) {
      yield { path: ["functions", name, "provisionedConcurrency"], message: "must not be above reservedConcurrency" };
    }
    for (const key of unfit) {
      if (tuning[key] !== undefined) yield { path: ["functions", name, key], message: `is for functions that ${sort}` };
    }
  }
}
