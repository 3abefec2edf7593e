import type { ComponentChildren, VNode } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { messageOf } from "../../../shared/base/errors.ts";
import type { Refused } from "../api.ts";
import { outages } from "../use-polled.ts";

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="card empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

/** Stands in for what has not been read: because it is on its way, cannot be reached, or was refused. */
export function Unread({ what, refusal }: { what: string; refusal: Refused | undefined }): VNode {
  const isCutOff = outages.use().size > 0;
  if (refusal) {
    return (
      <Empty title={`Cannot show ${what}`}>
        {sentence(refusal.message)}
        {refusal.status === 403 && " Has your AWS identity been granted this path, and is its session still valid?"}
      </Empty>
    );
  }
  if (isCutOff) {
    return (
      <Empty title="Waiting for a connection">
        The dashboard reads from <code>podless serve</code>, or from the stack that <code>--url</code> names. This page
        fills in as soon as that answers.
      </Empty>
    );
  }
  return (
    <div class="card skeleton" role="status" aria-label={`Loading ${what}`}>
      <div /> <div /> <div />
    </div>
  );
}

/** Keeps a run that cannot be drawn, such as one from a later release, from taking the page with it. */
export function Contained({ children, instead }: { children: ComponentChildren; instead?: VNode }): VNode {
  const error: unknown = useErrorBoundary()[0];
  if (!error) return <>{children}</>;
  return (
    instead ?? (
      <Empty title="Cannot draw this run">
        Its data is below. If the stack is newer than this podless, upgrade. ({messageOf(error)})
      </Empty>
    )
  );
}

function sentence(message: string): string {
  return message.charAt(0).toUpperCase() + message.slice(1) + (/[.?!]$/.test(message) ? "" : ".");
}
