import type { WorkloadHealthSpec } from "../../shared/kinds/workload-health/kind.ts";
import type { WorkloadHealthStatus } from "../../shared/kinds/workload-health/status.ts";
import { workloadText } from "../../shared/kubernetes/workloads.ts";
import { paint, painted, plain, table } from "../terminal/text.ts";
import { logLines } from "./log.ts";
import type { View } from "./view.ts";

/** A row for each workload, and once it has ended, what the failing pod last said. */
export const workloadHealthView: View<WorkloadHealthSpec, WorkloadHealthStatus> = {
  frame({ status: { phase, workloads = [], health, failure, warnings = [] } }) {
    const rows = workloads.map((each) => {
      const { desired, updated, available, old } = each.replicas;
      const counts = [`${updated}/${desired}`, String(available), String(old)];
      return [workloadText(each), painted(each.status), each.revision ?? "-", ...counts, plain(each.images.join(", "))];
    });
    // The first issue is the reason, which the verdict's line shows once there is a verdict.
    const issues = (health?.issues ?? []).slice(phase === "Running" ? 0 : 1);
    return [
      ...(rows.length > 0
        ? table(["WORKLOAD", "HEALTH", "REVISION", "UPDATED", "AVAILABLE", "OLD", "IMAGES"], rows)
        : []),
      ...issues.map((issue) => `- ${plain(issue)}`),
      ...warnings.map((warning) => paint.yellow(`Warning: ${plain(warning)}`)),
      ...(failure?.event ? ["", `Last warning of ${failure.pod}: ${plain(failure.event)}`] : []),
      ...(failure?.log ? logLines({ ...failure, text: failure.log }) : []),
    ];
  },

  news({ status: { phase, message } }, before) {
    return phase === "Running" && message !== undefined && message !== before?.status.message ? [plain(message)] : [];
  },
};
