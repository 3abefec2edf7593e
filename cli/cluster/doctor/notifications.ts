import { timestamp } from "../../../shared/base/time.ts";
import { secretValuesOf, type Target } from "../../../shared/config/notifications.ts";
import type { CheckResult } from "../../../shared/engine/reconciler.ts";
import { notificationKind } from "../../../shared/kinds/notification/kind.ts";
import { runOfObject } from "../../../shared/kinds/run-object.ts";
import { NONE } from "../../../shared/kinds/run.ts";
import type { ApiClient } from "../../api-client.ts";

const check = "notifications";
/** Enough to see past the skipped deliveries of a Stage that flaps. */
const DELIVERIES_READ = 100;

/** How the newest delivery that was attempted has fared, at a stack or at `serve`. */
export async function checkDeliveries(api: ApiClient, name: string): Promise<CheckResult> {
  const scope = { cluster: NONE, namespace: NONE, kind: notificationKind.name };
  const { items } = await api.listPage({ ...scope, name, limit: DELIVERIES_READ });
  const newest = items.map(runOfObject).find(({ status: { state } }) => state !== undefined && state !== "Skipped");
  const test = `podless notify test ${name}`;
  if (!newest) return { check, outcome: "skipped", message: `"${name}" has been sent nothing yet. Try: ${test}` };
  const { state, message = "" } = newest.status;
  if (state === "Delivered")
    return { check, outcome: "ok", message: `"${name}" took its last message, of ${timestamp(newest.createdAt)}` };
  return {
    check,
    outcome: "failed",
    message: `"${name}" ${state === "Retrying" ? "is failing" : "did not get its last message"}: ${message}`,
    remedy: `Mend its address or its token, and then run: ${test}`,
  };
}

/** Without sending anything, only a variable that is not set can be found from here. */
export function checkVariables(target: Target, env: NodeJS.ProcessEnv): CheckResult[] {
  return secretValuesOf(target).flatMap(({ value }): CheckResult[] => {
    if (typeof value === "string" || value.env === undefined || env[value.env]?.trim()) return [];
    const message = `"${target.name}" needs the environment variable ${value.env}, which is not set`;
    return [{ check, outcome: "warning", message, remedy: "Set it wherever --notify or serve is used." }];
  });
}
