import { InvalidInput } from "../base/errors.ts";

/**
 * Why a call to a cluster can fail, and what a caller should make of each:
 * - `permanent`: the same call would fail again, so the failure belongs in the verdict.
 * - `outage`: the whole cluster is down or rejects our credentials, so the step should be tried again later.
 * - `transient`: this one call lost a race or was interrupted.
 */
const REASONS = {
  NotConfigured: "permanent",
  Forbidden: "permanent",
  /** The cluster does not serve the type, usually because its CRD is not installed. */
  NotServed: "permanent",
  NotFound: "permanent",
  Invalid: "permanent",
  TooLarge: "permanent",
  NoCredentials: "outage",
  Unreachable: "outage",
  UntrustedCertificate: "outage",
  Unauthorized: "outage",
  Unavailable: "outage",
  AlreadyExists: "transient",
  Conflict: "transient",
  /** The caller's own `signal` or `timeoutMs` ended the call, which says nothing about the cluster. */
  Interrupted: "transient",
} as const;

export type ClusterErrorReason = keyof typeof REASONS;

/** A failed call to a cluster. Its message is `cluster "NAME": cannot ACTION: DETAIL`. */
export class ClusterError extends Error {
  override readonly name = "ClusterError";
  readonly cluster: string;
  readonly reason: ClusterErrorReason;
  /** The call, as in `get secrets "token"`, if one was made. */
  readonly action?: string;
  /** What went wrong, often in the API server's own words. */
  readonly detail: string;

  constructor(
    cluster: string,
    reason: ClusterErrorReason,
    detail: string,
    options: ErrorOptions & { readonly action?: string } = {},
  ) {
    super(
      `cluster "${cluster}": ${options.action === undefined ? "" : `cannot ${options.action}: `}${detail}`,
      options,
    );
    this.cluster = cluster;
    this.reason = reason;
    this.action = options.action;
    this.detail = detail;
  }
}

export function isClusterError(error: unknown, ...reasons: readonly ClusterErrorReason[]): error is ClusterError {
  return error instanceof ClusterError && (reasons.length === 0 || reasons.includes(error.reason));
}

export function isOutage(error: unknown): error is ClusterError {
  return isClusterError(error) && REASONS[error.reason] === "outage";
}

/** Whether a retry would fail in the same way: the input is invalid, or the cluster rejects this particular call. */
export function isPermanent(error: unknown): error is ClusterError | InvalidInput {
  return error instanceof InvalidInput || (isClusterError(error) && REASONS[error.reason] === "permanent");
}

/** The result of a call, or `undefined` if the type's CRD is not installed. Removing a CRD removes its objects. */
export async function ifServed<Result>(call: Promise<Result>): Promise<Result | undefined> {
  try {
    return await call;
  } catch (error) {
    if (isClusterError(error, "NotServed")) return undefined;
    throw error;
  }
}

/** The objects of a list, or none if the type's CRD is not installed. */
export async function* listIfServed<Item>(list: AsyncIterable<Item>, onNotServed?: () => void): AsyncIterable<Item> {
  try {
    yield* list;
  } catch (error) {
    if (!isClusterError(error, "NotServed")) throw error;
    onNotServed?.();
  }
}
