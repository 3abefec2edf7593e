import { isVerdict, reasonOf, type Run, type RunId } from "../../shared/kinds/run.ts";
import { runOfObject, type RunObject } from "../../shared/kinds/run-object.ts";
import type { ApiClient } from "../api-client.ts";
import type { OutputOptions } from "../options.ts";
import { print, printData } from "../terminal/output.ts";
import { paint, painted, plain } from "../terminal/text.ts";
import type { Related, View } from "./view.ts";

/** Prints a run as a command's result. */
export async function showRun(api: ApiClient, object: RunObject, view: View, { output }: OutputOptions): Promise<void> {
  if (output) return printData(object, output);
  const run = runOfObject(object);
  print(...resultLines(run, view.frame(run, Date.now(), await relatedRuns(api, run, view))));
}

export function resultLines(run: Run, frame: readonly string[]): string[] {
  const reason = reasonOf(run);
  const verdict =
    paint.bold(painted(run.status.phase)) +
    (run.noData ? " for lack of data" : "") +
    (reason ? `: ${plain(reason)}` : "");
  return [...frame, ...(frame.length > 0 ? [""] : []), verdict, ...troubles(run)];
}

/** Lines for what the engine knows and the kind's own status does not show, such as a fault that is being retried. */
export function troubles({ stop, fault, status }: Run): string[] {
  return [
    ...(stop && !isVerdict(status.phase) ? [`Cleaning up: ${plain(stop.message)}`] : []),
    ...(fault ? [`Trying again: ${plain(fault)}`] : []),
  ];
}

/** Runs in `known` that have ended are not read again. */
export async function relatedRuns(api: ApiClient, run: Run, view: View, known?: Related): Promise<Related> {
  const related = new Map<RunId, Run>();
  for (const id of view.related?.(run) ?? []) {
    const earlier = known?.get(id);
    try {
      related.set(id, earlier && isVerdict(earlier.status.phase) ? earlier : runOfObject(await api.get(id)));
    } catch {
      // Not created yet, expired, or outside the caller's grant. The verdict does not depend on it.
      if (earlier) related.set(id, earlier);
    }
  }
  return related;
}
