import * as z from "zod";
import { InvalidInput } from "../../../shared/base/errors.ts";
import { tryParseJson } from "../../../shared/base/json.ts";
import { CI_LABELS, type Labels } from "../../../shared/right-sizing/workload.ts";
import type { IncomingPod } from "./pod.ts";

/** Labels to set on a pod. */
export type NewLabels = Readonly<Record<string, string>>;

const FROM_BUILD = [CI_LABELS.org, CI_LABELS.repo, CI_LABELS.branch, CI_LABELS.variant, CI_LABELS.target];
const REHEARSAL = "ci.openshift.io/rehearse";
const LABEL_VALUE = /^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/;

const variables = z.array(z.object({ name: z.string(), value: z.string().optional() })).catch([]);
const entrypoint = z.object({ args: z.array(z.string()).nullish() });

/** The Build that a pod runs, if it runs one. */
export function buildOf(pod: IncomingPod): string | undefined {
  return pod.annotations[CI_LABELS.build];
}

/** OpenShift does not pass a Build's labels on to its pod. */
export function labelsFromBuild(pod: IncomingPod, build: Labels): NewLabels {
  const missing = FROM_BUILD.flatMap((name): [string, string][] => {
    const value = build[name];
    return value === undefined || pod.labels[name] !== undefined ? [] : [[name, value]];
  });
  return missing.length > 0 ? { ...Object.fromEntries(missing), "created-by-ci": "true" } : {};
}

/**
 * A rehearsal's labels name the repository of job definitions, and should name the one that is tested. Throws
 * `InvalidInput` if that cannot be told.
 */
export async function labelsForRehearsal(pod: IncomingPod): Promise<NewLabels> {
  const spec = pod.labels[REHEARSAL] === undefined ? undefined : configSpecOf(pod);
  if (spec === undefined) return {};
  const { org, repo, branch } = (await import("./config-spec.ts")).repositoryOf(spec);
  const labels = {
    [CI_LABELS.prowContext]: pod.labels[`${REHEARSAL}.context`] ?? "",
    [CI_LABELS.prowOrg]: org,
    [CI_LABELS.prowRepo]: repo,
    [CI_LABELS.prowBranch]: branch,
  };
  // A branch such as "release/1.0" would have the pod refused.
  const [unfit] = Object.entries(labels).find(([, value]) => !LABEL_VALUE.test(value)) ?? [];
  if (unfit) throw new InvalidInput(`what CONFIG_SPEC gives for ${unfit} cannot be a label's value`);
  return labels;
}

/** `undefined` for a job that does not run ci-operator, and so has none. */
function configSpecOf(pod: IncomingPod): string | undefined {
  const test = pod.containers.find(({ name, role }) => name === "test" && role === "main");
  if (!test) throw new InvalidInput('it is a rehearsal with no container "test"');
  const env = new Map(variables.parse(test.env).map(({ name, value }) => [name, value]));
  const spec = env.get("CONFIG_SPEC");
  if (spec) return spec;
  const program = entrypoint.safeParse(tryParseJson(env.get("ENTRYPOINT_OPTIONS") ?? "")).data?.args?.[0];
  if (program !== undefined && program !== "ci-operator") return undefined;
  throw new InvalidInput('it is a rehearsal whose container "test" has no CONFIG_SPEC');
}
