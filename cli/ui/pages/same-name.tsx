import type { VNode } from "preact";
import { keyOf, type RunId } from "../../../shared/kinds/run-id.ts";
import type { Phase } from "../../../shared/kinds/run.ts";
import { pathWith, runPath } from "../address.ts";
import { readRuns } from "../api.ts";
import { Badge } from "../parts/badge.tsx";
import { Card } from "../parts/layout.tsx";
import { Time } from "../parts/time.tsx";
import { OFTEN, usePolled } from "../use-polled.ts";

const SHOWN = 8;

/** Whether this is the first failure or the fifth. `phase` is this run's own, which a list may be behind on. */
export function SameName({ id, phase }: { id: RunId; phase: Phase | undefined }): VNode | null {
  const { occasion: _, ...query } = keyOf(id);
  const { value: page } = usePolled(
    id,
    () => readRuns({ ...query, limit: String(SHOWN) }),
    () => 2 * OFTEN,
  );
  if (!page?.runs.length) return null;
  return (
    <Card title="Runs of this name">
      <ol class="same-name">
        {page.runs.map((run) => (
          <li key={run.id}>
            <a class="run-link" href={runPath(run.id)} aria-current={run.id === id && "page"}>
              <Badge state={(run.id === id && phase) || run.status.phase} />
              <span class="revision">{run.revision}</span>
              <Time at={run.createdAt} as="ago" />
            </a>
          </li>
        ))}
      </ol>
      {page.next && <a href={pathWith("/", query)}>See them all</a>}
    </Card>
  );
}
