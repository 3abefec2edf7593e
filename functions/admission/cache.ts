import { TtlCache } from "../../shared/base/cache.ts";
import { MINUTE, SECOND, type Instant } from "../../shared/base/time.ts";
import type { RecordKey, Records, RecordType } from "../../shared/engine/ports.ts";
import { optionalAmount, perResource } from "../../shared/right-sizing/amounts.ts";
import {
  CLUSTER_FACTS,
  NAMESPACE_CONSTRAINTS,
  RECOMMENDATIONS,
  soleKey,
  type NamespaceConstraints,
  type Recommendation,
} from "../../shared/right-sizing/records.ts";
import type { Recommended } from "./rules/size.ts";

/** This is short, because a new quota is not respected until the cached entry expires. */
const KEEP_FACTS = 10 * SECOND;
const KEEP_RECOMMENDATION = MINUTE;
/** A missing record may be about to be written, as for a new namespace, so a miss is cached only briefly. */
const KEEP_MISS = 5 * SECOND;
/** The recommender checks every five minutes. If it has stopped, a quota may have come that we know nothing of. */
const STALE_AFTER = 20 * MINUTE;

export interface SizingConstraints {
  readonly facts: NamespaceConstraints;
  /** The configured class, if it exists. */
  readonly priorityClass?: string;
}

export interface SizingCache {
  /** Returns the namespace's constraints, or the reason why it is not safe to change a pod there. */
  constraints(cluster: string, namespace: string): Promise<SizingConstraints | { readonly unknown: string }>;
  recommended(cluster: string, workload: string): Promise<Recommended>;
}

/** What the recommender has stored, behind a cache. */
export function sizingCache(records: Pick<Records, "get">, now: () => Instant): SizingCache {
  function cached<Value, Result>(
    type: RecordType<Value>,
    keepMs: number,
    convert: (value: Value | undefined) => Result,
  ): (key: RecordKey) => Promise<Result> {
    // Results are cached, and not promises: a read that was under way when Lambda froze the process may never finish.
    const kept = new TtlCache<{ result: Result }>(now);
    return async (key) => {
      const id = `${key.group}/${key.name}`;
      const hit = kept.get(id);
      if (hit) return hit.result;
      const stored = await records.get(type, key);
      const result = convert(stored?.value);
      kept.set(id, { result }, stored ? keepMs : KEEP_MISS);
      return result;
    };
  }

  const clusterFacts = cached(CLUSTER_FACTS, KEEP_FACTS, (value) => value);
  const namespaceFacts = cached(NAMESPACE_CONSTRAINTS, KEEP_FACTS, (value) => value);
  const recommendation = cached(RECOMMENDATIONS, KEEP_RECOMMENDATION, recommendedBy);

  return {
    async constraints(cluster, namespace) {
      const [whole, facts] = await Promise.all([
        clusterFacts(soleKey(cluster)),
        namespaceFacts({ group: cluster, name: namespace }),
      ]);
      if (!whole || !facts) return { unknown: "its namespace has not opted in, or has not been read yet" };
      if (now() - whole.checkedAt > STALE_AFTER) return { unknown: "the recommender has stopped reading the cluster" };
      return { facts, priorityClass: whole.priorityClass };
    },
    recommended: (cluster, workload) => recommendation({ group: cluster, name: workload }),
  };
}

export function recommendedBy(recommendation: Pick<Recommendation, "containers"> | undefined): Recommended {
  return new Map(
    (recommendation?.containers ?? [])
      .filter(({ cpu, memory }) => cpu?.recommended ?? memory?.recommended)
      .map((container) => {
        const requests = perResource((resource) => optionalAmount(container[resource]?.recommended));
        return [container.name, { requests, limits: {}, killedAt: optionalAmount(container.memory?.killedAt) }];
      }),
  );
}
