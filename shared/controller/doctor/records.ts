import type { CheckResult } from "../../engine/reconciler.ts";
import type { RecordType } from "../../engine/records.ts";

/** What one function found when it was probed. No findings means that it has no work with the cluster. */
export interface ProbeReport {
  readonly function: string;
  readonly findings: readonly CheckResult[];
}

/** Grouped by probe, and named by the kind whose queue the probe went to. */
export const PROBES: RecordType<ProbeReport> = { name: "probe" };

export function probeGroup(cluster: string, id: string): string {
  return `${cluster}/${id}`;
}
