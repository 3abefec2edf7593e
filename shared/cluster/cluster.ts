/** A type of object, as the API server's paths name it. */
export interface Resource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

export interface ObjectMeta {
  readonly name: string;
  readonly namespace?: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly generation?: number;
  readonly creationTimestamp?: string;
  readonly deletionTimestamp?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  readonly finalizers?: readonly string[];
  readonly ownerReferences?: readonly OwnerReference[];
}

export interface OwnerReference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
  readonly controller?: boolean;
  readonly blockOwnerDeletion?: boolean;
}

/** An object as the API server returned it. Callers parse the fields that they need. */
export interface KubernetesObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: ObjectMeta;
  readonly [field: string]: unknown;
}

export interface ObjectName {
  readonly namespace?: string;
  readonly name: string;
}

export interface Selection {
  /** Absent for all namespaces, and for a type that has none. */
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  /** Leaves out all but `metadata`, for objects that are large or secret. */
  readonly metadataOnly?: boolean;
}

/** For what is not a whole object: logs, evictions, reviews and the service proxy. */
export interface RawRequest {
  readonly method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  /** With its query, already escaped. */
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly timeoutMs?: number;
  readonly maxBytes?: number;
}

export interface RawResponse {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

/** One cluster's API server. Every call has a deadline, and whatever goes wrong is a `ClusterError`. */
export interface Cluster {
  readonly name: string;
  /** `undefined` if there is no such object. A type that the cluster does not serve is an error. */
  get(resource: Resource, name: ObjectName): Promise<KubernetesObject | undefined>;
  /** Fetches a page at a time. If the list expires midway it goes on, and gives no object twice. */
  list(resource: Resource, selection?: Selection): AsyncIterable<KubernetesObject>;
  create(resource: Resource, namespace: string | undefined, object: object): Promise<KubernetesObject>;
  /** Replaces an object, on the condition of the `resourceVersion` in it. */
  update(resource: Resource, object: KubernetesObject): Promise<KubernetesObject>;
  /** A JSON merge patch. `metadata.resourceVersion` or `metadata.uid` in it makes it conditional. */
  patch(resource: Resource, name: ObjectName, patch: object): Promise<KubernetesObject>;
  /** With background propagation. An object that is already gone, or is a namesake of `uid`, is no error. */
  delete(resource: Resource, name: ObjectName, preconditions: { uid: string; resourceVersion?: string }): Promise<void>;
  /** Looks a type up in the cluster's discovery documents. */
  resource(apiVersion: string, kind: string): Promise<Resource | undefined>;
  /** Any status is a response, not an error, but for the API server's own 401. A 429 is not tried again. */
  request(request: RawRequest): Promise<RawResponse>;
}

export interface WatchEvent {
  /** An object that exists, has changed or is gone. */
  readonly changed?: ObjectName;
  /** A later watch that starts from this version misses nothing. */
  readonly resumeFrom?: string;
}

/** For a process that lives long enough to watch. */
export interface WatchableCluster extends Cluster {
  /**
   * The changes `since` a version, or else every object and then the changes, until the server ends the watch.
   * A version that is too old is a `Conflict`.
   */
  watch(resource: Resource, selection: Selection, since?: string): AsyncIterable<WatchEvent>;
}

/** Gives a client for a configured cluster, whose calls end when `signal` aborts. */
export type Connect = (name: string, signal: AbortSignal) => Promise<Cluster>;

export type ClusterErrorReason =
  | "NotConfigured"
  | "NoCredentials"
  | "Unreachable"
  | "UntrustedCertificate"
  | "Unauthorized"
  | "Forbidden"
  | "NotServed"
  | "NotFound"
  | "AlreadyExists"
  | "Conflict"
  | "Invalid"
  | "Unavailable"
  /** The caller's own `signal` or `timeoutMs` ended the call, which says nothing about the cluster. */
  | "Interrupted"
  | "TooLarge";

/** Its message names the cluster, and the verb and resource if there was a call. */
export class ClusterError extends Error {
  override readonly name = "ClusterError";
  readonly cluster: string;
  readonly reason: ClusterErrorReason;

  constructor(cluster: string, reason: ClusterErrorReason, detail: string, options?: ErrorOptions) {
    super(`cluster "${cluster}": ${detail}`, options);
    this.cluster = cluster;
    this.reason = reason;
  }
}

export function isClusterError(error: unknown, ...reasons: readonly ClusterErrorReason[]): error is ClusterError {
  return error instanceof ClusterError && (reasons.length === 0 || reasons.includes(error.reason));
}

/** The cluster as a whole is down or refuses us, as against one call being wrong. */
export function isOutage(error: unknown): error is ClusterError {
  return isClusterError(error, "NoCredentials", "Unreachable", "UntrustedCertificate", "Unauthorized", "Unavailable");
}
