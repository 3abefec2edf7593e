import { admissionRequest, allowed, MAX_REVIEW_BYTES } from "../../shared/cluster/admission-review.ts";
import { changeEvent } from "../../shared/cluster/change-event.ts";
import { authenticateHook, type HookKey } from "../../shared/cluster/hook-token.ts";
import type { Config } from "../../shared/config/config.ts";
import type { Log, Publisher } from "../../shared/engine/ports.ts";
import { messageOf } from "../../shared/errors.ts";
import type { Endpoint } from "../../shared/web/route.ts";
import { changeOf } from "./change.ts";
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
      // However long it takes: the API server has its own timeout, and a function is frozen once it has answered.
      if (change) await publisher.publish([changeEvent(change)]);
    } catch (error) {
      log.error("a change was not published, and waits for the resync", { cluster, error: messageOf(error) });
    }
    return allowed(request);
  };
  return [{ ...CHANGES_ROUTE, maxBodyBytes: MAX_REVIEW_BYTES, answer }];
}
