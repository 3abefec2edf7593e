import { InvalidInput, messageOf } from "../../shared/base/errors.ts";
import { SILENT_LOG, type Log } from "../../shared/base/log.ts";
import { truncate } from "../../shared/base/text.ts";
import { SECOND, type Instant } from "../../shared/base/time.ts";
import { withTimeout } from "../../shared/base/timeout.ts";
import type { Config } from "../../shared/config/config.ts";
import type { Records } from "../../shared/engine/ports.ts";
import type { Connect } from "../../shared/kubernetes/cluster.ts";
import { isPathSegment } from "../../shared/kubernetes/paths.ts";
import { policyOf } from "../../shared/right-sizing/settings.ts";
import {
  admissionRequest,
  allowed,
  MAX_REVIEW_BYTES,
  type AdmissionRequest,
} from "../../shared/server/admission-review.ts";
import { ApiError, type Endpoint, type WebRequest, type WebResponse } from "../../shared/server/endpoints.ts";
import { authenticateHook, type HookKey } from "../../shared/server/hook-token.ts";
import { sizingCache } from "./cache.ts";
import { BUILDS, PODS_ROUTE } from "./definition.ts";
import { planPod, type PlannedPod, type PodLookups } from "./plan.ts";
import { changesOf, shortfallsOf, shortfallText } from "./rules/explain.ts";
import { patchOf } from "./rules/patch.ts";
import { readPod } from "./rules/pod.ts";

/** The API server waits two seconds, and some of that goes on the way here. */
const DEADLINE_MS = 1.5 * SECOND;
/** The API server cuts warnings beyond 256 characters each, and 4,096 in all. */
const MAX_WARNING_CHARS = 250;
const MAX_WARNINGS = 16;

export interface Admission {
  readonly config: Config;
  readonly hookKey: HookKey;
  readonly records: Pick<Records, "get">;
  readonly connect: Connect;
  readonly log: Log;
  readonly now: () => Instant;
  readonly deadlineMs?: number;
}

/** The mutating webhook for pods. Whatever goes wrong in it, the pod is allowed as it came. */
export function admissionEndpoints(admission: Admission): Endpoint[] {
  const { config, hookKey, records, connect, log, now, deadlineMs = DEADLINE_MS } = admission;
  const cache = sizingCache(records, now);
  const policies = new Map(
    Object.entries(config.clusters).map(([name, { podScaler }]) => [name, podScaler && policyOf(podScaler)]),
  );

  function sourcesFor(cluster: string, namespace: string): PodLookups {
    return {
      constraints: () => cache.constraints(cluster, namespace),
      recommended: async (workload) => (workload ? await cache.recommended(cluster, workload.key) : new Map()),
      async buildLabels(name) {
        if (!isPathSegment(name)) return undefined;
        const client = await connect(cluster, AbortSignal.timeout(deadlineMs));
        const build = await client.get(BUILDS, { namespace, name });
        return build && { ...build.metadata.labels };
      },
    };
  }

  async function review(cluster: string, request: AdmissionRequest, deadline: AbortSignal): Promise<ReviewResponse> {
    const { operation, kind, namespace, object, dryRun } = request;
    const policy = policies.get(cluster);
    const isNewPod = operation === "CREATE" && kind.group === "" && kind.kind === "Pod";
    if (!policy || !isNewPod || !namespace) return {};

    const outcome = await planPod(readPod(object, namespace), policy, sourcesFor(cluster, namespace));
    // The log records what was done to pods. A dry run changes nothing, and nor does an answer that comes too late.
    const record = dryRun || deadline.aborted ? SILENT_LOG : log;
    if ("plan" in outcome) return respond(outcome, policy.enforce, record);
    return outcome.mistake ? unchanged(outcome.leftAlone) : {};
  }

  async function answer(web: WebRequest): Promise<WebResponse> {
    let request: AdmissionRequest | undefined;
    try {
      // A slow read is not cancelled at the deadline, so it still fills the cache for the next pod.
      return await withTimeout(deadlineMs, async (deadline) => {
        const cluster = await authenticateHook(config, hookKey, web);
        request = admissionRequest(web);
        return allowed(request, await review(cluster, request, deadline));
      });
    } catch (error) {
      if (error instanceof ApiError) throw error;
      // This throws again for a body that is no review.
      request ??= admissionRequest(web);
      if (error instanceof InvalidInput) return allowed(request, unchanged(`it is not understood: ${error.message}`));
      log.error("a pod was admitted unchanged after a fault", {
        namespace: request.namespace,
        error: messageOf(error),
      });
      return allowed(request, unchanged("there was a fault, which the admission function has logged"));
    }
  }

  return [{ ...PODS_ROUTE, maxBodyBytes: MAX_REVIEW_BYTES, answer }];
}

/** The fields of an AdmissionReview's response other than `uid` and `allowed`. */
interface ReviewResponse {
  readonly patchType?: "JSONPatch";
  readonly patch?: string;
  readonly warnings?: readonly string[];
}

function unchanged(because: string): ReviewResponse {
  return warned([`the pod is left as it is: ${because}`]);
}

/** Returns the patch in `enforce` mode, and otherwise warnings that say what the patch would do. */
function respond({ plan, workload, onlyReported }: PlannedPod, enforce: boolean, log: Log): ReviewResponse {
  const about = { namespace: plan.pod.namespace, pod: plan.pod.shownName, workload: workload?.key };
  const shortfalls = shortfallsOf(plan);
  for (const shortfall of shortfalls) log.warn("a request is over ten times too small", { ...about, ...shortfall });
  const warnings = shortfalls.map(shortfallText);

  const patch = patchOf(plan);
  if (patch.length === 0) return warned(warnings);
  const changes = changesOf(plan)
    .filter(({ from, to }) => from !== to)
    .map(({ container, field, from, to }) => `${container && `${container}'s `}${field} from ${from} to ${to}`);

  const because = enforce ? onlyReported : "the mode is report";
  if (because === undefined) {
    log.info("changed a pod", { ...about, changes });
    return {
      patchType: "JSONPatch",
      patch: Buffer.from(JSON.stringify(patch)).toString("base64"),
      ...warned(warnings),
    };
  }
  log.info("would have changed a pod", { ...about, changes, because });
  return warned([...warnings, ...changes.map((change) => `would change ${change}, but ${because}`)]);
}

function warned(lines: readonly string[]): ReviewResponse {
  if (lines.length === 0) return {};
  // A warning becomes a header, and the API server drops one that has a control character.
  const clean = (line: string): string => truncate(`podless: ${line}`, MAX_WARNING_CHARS).replace(/\p{Cc}/gu, " ");
  return { warnings: lines.slice(0, MAX_WARNINGS).map(clean) };
}
