import * as z from "zod";
import { messageOf } from "../../shared/base/errors.ts";
import type { Log } from "../../shared/base/log.ts";
import type { Config } from "../../shared/config/config.ts";
import { groupPrefix } from "../../shared/config/identity.ts";
import { changeEvent } from "../../shared/engine/events.ts";
import type { Changed } from "../../shared/engine/messages.ts";
import type { Publisher } from "../../shared/engine/ports.ts";
import {
  admissionRequest,
  allowed,
  MAX_REVIEW_BYTES,
  type AdmissionRequest,
} from "../../shared/server/admission-review.ts";
import type { Endpoint } from "../../shared/server/endpoints.ts";
import { authenticateHook, type HookKey } from "../../shared/server/hook-token.ts";
import { CHANGES_ROUTE } from "./definition.ts";

interface Ingest {
  readonly config: Config;
  readonly hookKey: HookKey;
  /** Publishes with `CHANGE_SOURCE`. */
  readonly publisher: Publisher;
  readonly log: Log;
}

/** A validating webhook that validates nothing: it is how a cluster tells us of changes with no pod to forward them. */
export function ingestEndpoints({ config, hookKey, publisher, log }: Ingest): Endpoint[] {
  const answer: Endpoint["answer"] = async (web) => {
    const cluster = await authenticateHook(config, hookKey, web);
    const request = admissionRequest(web);
    const change = changeOf(request, cluster, config.instanceId);
    try {
      // This is awaited with no timeout of ours: the API server has its own, and Lambda freezes a function once it has
      // answered.
      if (change) await publisher.publish([changeEvent(change)]);
    } catch (error) {
      log.error("a change was not published, and waits for the resync", { cluster, error: messageOf(error) });
    }
    return allowed(request);
  };
  return [{ ...CHANGES_ROUTE, maxBodyBytes: MAX_REVIEW_BYTES, answer }];
}

const identified = z.object({
  metadata: z.object({ name: z.string().max(253).optional(), resourceVersion: z.string().max(128).optional() }),
});

/** Returns the `changed` message for a write, unless it can be ignored. It holds only the object's name. */
function changeOf(request: AdmissionRequest, cluster: string, instanceId: string): Changed | undefined {
  const ours = request.userInfo?.groups?.some((group) => group.startsWith(groupPrefix(instanceId)));
  if (request.dryRun || ours || request.operation === "CONNECT") return undefined;

  const [after, before] = [request.object, request.oldObject].map((one) => identified.safeParse(one).data?.metadata);
  // The request's own name is empty with `generateName`, and when a whole collection is deleted.
  const name = [after?.name, before?.name, request.name].find(Boolean);
  if (name === undefined) return undefined;

  const { group, version, kind } = request.kind;
  return {
    type: "changed",
    cluster,
    object: { apiVersion: group === "" ? version : `${group}/${version}`, kind, namespace: request.namespace, name },
    before:
      request.operation === "CREATE" ? { exists: false } : { exists: true, resourceVersion: before?.resourceVersion },
  };
}
