import type { PodLookups } from "../../../functions/admission/consider.ts";
import { BUILDS } from "../../../functions/admission/definition.ts";
import { recommendedBy } from "../../../functions/admission/knowledge.ts";
import type { Recommended } from "../../../functions/admission/rules/size.ts";
import { fetchConstraints } from "../../../functions/recommender/facts.ts";
import type { PodScalerConfig } from "../../../shared/config/pod-scaler.ts";
import { NO_CONSTRAINTS } from "../../../shared/scaling/facts.ts";
import type { NamespaceConstraints } from "../../../shared/scaling/records.ts";
import { type RecommendationList } from "../../../shared/scaling/records.ts";
import type { Labels } from "../../../shared/workload/ci.ts";
import type { Session } from "../../session.ts";
import { note } from "../../terminal/output.ts";
import { readRecommendations } from "../recommend/recommendations.ts";

/** What is known beyond the user's files. */
export interface SizingSource {
  readonly settings: PodScalerConfig;
  readonly recommended: PodLookups["recommended"];
  facts(namespace: string): Promise<NamespaceConstraints>;
  buildLabels(namespace: string, name: string): Promise<Labels | undefined>;
}

export function offline(settings: PodScalerConfig, recommended: Recommended): SizingSource {
  return {
    settings,
    recommended: () => Promise.resolve(recommended),
    facts: () => Promise.resolve(NO_CONSTRAINTS),
    buildLabels: () => Promise.resolve(undefined),
  };
}

export async function measured(session: Session, cluster: string, hasCluster: boolean): Promise<SizingSource> {
  // No workload has this key, so the answer is only what comes with every page.
  const about = async (namespace?: string): Promise<RecommendationList["metadata"]> =>
    (await readRecommendations(session, cluster, { namespace, workload: "-" })).metadata;
  return {
    settings: (await about()).settings,
    async recommended(workload) {
      if (!workload) return new Map();
      return recommendedBy((await readRecommendations(session, cluster, { workload: workload.key })).items[0]);
    },
    async facts(namespace) {
      if (session.url) {
        const { facts } = await about(namespace);
        if (!facts) note(`The namespace ${namespace} has not opted in, so the webhook leaves its pods alone.`);
        return facts ?? NO_CONSTRAINTS;
      }
      return (
        (hasCluster ? (await fetchConstraints(await session.cluster(cluster), [namespace])).get(namespace) : undefined) ??
        NO_CONSTRAINTS
      );
    },
    async buildLabels(namespace, name) {
      if (!hasCluster) return undefined;
      const build = await (await session.cluster(cluster)).get(BUILDS, { namespace, name });
      return build && { ...build.metadata.labels };
    },
  };
}
