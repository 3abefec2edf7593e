import { PREFIX } from "../config/names.ts";
import { timestamp, type Instant } from "../base/time.ts";
import { isRunId, keyOf, NONE, serviceOf, type Run, type RunStatus, type RunSummary } from "./run.ts";

/** A run as the API gives it and `-o json` prints it. In a list it has no `spec`, and of its status only the verdict. */
export interface RunObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly creationTimestamp: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations: Readonly<Record<string, string | undefined>>;
  };
  readonly spec?: unknown;
  readonly status: RunStatus;
}

// What a Kubernetes object has no field for goes into annotations, so that an AnalysisRun keeps Argo's shape.
const FACTS = [
  "id",
  "cluster",
  "started-by",
  "ended-at",
  "deadline",
  "parent",
  "owner",
  "revision",
  "service",
  "reason",
  "lacked-data",
  "stop",
  "fault",
] as const;
type Fact = (typeof FACTS)[number];

export function runObject(run: RunSummary & Partial<Run>, apiVersion: string): RunObject {
  const { cluster, namespace, kind, name } = keyOf(run.id);
  const time = (at: Instant | undefined): string | undefined => (at === undefined ? undefined : timestamp(at));
  const facts: Record<Fact, string | undefined> = {
    id: run.id,
    cluster: cluster === NONE ? undefined : cluster,
    "started-by": run.startedBy,
    "ended-at": time(run.endedAt),
    deadline: time(run.deadline),
    parent: run.parent,
    owner: run.owner && [run.owner.kind, run.owner.namespace ?? NONE, run.owner.name].join("/"),
    revision: run.revision,
    service: serviceOf(run),
    reason: run.reason,
    "lacked-data": run.noData && "true",
    stop: run.stop && `${run.stop.cause}: ${run.stop.message}`,
    fault: run.fault,
  };
  return {
    apiVersion,
    kind,
    metadata: {
      name,
      namespace: namespace === NONE ? undefined : namespace,
      creationTimestamp: timestamp(run.createdAt),
      labels: run.labels,
      // Our annotations come last, even when undefined, so that whoever started the run cannot forge them.
      annotations: { ...run.annotations, ...Object.fromEntries(FACTS.map((fact) => [PREFIX + fact, facts[fact]])) },
    },
    spec: run.spec,
    status: run.status,
  };
}

/** The inverse of `runObject`, for the API's clients. */
export function runOfObject({ metadata, spec, status }: RunObject): Run {
  const fact = (name: Fact): string | undefined => metadata.annotations[PREFIX + name];
  const time = (name: Fact): Instant | undefined => Date.parse(fact(name) ?? "") || undefined;
  const [id = "", parent = ""] = [fact("id"), fact("parent")];
  if (!isRunId(id)) throw new Error("the reply is not a run of podless");
  const [kind, namespace, ...name] = fact("owner")?.split("/") ?? [];
  const [cause, ...message] = fact("stop")?.split(": ") ?? [];
  return {
    id,
    spec,
    status,
    labels: metadata.labels,
    annotations: Object.fromEntries(
      Object.entries(metadata.annotations).filter((entry): entry is [string, string] => entry[1] !== undefined),
    ),
    createdAt: Date.parse(metadata.creationTimestamp),
    endedAt: time("ended-at"),
    deadline: time("deadline"),
    startedBy: fact("started-by") ?? "",
    parent: isRunId(parent) ? parent : undefined,
    owner:
      kind === undefined
        ? undefined
        : { kind, namespace: namespace === NONE ? undefined : namespace, name: name.join("/") },
    revision: fact("revision"),
    subject: fact("service") === undefined ? undefined : { service: fact("service") },
    reason: fact("reason"),
    noData: fact("lacked-data") === "true" || undefined,
    // `runObject` wrote it from a `Stop`.
    stop: cause === undefined ? undefined : ({ cause, message: message.join(": ") } as Run["stop"]),
    fault: fact("fault"),
  };
}

export interface RunList {
  readonly items: readonly RunObject[];
  /** Pass `continue` back to get the next page. */
  readonly metadata: { readonly continue?: string };
}
