import * as z from "zod";
import { tryParseJson } from "../base/json.ts";
import { truncate } from "../base/text.ts";
import type { RawResponse } from "./cluster.ts";
import { ClusterError, type ClusterErrorReason } from "./errors.ts";

const statusSchema = z.object({
  kind: z.literal("Status"),
  code: z.number().optional(),
  message: z.string().default(""),
  reason: z.string().optional(),
  details: z.object({ name: z.string().optional() }).optional(),
  metadata: z.object({ continue: z.string().optional() }).optional(),
});

/** Parses the API server's own `Status`. A failure from a proxy or a proxied Service has none. */
export function parseStatus({ body }: Pick<RawResponse, "body">): z.output<typeof statusSchema> | undefined {
  return statusSchema.safeParse(tryParseJson(body)).data;
}

/** Turns an unsuccessful response into an error. `action` names the call, as in `get secrets "token"`. */
export function responseError(
  cluster: string,
  action: string,
  response: Pick<RawResponse, "status" | "body">,
): ClusterError {
  const status = parseStatus(response);
  const said = truncate(status?.message ?? `HTTP ${response.status}`, 1000);
  const refuse = (reason: ClusterErrorReason, cause = said): ClusterError =>
    new ClusterError(cluster, reason, cause, { action });

  switch (response.status) {
    case 401:
      return refuse("Unauthorized", "the API server does not accept our credentials");
    case 403:
      return refuse("Forbidden");
    case 404:
      // A gateway that has lost its route must not make every object seem deleted.
      if (!status && response.body.trim() !== "404 page not found") {
        return refuse("Unavailable", "HTTP 404, and not from the API server");
      }
      return status?.details?.name === undefined
        ? refuse("NotServed", "the cluster does not serve this type. Is its CRD installed?")
        : refuse("NotFound");
    case 409:
      return refuse(status?.reason === "AlreadyExists" ? "AlreadyExists" : "Conflict");
    case 410:
      return refuse("Conflict");
    case 422:
      // This is how the API server answers a patch that names a different UID.
      return refuse(/metadata\.uid: .*field is immutable/.test(said) ? "Conflict" : "Invalid");
    case 429:
      return refuse("Unavailable", `the API server is throttling us (${said})`);
    case 504:
      // A watch from a version that this cluster has not reached, as after it was restored or made anew.
      return refuse(said.includes("Too large resource version") ? "Conflict" : "Unavailable");
    default:
      return refuse(response.status >= 400 && response.status < 500 ? "Invalid" : "Unavailable");
  }
}
