import {
  admissionRequest,
  allowed,
  MAX_REVIEW_BYTES,
  type AdmissionRequest,
} from "../../shared/cluster/admission-review.ts";
import type { Connect } from "../../shared/cluster/cluster.ts";
import { authenticateHook, type HookKey } from "../../shared/cluster/hook-token.ts";
import { isPathSegment } from "../../shared/cluster/paths.ts";
import type { Config } from "../../shared/config/config.ts";
import { SILENT_LOG } from "../../shared/engine/log.ts";
import type { Log } from "../../shared/engine/ports.ts";
import type { Records } from "../../shared/engine/records.ts";
import { InvalidInput, messageOf } from "../../shared/errors.ts";
import { policyOf } from "../../shared/scaling/settings.ts";
import { SECOND, type Instant } from "../../shared/units/time.ts";
import { ApiError, type Endpoint, type WebRequest, type WebResponse } from "../../shared/web/route.ts";
import { planPod, type PodLookups } from "./consider.ts";
import { BUILDS, PODS_ROUTE } from "./definition.ts";
import { sizingCache } from "./knowledge.ts";
import { respond, unchanged, type ReviewResponse } from "./respond.ts";
import { readPod } from "./rules/pod.ts";

/** The API server waits two seconds, and some of that goes on the way here. */
const DEADLINE_MS = 1.5 * SECOND;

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

  async function review(cluster: string, request: AdmissionRequest, isLate: () => boolean): Promise<ReviewResponse> {
    const { operation, kind, namespace, object, dryRun } = request;
    const policy = policies.get(cluster);
    const isNewPod = operation === "CREATE" && kind.group === "" && kind.kind === "Pod";
    if (!policy || !isNewPod || !namespace) return {};

    const outcome = await planPod(readPod(object, namespace), policy, sourcesFor(cluster, namespace));
    // The log is the record of what was done, and neither a dry run nor an answer that nobody awaits does anything.
    const record = dryRun || isLate() ? SILENT_LOG : log;
    if ("plan" in outcome) return respond(outcome, policy.enforce, record);
    return outcome.mistake ? unchanged(outcome.leftAlone) : {};
  }

  async function answer(web: WebRequest): Promise<WebResponse> {
    let request: AdmissionRequest | undefined;
    try {
      return await withinDeadline(deadlineMs, async (isLate) => {
        const cluster = await authenticateHook(config, hookKey, web);
        request = admissionRequest(web);
        return allowed(request, await review(cluster, request, isLate));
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

/** The work is not cancelled, so that a slow read still fills the cache for the next pod. */
function withinDeadline<Result>(ms: number, work: (isLate: () => boolean) => Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    let late = false;
    const timer = setTimeout(() => {
      late = true;
      reject(new Error(`no answer within ${ms} ms`));
    }, ms);
    work(() => late)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}
