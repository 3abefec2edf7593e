import type { VNode } from "preact";
import { keyOf, type RunId } from "../../../shared/kinds/run-id.ts";
import type { Run } from "../../../shared/kinds/run.ts";
import { pathWith, runPath } from "../address.ts";
import { readRuns } from "../api.ts";
import { Badge } from "../parts/badge.tsx";
import { Card } from "../parts/layout.tsx";
import { Time } from "../parts/time.tsx";
import { OFTEN, usePolled } from "../use-polled.ts";
import { stateOf } from "../views/views.ts";

const SHOWN = 8;

/** Whether this is the first failure or the fifth. `current` is this run, which a list may be behind on. */
export function SameName({ id, current }: { id: RunId; current: Run | undefined }): VNode | null {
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
              <Badge state={stateOf(run.id === current?.id ? current : run)} />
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
