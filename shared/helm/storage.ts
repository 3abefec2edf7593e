import { isObject } from "../base/json.ts";
import type { Cluster, KubernetesObject, Resource } from "../kubernetes/cluster.ts";
import { isClusterError } from "../kubernetes/errors.ts";
import { CONFIG_MAPS, SECRETS } from "../kubernetes/resources.ts";
import { decodeRelease, UnreadableRelease, withLastRuns, type LastRun, type Release } from "./payload.ts";

/** As `HELM_DRIVER` names them. */
export type Driver = "secret" | "configmap";

export const STORAGE: Readonly<Record<Driver, Resource>> = { secret: SECRETS, configmap: CONFIG_MAPS };

/** One revision of a release, as its storage object's labels describe it. */
export interface Revision {
  readonly driver: Driver;
  /** The storage's namespace, which under Flux need not be the release's. */
  readonly namespace: string;
  readonly release: string;
  readonly version: number;
  /** Such as `deployed`, `failed` or `pending-upgrade`. */
  readonly status: string;
  /** Distinguishes it from the same revision number of a release that was uninstalled and installed again. */
  readonly uid: string;
}

export interface StoredRelease {
  readonly release: Release;
  /** The Secret or ConfigMap, and Helm's own base64 from it. */
  readonly object: KubernetesObject;
  readonly payload: string;
  /** Changes these hooks' `last_run` and nothing else. It is a `Conflict` if the object has changed since the read. */
  readonly saveLastRuns: (lastRuns: ReadonlyMap<number, LastRun>) => Promise<void>;
}

export function storageName({ release, version }: Pick<Revision, "release" | "version">): string {
  return `sh.helm.release.v1.${release}.v${version}`;
}

interface ReleaseSelection {
  readonly driver: Driver;
  readonly namespace: string;
  readonly release?: string;
}

/** Every revision of each release in a namespace, or of the one named. It needs `list`, and reads no payload. */
export async function* listRevisions(
  cluster: Cluster,
  { driver, namespace, release }: ReleaseSelection,
): AsyncIterable<Revision> {
  const labelSelector = release === undefined ? "owner=helm" : `owner=helm,name=${release}`;
  for await (const { metadata } of cluster.list(STORAGE[driver], { namespace, labelSelector, metadataOnly: true })) {
    const { name = "", version, status = "unknown" } = metadata.labels ?? {};
    const revision = { driver, namespace, release: name, version: Number(version), status, uid: metadata.uid };
    // A copy that someone kept under another name is not a revision.
    if (metadata.name === storageName(revision)) yield revision;
  }
}

/** The highest revision of each release. */
export async function latestRevisions(cluster: Cluster, selection: ReleaseSelection): Promise<Revision[]> {
  const latest = new Map<string, Revision>();
  for await (const revision of listRevisions(cluster, selection))
    if (revision.version > (latest.get(revision.release)?.version ?? 0)) latest.set(revision.release, revision);
  return [...latest.values()];
}

/** Without a `driver`, it looks among Secrets and then among ConfigMaps. */
export async function latestRevision(
  cluster: Cluster,
  where: { driver?: Driver; namespace: string; release: string },
): Promise<Revision | undefined> {
  const [found] = await latestRevisions(cluster, { ...where, driver: where.driver ?? "secret" });
  if (found || where.driver) return found;
  try {
    return (await latestRevisions(cluster, { ...where, driver: "configmap" }))[0];
  } catch (error) {
    // A user who may read only Secrets has more likely misspelt the release's name than lacked a permission.
    if (isClusterError(error, "Forbidden")) return undefined;
    throw error;
  }
}

/** `undefined` if the revision is gone. Throws `UnreadableRelease`, naming the object. */
export async function readRelease(cluster: Cluster, revision: Revision): Promise<StoredRelease | undefined> {
  const { driver, namespace } = revision;
  const resource = STORAGE[driver];
  const name = storageName(revision);
  const object = await cluster.get(resource, { namespace, name });
  if (object?.metadata.uid !== revision.uid) return undefined;
  try {
    const payload = payloadOf(object, driver);
    const release = decodeRelease(payload);
    if (release.name !== revision.release || release.version !== revision.version)
      throw new UnreadableRelease("it holds another release or revision than its name says");
    return {
      release,
      object,
      payload,
      async saveLastRuns(lastRuns) {
        const data = { ...dataOf(object), ...storedData(withLastRuns(payload, lastRuns), driver) };
        await cluster.update(resource, { ...object, data });
      },
    };
  } catch (error) {
    if (!(error instanceof UnreadableRelease)) throw error;
    throw new UnreadableRelease(`cannot read the release in ${resource.kind} ${namespace}/${name}: ${error.message}`);
  }
}

function dataOf({ data }: KubernetesObject): Readonly<Record<string, unknown>> {
  return isObject(data) ? data : {};
}

export function payloadOf(object: KubernetesObject, driver: Driver): string {
  const { release } = dataOf(object);
  if (typeof release !== "string") throw new UnreadableRelease('it has no key "release"');
  return driver === "secret" ? Buffer.from(release, "base64").toString("latin1") : release;
}

/** The inverse of `payloadOf`. */
export function storedData(payload: string, driver: Driver): { release: string } {
  return { release: driver === "secret" ? btoa(payload) : payload };
}
