// Which events are news to a target.

import * as z from "zod";
import { digest } from "../../../shared/base/digest.ts";
import type { Target } from "../../../shared/config/notifications.ts";
import type { RecordKey } from "../../../shared/engine/ports.ts";
import type { KindName } from "../../../shared/kinds/kind.ts";
import type { DeliveredEvent } from "../../../shared/kinds/notification/kind.ts";
import { isVerdict, NONE, VERDICTS, type Verdict } from "../../../shared/kinds/run.ts";

/** What a message calls a run of each kind. */
export const KIND_NOUNS: Readonly<Record<string, string>> = {
  AnalysisRun: "Analysis",
  Drill: "Drill",
  HelmTest: "Helm test",
  StageHealth: "Health check",
  Verification: "Verification",
  RecommendationRun: "Reading of usage",
  WorkloadHealth: "Rollout check",
} satisfies Record<Exclude<KindName, "Notification" | "Rollback">, string>;

const PAUSED = "Drill Paused";
/** A followed Stage has no verdict, so these stand for one. It is Progressing or Unknown during every promotion. */
const HEALTH_CHANGES: Readonly<Record<string, Verdict>> = {
  "StageHealth Healthy": "Successful",
  "StageHealth Unhealthy": "Failed",
};

/** A rollback's own events are not among them: its Verification's last event tells of it. */
export const EVENT_TYPES: readonly string[] = [
  ...Object.keys(KIND_NOUNS).flatMap((kind) => VERDICTS.map((verdict) => `${kind} ${verdict}`)),
  ...Object.keys(HEALTH_CHANGES),
  PAUSED,
];

const text = z.string().optional();
const revision = z.union([z.string(), z.number()]).transform(String).optional();

const detailSchema = z.object({
  id: z.string(),
  runId: z.string(),
  cluster: z.string(),
  namespace: z.string(),
  kind: z.string(),
  name: z.string(),
  phase: z.string(),
  message: z.string(),
  reason: text,
  noData: z.boolean().optional(),
  time: z.iso.datetime(),
  startedAt: z.iso.datetime().optional(),
  parent: text,
  owner: z.object({ kind: z.string(), namespace: text, name: z.string() }).optional(),
  service: text,
  serviceNamespace: text,
  revision: text,
  commit: text,
  stopCause: text,
  labels: z.record(z.string(), z.string()).default({}),
  rollback: z.object({ outcome: z.string(), workload: text, from: revision, to: revision, message: text }).optional(),
});

/** An event that a target may want. */
export interface News extends Omit<z.output<typeof detailSchema>, "namespace"> {
  readonly type: "verdict" | "health" | "pause";
  readonly verdict: Verdict;
  /** The namespace of what was judged. */
  readonly namespace?: string;
}

/** Reads an event. A child's verdict is no news, since its parent's tells of it. */
export function newsOf({ "detail-type": detailType, detail: given }: DeliveredEvent): News | undefined {
  if (!EVENT_TYPES.includes(detailType)) return undefined;
  const detail = detailSchema.parse(given);
  const { phase, parent, owner, serviceNamespace, revision, commit } = detail;
  const news = {
    ...detail,
    namespace: detail.namespace === NONE ? (serviceNamespace ?? owner?.namespace) : detail.namespace,
    commit: commitIn(commit, 7) ?? commitIn(revision, 40),
  };
  const health = HEALTH_CHANGES[detailType];
  if (health) return { ...news, type: "health", verdict: health };
  // A drill that ends as it pauses says so in its reason.
  if (detailType === PAUSED)
    return parent === undefined && isVerdict(phase) ? undefined : { ...news, type: "pause", verdict: "Failed" };
  return parent === undefined && isVerdict(phase) ? { ...news, type: "verdict", verdict: phase } : undefined;
}

/** A commit by itself, or as Flux writes it. A revision must be a whole one, since a pod template's hash is hex too. */
function commitIn(written: string | undefined, minDigits: number): string | undefined {
  const [, digits = ""] = /^(?:.*sha1:)?([\da-f]{7,40})$/i.exec(written?.trim() ?? "") ?? [];
  return digits.length >= minDigits ? digits.toLowerCase() : undefined;
}

/** Whether the news is about something that the target hears of, whatever its verdict. */
export function concerns({ match = {}, github }: Target, news: News): boolean {
  const { cluster, namespace, kind, service, labels = {} } = match;
  const allows = (list: readonly string[] | undefined, value = NONE): boolean => list?.includes(value) ?? true;
  // What a drill finds is not the fault of a commit.
  if (github && (news.commit === undefined || news.kind === "Drill")) return false;
  return (
    allows(cluster, news.cluster) &&
    allows(namespace, news.namespace) &&
    allows(kind, news.kind) &&
    allows(service, news.service) &&
    Object.entries(labels).every(([key, value]) => news.labels[key] === value)
  );
}

/** A commit's status has to turn green too, so GitHub hears of passes unless its `match` says otherwise. */
export function wantsVerdict({ match, github }: Target, { verdict }: News): boolean {
  return match?.phase?.includes(verdict) ?? (github !== undefined || verdict !== "Successful");
}

/** Whether only the newest of a check's events is worth sending. */
export function newestWins({ github }: Target, { type }: News): boolean {
  return github !== undefined || type === "health";
}

/** A name that stays the same from one release of a service to the next, such as `prod/shop/HelmTest/checkout`. */
export function checkName({ cluster, namespace, kind, name, service, owner, type }: News): string {
  // A Rollout names each of its runs after the revision.
  const names = kind === "AnalysisRun" && owner ? [owner.name] : [name, service];
  const parts = [cluster, namespace, kind, ...new Set(names), type === "verdict" ? undefined : type];
  return parts.filter((part) => part !== undefined && part !== NONE).join("/");
}

export function threadKey(target: Target, news: News): RecordKey {
  return { group: target.name, name: target.github ? (news.commit ?? NONE) : digest([checkName(news)]) };
}
