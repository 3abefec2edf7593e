import type { Path } from "../base/errors.ts";
import { isObject } from "../base/json.ts";

/**
 * Merges `defaults` into each cluster, and takes it out. This happens before anything is checked, so that a required
 * key may stand in either place. What is not a mapping is left for the schema to refuse.
 */
export function applyDefaults(written: unknown): unknown {
  if (!isObject(written)) return written;
  const { defaults, ...rest } = written;
  if (!isObject(defaults) || !isObject(rest.clusters) || Object.keys(rest.clusters).length === 0) return written;
  const clusters = Object.entries(rest.clusters).map(([name, cluster]) => {
    const without: unknown[] = isObject(cluster) && Array.isArray(cluster.without) ? cluster.without : [];
    const taken = Object.fromEntries(Object.entries(defaults).filter(([key]) => !without.includes(key)));
    // A cluster that is only named has the defaults and nothing else.
    return [name, merged(taken, cluster ?? {})] as const;
  });
  return { ...rest, clusters: Object.fromEntries(clusters) };
}

function merged(base: unknown, own: unknown): unknown {
  if (!isObject(base) || !isObject(own)) return own === undefined ? base : own;
  const keys = new Set([...Object.keys(base), ...Object.keys(own)]);
  return Object.fromEntries([...keys].map((key) => [key, merged(member(base, key), member(own, key))]));
}

/** Where the value at a cluster's `path` was written: there, or under `defaults`. */
export function writtenPath(written: unknown, path: Path): Path {
  const [top, name = "", ...rest] = path;
  if (top !== "clusters") return path;
  const own = depthOf(member(member(written, top), name), rest);
  return depthOf(member(written, "defaults"), rest) > own ? ["defaults", ...rest] : path;
}

/** How many steps of the path exist. A list counts as complete, because it replaces the default's as a whole. */
function depthOf(value: unknown, path: Path): number {
  const [key, ...rest] = path;
  if (Array.isArray(value)) return path.length;
  const inner = key === undefined ? undefined : member(value, key);
  return inner === undefined ? 0 : 1 + depthOf(inner, rest);
}

function member(value: unknown, key: string | number): unknown {
  return isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
}
