import { useEffect, useState } from "preact/hooks";
import { messageOf } from "../../shared/base/errors.ts";
import { isVerdict, type Run, type RunId } from "../../shared/kinds/run.ts";
import { SECOND } from "../../shared/base/time.ts";
import { readRun, Refused } from "./api.ts";
import { signal } from "./signal.ts";

export const OFTEN = 2 * SECOND;
export const SELDOM = 60 * SECOND;
const AFTER_A_REFUSAL = 10 * SECOND;
/** A read that is costly, such as a filter that matches little, is repeated less often. */
const REST_PER_WORK = 5;

/** With neither a value nor a refusal, it is loading. */
export interface Polled<Value> {
  /** It stays while the connection is lost. */
  readonly value?: Value;
  readonly refusal?: Refused;
}

/** The error of each read that currently cannot reach the API. */
export const outages = signal<ReadonlyMap<symbol, string>>(new Map());

/** Reads again and again, while the tab is in view. A new `key` starts afresh. */
export function usePolled<Value>(
  key: string,
  read: () => Promise<Value>,
  wait: (value: Value) => number,
): Polled<Value> {
  const [state, setState] = useState<Polled<Value> & { key?: string }>({});
  useEffect(() => poll(read, wait, (polled) => setState({ ...polled, key })), [key]);
  return state.key === key ? state : {};
}

export function useRun(id: RunId): Polled<Run> {
  return usePolled(
    id,
    () => readRun(id),
    // A run may have work left after its verdict, as a drill does that watches its cluster recover.
    ({ status }) => (isVerdict(status.phase) && !("progress" in status) ? SELDOM : OFTEN),
  );
}

function poll<Value>(
  read: () => Promise<Value>,
  wait: (value: Value) => number,
  show: (polled: Polled<Value>) => void,
): () => void {
  const self = Symbol();
  const ended = new AbortController();
  let timer: number | undefined;

  function report(outage?: string): void {
    if (outages.get().get(self) === outage) return;
    const others = [...outages.get()].filter(([poller]) => poller !== self);
    outages.set(new Map(outage === undefined ? others : [...others, [self, outage]]));
  }

  async function attempt(): Promise<{ polled?: Polled<Value>; outage?: string; rest: number }> {
    const startedAt = performance.now();
    try {
      const value = await read();
      return { polled: { value }, rest: Math.max(wait(value), REST_PER_WORK * (performance.now() - startedAt)) };
    } catch (error) {
      if (error instanceof Refused) return { polled: { refusal: error }, rest: AFTER_A_REFUSAL };
      return { outage: messageOf(error), rest: OFTEN };
    }
  }

  async function round(): Promise<void> {
    const { polled, outage, rest } = await attempt();
    if (ended.signal.aborted) return;
    report(outage);
    if (polled) show(polled);
    timer = window.setTimeout(() => {
      if (!document.hidden) return void round();
      document.addEventListener("visibilitychange", () => void round(), { once: true, signal: ended.signal });
    }, rest);
  }

  void round();
  return () => {
    ended.abort();
    clearTimeout(timer);
    report();
  };
}
