import type { VNode } from "preact";
import { SECOND, timestamp, type Instant } from "../../../shared/base/time.ts";
import { ago, elapsed } from "../rules/words.ts";
import { signal } from "../signal.ts";

const now = signal(Date.now());
setInterval(() => now.set(Date.now()), SECOND);

const CLOCK = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
const FORMATS = {
  clock: new Intl.DateTimeFormat(undefined, CLOCK),
  date: new Intl.DateTimeFormat(undefined, { ...CLOCK, month: "short", day: "numeric", timeZoneName: "short" }),
};

type When = Instant | string;

const instantOf = (at: When): Instant => new Date(at).getTime();

/** In the reader's zone, with UTC on hover. */
export function Time({ at, as }: { at: When; as: "ago" | keyof typeof FORMATS }): VNode {
  const instant = instantOf(at);
  if (Number.isNaN(instant)) return <>{at}</>;
  return (
    <time dateTime={timestamp(instant)} title={timestamp(instant)}>
      {as === "ago" ? <Ago at={instant} /> : FORMATS[as].format(instant)}
    </time>
  );
}

function Ago({ at }: { at: Instant }): VNode {
  return <>{ago(now.use() - at)}</>;
}

/** It counts up while there is no end. */
export function Duration({ from, to }: { from: When; to?: When }): VNode {
  const current = now.use();
  return <>{elapsed(instantOf(to ?? current) - instantOf(from))}</>;
}
