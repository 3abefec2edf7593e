import * as z from "zod";
import type { StoredHook } from "./payload.ts";

export function isTest({ events }: StoredHook): boolean {
  return events?.includes("test") === true;
}

/** Helm discards a document that names any other, such as Helm 2's `test-failure`. */
const EVENT = /^(?:(?:pre|post)-(?:install|delete|upgrade|rollback)|test|test-success)$/;

const head = z.object({
  kind: z.string().catch(""),
  metadata: z.object({ name: z.string().catch(""), annotations: z.record(z.string(), z.unknown()) }),
});

/** The hook that Helm would have stored for a rendered object, if it is one. */
export function hookOf(object: unknown): StoredHook | undefined {
  const { data } = head.safeParse(object);
  if (!data) return undefined;
  const { name, annotations } = data.metadata;
  const events = listIn(annotations["helm.sh/hook"]);
  if (!events?.every((event) => EVENT.test(event))) return undefined;
  const weight = String(annotations["helm.sh/hook-weight"]);
  return {
    name,
    kind: data.kind,
    manifest: JSON.stringify(object),
    events: events.map((event) => (event === "test-success" ? "test" : event)),
    weight: /^[+-]?\d{1,18}$/.test(weight) ? Number(weight) : 0,
    delete_policies: listIn(annotations["helm.sh/hook-delete-policy"]),
  };
}

/** Whether `helm test` would run a rendered object. */
export function isTestHook(object: unknown): boolean {
  const hook = hookOf(object);
  return hook !== undefined && isTest(hook);
}

function listIn(annotation: unknown): string[] | undefined {
  return typeof annotation === "string" ? annotation.split(",").map((item) => item.trim().toLowerCase()) : undefined;
}
