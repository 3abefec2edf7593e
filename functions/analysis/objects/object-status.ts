import * as z from "zod";
import type { KubernetesObject } from "../../../shared/cluster/cluster.ts";
import { replacementPatch } from "../../../shared/cluster/merge-patch.ts";
import type { AnalysisStatus } from "../../../shared/kinds/analysis-run/status.ts";
import { PHASES } from "../../../shared/kinds/run.ts";
import { kubernetesTimestamp } from "../../../shared/units/time.ts";

const phase = z.enum(PHASES).catch("Pending");

/** Anyone who can write the object can write its status, so what cannot be read counts as not there. */
const statusSchema = z
  .object({
    phase,
    completedAt: z.iso.datetime({ offset: true }).optional().catch(undefined),
    metricResults: z.array(z.object({ name: z.string(), phase })).catch([]),
  })
  .catch({ phase: "Pending", metricResults: [] });

/** What an object's status says of the run and its metrics. */
export function readStatus(object: KubernetesObject): z.output<typeof statusSchema> {
  return statusSchema.parse(object.status);
}

/** The merge patch that gives the object this status. The CRD has no status subresource. */
export function statusPatch(status: AnalysisStatus, object: KubernetesObject): object {
  return { status: replacementPatch(object.status, inWholeSeconds(status)) };
}

/** Go would rewrite a finer time whenever it updates the object, and the two would never agree. */
function inWholeSeconds(status: AnalysisStatus): AnalysisStatus {
  const whole = (time?: string): string | undefined => time && kubernetesTimestamp(Date.parse(time));
  return {
    ...status,
    startedAt: whole(status.startedAt),
    completedAt: whole(status.completedAt),
    metricResults: status.metricResults?.map((result) => ({
      ...result,
      measurements: result.measurements.map((measurement) => ({
        ...measurement,
        startedAt: kubernetesTimestamp(Date.parse(measurement.startedAt)),
        finishedAt: whole(measurement.finishedAt),
        resumeAt: whole(measurement.resumeAt),
      })),
    })),
  };
}
