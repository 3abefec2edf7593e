import { Token } from "aws-cdk-lib/core";
import type { Config } from "../../shared/config/config.ts";
import { dnsLabel } from "../../shared/config/names.ts";
import { InvalidInput } from "../../shared/base/errors.ts";
import { NONE } from "../../shared/kinds/run.ts";
import { suggestion } from "../../shared/base/validation.ts";

/** Which runs a grant covers. What is left out is not limited. */
export interface RunScope {
  /** A name under `clusters`, or `-` for runs that have no cluster. */
  readonly cluster?: string;
  /** `-` for runs that have no namespace, such as drills and Verifications. */
  readonly namespace?: string;
  /** Such as `AnalysisRun`. */
  readonly kind?: string;
}

/** Each is a method and a path, as they end an `execute-api` ARN. */
export interface RunPaths {
  readonly read: readonly string[];
  readonly start: readonly string[];
  readonly stop: readonly string[];
}

/**
 * IAM's `*` also matches `/`, so a short pattern would reach into longer routes: one that starts any kind in a
 * namespace would stop runs too. So an id's five parts are always written out, which leaves `*` no slash to swallow,
 * and a shorter path always ends in the name of a kind.
 */
export function runPaths(scope: RunScope, config: Config, kinds: readonly string[]): RunPaths {
  check(scope, config, kinds);
  const place = `v1/runs/${scope.cluster ?? "*"}/${scope.namespace ?? "*"}`;
  const collections = (scope.kind === undefined ? kinds : [scope.kind]).map((kind) => `${place}/${kind}`);
  const run = `${place}/${scope.kind ?? "*"}/*/*`;
  // This route takes its filters from the query, which IAM does not see.
  const wholeList = (scope.cluster ?? scope.namespace ?? scope.kind) === undefined ? ["GET/v1/runs"] : [];
  // A cluster's report is about all of its namespaces and kinds.
  const report =
    (scope.namespace ?? scope.kind) === undefined ? [`GET/v1/clusters/${scope.cluster ?? "*"}/report`] : [];
  return {
    read: [...wholeList, ...report, ...collections.map((path) => `GET/${path}`), `GET/${run}`],
    start: collections.map((path) => `POST/${path}`),
    stop: [`POST/${run}/stop`],
  };
}

/** A misspelt key would widen the grant, and a misspelt value would make it useless. */
function check({ cluster, namespace, kind, ...rest }: RunScope, config: Config, kinds: readonly string[]): void {
  const [unknown] = Object.keys(rest);
  if (unknown !== undefined) checkAmong("key", unknown, ["cluster", "namespace", "kind"]);
  if (cluster !== undefined) checkAmong("cluster", cluster, [NONE, ...Object.keys(config.clusters)]);
  if (kind !== undefined) checkAmong("kind", kind, kinds);
  if (namespace === undefined || namespace === NONE || Token.isUnresolved(namespace)) return;
  if (!dnsLabel.safeParse(namespace).success) {
    throw new InvalidInput(`a grant's namespace cannot be ${JSON.stringify(namespace)}. To cover all, leave it out.`);
  }
}

function checkAmong(what: string, value: string, known: readonly string[]): void {
  if (known.includes(value)) return;
  throw new InvalidInput(`a grant names the unknown ${what} ${JSON.stringify(value)}.${suggestion(value, known)}`);
}
