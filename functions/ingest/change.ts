import * as z from "zod";
import type { AdmissionRequest } from "../../shared/cluster/admission-review.ts";
import { groupPrefix } from "../../shared/cluster/identity.ts";
import type { Changed } from "../../shared/engine/messages.ts";

const identified = z.object({
  metadata: z.object({ name: z.string().max(253).optional(), resourceVersion: z.string().max(128).optional() }),
});

/** The hint that a write is worth, if any. Nothing of the object but its name goes into it. */
export function changeOf(request: AdmissionRequest, cluster: string, instanceId: string): Changed | undefined {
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
