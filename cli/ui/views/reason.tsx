import type { VNode } from "preact";
import { isVerdict, keyOf, reasonOf, type Run, type RunId } from "../../../shared/kinds/run.ts";
import { runPath } from "../address.ts";
import { Contained } from "../parts/states.tsx";
import { LongText } from "../parts/text.tsx";
import { useRun } from "../use-polled.ts";
import { viewOf } from "./views.ts";

const MAX_CAUSES = 3;
const MAX_HEADLINE_CHARS = 130;
const MAX_LEADING_CHARS = 600;

interface ReasonProps {
  readonly run: Run;
  /** What its parent has said already, which often quotes its own reason. */
  readonly quoted?: string;
}

/** Explains a run's state: by its reason, by what its kind has to add, and by the children that caused it. */
export function Reason({ run, quoted }: ReasonProps): VNode {
  return (
    <Contained instead={<Message text={reasonOf(run)} leads />}>
      <Causes run={run} quoted={quoted} />
    </Contained>
  );
}

function Causes({ run, quoted = "" }: ReasonProps): VNode {
  const text = reasonOf(run) ?? "";
  const view = viewOf(keyOf(run.id).kind);
  const causes = view.causes?.(run) ?? [];
  const message = !quoted.includes(text) && <Message text={text} leads={causes.length === 0} />;
  return (
    <>
      {causes.slice(0, MAX_CAUSES).map(({ headline, detail }) => (
        <div key={headline} class="cause">
          <h2>{headline}</h2>
          {detail && <p>{detail}</p>}
        </div>
      ))}
      {causes.length > MAX_CAUSES && <p>And {causes.length - MAX_CAUSES} more.</p>}
      {causes.length === 0 && message}
      {view.culprits?.(run).map((id) => (
        <Culprit key={id} id={id} quoted={text} />
      ))}
      {causes.length > 0 && message}
    </>
  );
}

function Message({ text, leads }: { text: string | undefined; leads: boolean }): VNode | null {
  if (!text) return null;
  if (leads && text.length <= MAX_HEADLINE_CHARS) {
    return (
      <h2>
        <bdi>{text}</bdi>
      </h2>
    );
  }
  return (
    <p class={leads ? "message leads" : "message"}>
      <LongText text={text} most={leads ? MAX_LEADING_CHARS : undefined} />
    </p>
  );
}

/** Nothing, unless the child has ended and did not pass. */
function Culprit({ id, quoted }: { id: RunId; quoted: string }): VNode | null {
  const { value: child } = useRun(id);
  if (!child || !isVerdict(child.status.phase) || child.status.phase === "Successful") return null;
  const { kind, name } = keyOf(id);
  return (
    <div class="culprit">
      <a href={runPath(id)}>
        {viewOf(kind).title} {name} →
      </a>
      <Reason run={child} quoted={quoted} />
    </div>
  );
}
