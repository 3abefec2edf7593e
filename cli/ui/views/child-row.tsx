import type { VNode } from "preact";
import { keyOf, type RunId } from "../../../shared/kinds/run-id.ts";
import { runPath } from "../address.ts";
import { Badge } from "../parts/badge.tsx";
import { LongText } from "../parts/text.tsx";
import { Duration } from "../parts/time.tsx";
import { useRun } from "../use-polled.ts";

/** A run that another has started, as it stands, with a link to it. */
export function ChildRow({ id }: { id: RunId }): VNode {
  const { value: run, refusal } = useRun(id);
  const message = run?.status.message ?? refusal?.message;
  return (
    <li>
      <div class="row">
        <Badge state={run?.status.phase ?? "Not read"} />
        <a class="run-link" href={runPath(id)}>
          {keyOf(id).name}
        </a>
        <span class="muted">{run && <Duration from={run.createdAt} to={run.endedAt} />}</span>
      </div>
      {message && <LongText text={message} />}
    </li>
  );
}
