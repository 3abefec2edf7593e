import type { VNode } from "preact";
import type { RunSummary } from "../../../shared/kinds/run.ts";
import { Badge } from "../parts/badge.tsx";
import { stateOf } from "./views.ts";

/** A run's state. One that lacked data must not look like a bad release, whatever its phase. */
export function RunBadge({ run }: { run: RunSummary }): VNode {
  return run.noData ? <Badge state="No data" tone="unsure" /> : <Badge state={stateOf(run)} />;
}
