import type { Log } from "../../shared/engine/ports.ts";
import { truncate } from "../../shared/text.ts";
import type { PlannedPod } from "./consider.ts";
import { changesOf, shortfallsOf, shortfallText } from "./rules/explain.ts";
import { patchOf } from "./rules/patch.ts";

/** What follows `allowed: true`. */
export interface ReviewResponse {
  readonly patchType?: "JSONPatch";
  readonly patch?: string;
  readonly warnings?: readonly string[];
}

/** The API server cuts warnings beyond 256 characters each, and 4,096 in all. */
const MAX_WARNING_CHARS = 250;
const MAX_WARNINGS = 16;

export function unchanged(because: string): ReviewResponse {
  return warned([`the pod is left as it is: ${because}`]);
}

/** The patch if it is to be carried out, and else warnings that say what it would do. */
export function respond({ plan, facts, workload }: PlannedPod, enforce: boolean, log: Log): ReviewResponse {
  const about = { namespace: plan.pod.namespace, pod: plan.pod.shownName, workload: workload?.key };
  const shortfalls = shortfallsOf(plan);
  for (const shortfall of shortfalls) log.warn("a request is over ten times too small", { ...about, ...shortfall });
  const warnings = shortfalls.map(shortfallText);

  const patch = patchOf(plan);
  if (patch.length === 0) return warned(warnings);
  const changes = changesOf(plan)
    .filter(({ from, to }) => from !== to)
    .map(({ container, field, from, to }) => `${container && `${container}'s `}${field} from ${from} to ${to}`);

  if (enforce && !facts.hasQuota) {
    log.info("changed a pod", { ...about, changes });
    return {
      patchType: "JSONPatch",
      patch: Buffer.from(JSON.stringify(patch)).toString("base64"),
      ...warned(warnings),
    };
  }
  const because = enforce ? "the namespace has a ResourceQuota" : "the mode is report";
  log.info("would have changed a pod", { ...about, changes, because });
  return warned([...warnings, ...changes.map((change) => `would change ${change}, but ${because}`)]);
}

function warned(lines: readonly string[]): ReviewResponse {
  if (lines.length === 0) return {};
  // A warning becomes a header, and the API server drops one that has a control character.
  const clean = (line: string): string => truncate(`podless: ${line}`, MAX_WARNING_CHARS).replace(/\p{Cc}/gu, " ");
  return { warnings: lines.slice(0, MAX_WARNINGS).map(clean) };
}
