import { TtlCache } from "../../shared/base/cache.ts";
import { MINUTE } from "../../shared/base/time.ts";
import type { ConnectWatchable } from "../../shared/controller/connect.ts";
import type { ObjectName, Resource } from "../../shared/kubernetes/cluster.ts";

const MAX_VERSIONS = 8;

/** Tells a watch which changes are only this process's own writes of a status, which need no second look. */
export class OwnWrites {
  /** For each object, the versions that its last few such writes gave it. A busy server's watch lags. */
  readonly #versions = new TtlCache<Promise<string | undefined>[]>(Date.now);

  /** The same clusters, with their writes noted. */
  noting(connect: ConnectWatchable): ConnectWatchable {
    return async (name, signal) => {
      const cluster = await connect(name, signal);
      const send = cluster.patch.bind(cluster);
      cluster.patch = (resource, object, patch, options) => {
        const patched = send(resource, object, patch, options);
        if (isStatusOnly(patch)) {
          const version = patched.then(({ metadata }) => metadata.resourceVersion).catch(() => undefined);
          const key = keyOf(name, resource, object);
          this.#versions.set(key, [...(this.#versions.get(key) ?? []), version].slice(-MAX_VERSIONS), MINUTE);
        }
        return patched;
      };
      return cluster;
    };
  }

  /** A watch may hear of a write before the writer does, so this waits for a write that is under way. */
  async made(cluster: string, resource: Resource, object: ObjectName, version: string | undefined): Promise<boolean> {
    if (version === undefined) return false;
    for (const own of this.#versions.get(keyOf(cluster, resource, object)) ?? [])
      if ((await own) === version) return true;
    return false;
  }
}

function isStatusOnly({ metadata = {}, ...rest }: { readonly metadata?: object }): boolean {
  return Object.keys(rest).join() === "status" && Object.keys(metadata).join() === "resourceVersion";
}

function keyOf(cluster: string, { plural }: Resource, { namespace = "", name }: ObjectName): string {
  return `${cluster}/${plural}/${namespace}/${name}`;
}
