import { mirrorRun } from "../../../shared/controller/mirror.ts";
import type { Definition } from "../../../shared/engine/definition.ts";
import type { Context, Reconciler } from "../../../shared/engine/reconciler.ts";
import type { Kind, KindName } from "../../../shared/kinds/kind.ts";
import { isVerdict, keyOf, runId, stoppedStatus, type NewRun, type RunStatus } from "../../../shared/kinds/run.ts";

// A small parent and child, which between them use all that the engine offers.

export const GAUGES = { apiVersion: "toys.example/v1", kind: "Gauge", plural: "gauges", namespaced: true };

export function toyKind<Spec, Status extends RunStatus>(name: string, pending: Status): Kind<Spec, Status> {
  return { apiVersion: "toys.example/v1", name: name as KindName, scope: "namespace", clusterOptional: true, pending };
}

export function toyFunction(reconciler: Reconciler<any, any>, starts: Kind[] = []) {
  const { kind } = reconciler;
  const definition: Definition = {
    name: kind.name,
    timeoutSeconds: 60,
    memoryMb: 128,
    reconciles: kind,
    enabled: () => true,
    starts,
  };
  return { definition, reconciler };
}

export const toyId = (kind: string, name: string, cluster = "prod") =>
  runId({ cluster, namespace: "shop", kind, name, occasion: "1" });

interface CounterSpec {
  count: number;
  interval: number;
}
interface CounterStatus extends RunStatus {
  samples: { value: number; at: number }[];
}
const COUNTER = toyKind<CounterSpec, CounterStatus>("Counter", { phase: "Pending", samples: [] });

/** Takes a sample at each interval, announces it, and mirrors its progress. */
export function counter(sample: (context: Context) => Promise<number>) {
  return toyFunction({
    kind: COUNTER,
    async step({ spec, status, stop }, context) {
      if (stop) return { status: { ...status, ...stoppedStatus(stop) } };
      const dueAt = (status.samples.at(-1)?.at ?? -Infinity) + spec.interval;
      if (dueAt > context.now()) return { status, wakeAt: dueAt };
      const samples = [...status.samples, { value: await sample(context), at: context.now() }];
      const events = [{ type: "Sampled", message: String(samples.at(-1)!.value) }];
      if (samples.length === spec.count) return { status: { phase: "Successful", samples }, events };
      return { status: { phase: "Running", samples }, events, wakeAt: context.now() + spec.interval };
    },
    async mirror(run, context) {
      await mirrorRun(context, COUNTER, run, GAUGES, ({ status }) => ({
        status: { phase: status.phase, taken: status.samples.length },
      }));
    },
  } satisfies Reconciler<CounterSpec, CounterStatus>);
}

/** Runs its waves of children one after the other. It sets no wake, so only their pokes move it on. */
export const conductor = toyFunction(
  {
    kind: toyKind("Conductor", { phase: "Pending" }),
    async step({ spec, stop }, context) {
      if (stop) return { status: stoppedStatus(stop) };
      for (const wave of spec.waves) {
        const children = await Promise.all(wave.map(({ id }) => context.runs.get(COUNTER, id)));
        const phases = children.map((child) => child?.status.phase);
        const message = wave.map(({ id }) => keyOf(id).name).join();
        if (phases.some((phase) => isVerdict(phase) && phase !== "Successful"))
          return { status: { phase: "Failed", message } };
        if (!phases.every(isVerdict)) return { status: { phase: "Running", message }, start: wave };
      }
      return { status: { phase: "Successful" } };
    },
  } satisfies Reconciler<{ waves: NewRun[][] }>,
  [COUNTER],
);

/** Never changes, and always asks to look again: the kind of run whose wakes could multiply. */
export function poller(onStep: () => void) {
  return toyFunction({
    kind: toyKind("Poller", { phase: "Running" }),
    async step({ status, stop }, { now }) {
      onStep();
      return stop ? { status: stoppedStatus(stop) } : { status, wakeAt: now() + 60_000 };
    },
  });
}
