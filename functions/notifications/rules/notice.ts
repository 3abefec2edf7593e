// What people read, whichever service carries it.

import { plain } from "../../../shared/base/plain.ts";
import { truncate } from "../../../shared/base/text.ts";
import { timestamp } from "../../../shared/base/time.ts";
import { EVENT_SOURCE } from "../../../shared/engine/events.ts";
import type { DeliveredEvent, Notification } from "../../../shared/kinds/notification/kind.ts";
import { NONE } from "../../../shared/kinds/run.ts";
import { KIND_NOUNS, type News } from "./match.ts";

const MAX_NAME_CHARS = 64;
const MAX_FACT_CHARS = 400;
const MAX_REASON_CHARS = 1500;

/** Every text is on one line and of bounded length. Any of it may be a user's, so a target must keep it text. */
export interface Notice {
  /** `bad` is only for what was judged and found bad. */
  readonly tone: "good" | "bad" | "unsure";
  readonly title: string;
  readonly reason: string;
  readonly facts: readonly { readonly label: string; readonly value: string }[];
  /** The command to see more. */
  readonly command?: string;
}

export const MARKS = { good: "✅", bad: "❌", unsure: "⚠️" } as const;

interface Circumstances {
  readonly recovered?: boolean;
  /** How many events this one message stands for. */
  readonly changes: number;
  /** Whether the run is gone by the time that anyone reads this. */
  readonly ephemeral?: boolean;
}

export function noticeOf(news: News, { recovered = false, changes, ephemeral }: Circumstances): Notice {
  const { type, verdict, cluster, namespace, service, revision, noData } = news;
  const facts = Object.entries({
    Rollback: rollbackText(news),
    Changes: type === "health" && changes > 1 ? `${changes} since the last message` : undefined,
    Cluster: cluster === NONE ? undefined : cluster,
    Namespace: namespace,
    Service: service,
    Revision: revision ?? news.commit,
    "To resume": type === "pause" ? `podless chaos resume --cluster ${cluster}` : undefined,
  });
  return {
    tone: verdict === "Successful" ? "good" : verdict === "Failed" && !noData ? "bad" : "unsure",
    title: plain(titleOf(news, recovered)),
    reason: line((type === "verdict" ? news.reason : undefined) ?? news.message, MAX_REASON_CHARS) || verdict,
    facts: facts.flatMap(([label, value]) => (value?.trim() ? { label, value: line(value, MAX_FACT_CHARS) } : [])),
    command: ephemeral ? undefined : `podless get ${news.runId}`,
  };
}

function line(text: string, maxChars: number): string {
  return truncate(plain(text).trim(), maxChars);
}

function titleOf(news: News, recovered: boolean): string {
  const { type, verdict, kind, cluster, rollback } = news;
  const name = truncate(news.service ?? news.name, MAX_NAME_CHARS);
  const place = cluster === NONE ? "" : ` in ${cluster}`;
  if (type === "pause") return `Drills are paused${place}`;
  if (type === "health")
    return `Stage ${name}${place} is ${verdict === "Failed" ? "unhealthy" : recovered ? "healthy again" : "healthy"}`;
  const undone = rollback?.outcome === "RolledBack" ? ", and was rolled back" : "";
  return `${KIND_NOUNS[kind] ?? kind} of ${name}${place} ${outcomeOf(news, recovered)}${undone}`;
}

function outcomeOf({ verdict, noData, stopCause }: News, recovered: boolean): string {
  if (verdict === "Successful") return recovered ? "passed, after an earlier failure" : "passed";
  if (noData) return "had no data to judge";
  if (verdict === "Failed") return "failed";
  if (verdict === "Error") return "could not be carried out";
  if (stopCause === undefined) return "was inconclusive";
  return stopCause === "timeout" ? "timed out" : "was stopped";
}

const ROLLBACK_WORDS: Readonly<Record<string, string>> = {
  RolledBack: "done",
  DryRun: "dry run, so nothing was changed",
  Refused: "refused",
  Failed: "failed",
};

function rollbackText({ rollback }: News): string | undefined {
  if (!rollback) return undefined;
  const { outcome, workload, from, to, message } = rollback;
  const what = [workload, from && `from ${from}`, to && `to ${to}`].filter(Boolean).join(" ");
  return [ROLLBACK_WORDS[outcome] ?? outcome, what, outcome === "RolledBack" ? "" : message].filter(Boolean).join(": ");
}

/** The notice as plain text, for where nothing is rendered. */
export function textOf({ title, reason, facts, command }: Notice): string {
  const lines = [...facts.map(({ label, value }) => `${label}: ${value}`), ...(command ? [command] : [])];
  return [title, reason, ...lines].join("\n");
}

export const TEST_NOTICE: Notice = {
  tone: "good",
  title: "A test from podless",
  reason: "This target works. No run was judged.",
  facts: [],
};

export function testEvent(id: string, { id: runId, createdAt }: Notification): DeliveredEvent {
  const detail = { id, runId, message: TEST_NOTICE.reason, time: timestamp(createdAt) };
  return { source: EVENT_SOURCE, "detail-type": "Notification Test", detail };
}
