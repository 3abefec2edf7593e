import { TtlCache } from "../../shared/base/cache.ts";
import { MINUTE } from "../../shared/base/time.ts";
import type { ConnectWatchable } from "../../shared/controller/connect.ts";
import type { ObjectName, Resource } from "../../shared/kubernetes/cluster.ts";

/** Tells a watch which changes are only this process's own writes of a status, which need no second look. */
export class OwnWrites {
  /** For each object, the version that its last such write gave it. */
  readonly #versions = new TtlCache<Promise<string | undefined>>(Date.now);

  /** The same clusters, with their writes noted. */
  noting(connect: ConnectWatchable): ConnectWatchable {
    return async (name, signal) => {
      const cluster = await connect(name, signal);
      const send = cluster.patch.bind(cluster);
      cluster.patch = (resource, object, patch, options) => {
        const patched = send(resource, object, patch, options);
        if (isStatusOnly(patch)) {
          const version = patched.then(({ metadata }) => metadata.resourceVersion).catch(() => undefined);
          this.#versions.set(keyOf(name, resource, object), version, MINUTE);
        }
        return patched;
      };
      return cluster;
    };
  }

  /** A watch may hear of a write before the writer does, so this waits for a write that is under way. */
  async made(cluster: string, resource: Resource, object: ObjectName, version: string | undefined): Promise<boolean> {
    return version !== undefined && (await this.#versions.get(keyOf(cluster, resource, object))) === version;
  }
}

function isStatusOnly({ metadata = {}, ...rest }: { readonly metadata?: object }): boolean {
  return Object.keys(rest).join() === "status" && Object.keys(metadata).join() === "resourceVersion";
}

function keyOf(cluster: string, { plural }: Resource, { namespace = "", name }: ObjectName): string {
  return `${cluster}/${plural}/${namespace}/${name}`;
}
