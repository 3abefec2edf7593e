import type { Config } from "../config/config.ts";
import { analysisRunKind } from "./analysis-run/kind.ts";
import { drillKind } from "./drill/kind.ts";
import { helmTestKind } from "./helm-test/kind.ts";
import type { Kind, KindName } from "./kind.ts";
import { notificationKind } from "./notification/kind.ts";
import { recommendationRunKind } from "./recommendation-run/kind.ts";
import { rollbackKind } from "./rollback/kind.ts";
import { stageHealthKind } from "./stage-health/kind.ts";
import { verificationKind } from "./verification/kind.ts";
import { workloadHealthKind } from "./workload-health/kind.ts";

const KINDS_BY_NAME: Readonly<Record<KindName, Kind>> = {
  AnalysisRun: analysisRunKind,
  Drill: drillKind,
  HelmTest: helmTestKind,
  StageHealth: stageHealthKind,
  Verification: verificationKind,
  RecommendationRun: recommendationRunKind,
  Notification: notificationKind,
  WorkloadHealth: workloadHealthKind,
  Rollback: rollbackKind,
};

/** Every kind of run. */
export const KINDS: readonly Kind[] = Object.values(KINDS_BY_NAME);

export function kindNamed(name: string): Kind | undefined {
  return KINDS.find((kind) => kind.name === name);
}

/** What a client needs to know of a cluster in order to choose where a run goes. */
export interface ClusterSummary {
  readonly name: string;
  /** The kinds of run that are on. */
  readonly kinds: readonly string[];
  /** As they are listed, where "*" means all. */
  readonly namespaces: readonly string[];
}

export function clusterSummaries({ clusters }: Config): ClusterSummary[] {
  const kinds = KINDS.filter((kind) => kind !== notificationKind);
  return Object.entries(clusters).map(([name, cluster]) => ({
    name,
    kinds: kinds.filter(({ capability }) => !capability || cluster[capability] !== undefined).map((kind) => kind.name),
    namespaces: cluster.namespaces ?? ["*"],
  }));
}
