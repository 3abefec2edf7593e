import * as z from "zod";
import type { KubernetesObject } from "../../../shared/cluster/cluster.ts";
import type { HookRun } from "../../../shared/kinds/helm-test/status.ts";

type HookState = { readonly phase: "Succeeded" } | { readonly phase: "Running" | "Failed"; readonly message?: string };

const container = z.object({
  name: z.string(),
  state: z
    .object({
      waiting: z.object({ reason: z.string().optional() }).optional(),
      terminated: z
        .object({ exitCode: z.number(), reason: z.string().optional(), finishedAt: z.string().nullish() })
        .optional(),
    })
    .optional(),
});

const statusSchema = z
  .object({
    phase: z.string().optional(),
    reason: z.string().optional(),
    completionTime: z.string().nullish(),
    conditions: z.array(z.object({ type: z.string(), status: z.string(), reason: z.string().optional() })).default([]),
    initContainerStatuses: z.array(container).default([]),
    containerStatuses: z.array(container).default([]),
  })
  .prefault({});

type Status = z.output<typeof statusSchema>;

export function hookLabel({ kind, name }: HookRun): string {
  return `${kind.toLowerCase()} ${name}`;
}

/** How a Pod or a Job stands, given whatever now has its name. Only the object that this run made can pass. */
export function hookStateOf(hook: HookRun, object: KubernetesObject | undefined): HookState {
  const failed = (cause: string): HookState => ({ phase: "Failed", message: `${hookLabel(hook)} ${cause}` });
  if (!object) return failed("was deleted before it was seen to finish");
  if (object.metadata.uid !== hook.uid) return failed("was replaced by someone else's. Is another test running?");

  const status = statusSchema.parse(object.status);
  const outcome = hook.kind === "Job" ? jobOutcome(status) : podOutcome(status);
  if (outcome.phase === "Failed") return failed(outcome.message ? `failed: ${outcome.message}` : "failed");
  // A container that is told to stop may well exit with 0, and its Pod is then Succeeded.
  return object.metadata.deletionTimestamp === undefined ? outcome : failed("was deleted before it was seen to finish");
}

/** How long a finished Pod or Job took by the cluster's own clocks, if it says. */
export function timeTaken({ metadata, status }: KubernetesObject): number | undefined {
  const { completionTime, containerStatuses } = statusSchema.parse(status);
  const ends = [completionTime, ...containerStatuses.map(({ state }) => state?.terminated?.finishedAt)];
  const taken =
    Math.max(...ends.flatMap((end) => (end ? Date.parse(end) : []))) - Date.parse(metadata.creationTimestamp ?? "");
  return Number.isFinite(taken) ? taken : undefined;
}

function jobOutcome({ conditions }: Status): HookState {
  const holding = conditions.filter(({ status }) => status === "True");
  const failure = holding.find(({ type }) => type === "Failed");
  if (failure) return { phase: "Failed", message: failure.reason };
  return holding.some(({ type }) => type === "Complete") ? { phase: "Succeeded" } : { phase: "Running" };
}

function podOutcome({ phase, reason, conditions, initContainerStatuses, containerStatuses }: Status): HookState {
  if (phase === "Succeeded") return { phase };
  const containers = [...initContainerStatuses, ...containerStatuses];
  if (phase === "Failed") {
    const [exit] = containers.flatMap(({ name, state }) => {
      const { exitCode, reason: why = "Error" } = state?.terminated ?? {};
      return exitCode ? `container ${name} exited with code ${exitCode}${why === "Error" ? "" : ` (${why})`}` : [];
    });
    return { phase, message: reason ?? exit };
  }
  const unscheduled = conditions.find(({ type, status }) => type === "PodScheduled" && status === "False");
  const waiting = containers.find(({ state }) => state?.waiting?.reason !== undefined);
  return { phase: "Running", message: unscheduled?.reason ?? waiting?.state?.waiting?.reason };
}
