import { digest } from "../../shared/digest.ts";
import type { Context } from "../../shared/engine/reconciler.ts";
import { InvalidInput } from "../../shared/errors.ts";
import { analysisRunKind } from "../../shared/kinds/analysis-run/kind.ts";
import type { DrillStatus, DrillVerdict, GuardStatus } from "../../shared/kinds/drill.ts";
import { keyOf, runId, type RunId } from "../../shared/kinds/run-id.ts";
import { isVerdict, type NewRun } from "../../shared/kinds/run.ts";
import { truncate } from "../../shared/text.ts";
import { millisecondsOf } from "../../shared/units/duration.ts";
import { MINUTE, SECOND, timestamp } from "../../shared/units/time.ts";
import { guardAnalyses } from "./guard-analyses.ts";
import type { Turn } from "./stages/turn.ts";

/** From the start of one round to that of the next, unless the drill is waiting for one. */
const MIN_ROUND_INTERVAL = 15 * SECOND;
/** The engine stops a guard at its deadline. This is for one that nothing is running at all. */
const GRACE = MINUTE;
const WAITING_STAGES = ["guarding", "drained", "confirming"];

type Guarded =
  | { readonly guard?: GuardStatus; readonly start?: readonly NewRun[] }
  | { readonly failure: Pick<DrillVerdict, "phase" | "message"> };

/** Whether the guards have passed on what they measured in this stage. An earlier pass says nothing about it. */
export function guardHasPassed({ guard, progress }: DrillStatus): boolean {
  return !guard || Date.parse(guard.passedSince ?? "") >= Date.parse(progress?.since ?? "");
}

/** Reads the latest round of guards, and starts the next if that one has passed. */
export async function runGuards(turn: Turn): Promise<Guarded> {
  const { status, context } = turn;
  if (!status.guard) return {};
  const { startedAt, runs, passedSince } = status.guard;
  if (startedAt === undefined) return nextRound(status.guard, turn);

  const age = context.now() - Date.parse(startedAt);
  if (passedSince !== startedAt) {
    const { failure, unfinished } = await readRound(runs, context);
    if (failure) return { failure };
    if (unfinished && age < millisecondsOf(turn.chaos.guardTimeout) + GRACE) return {};
    if (unfinished) return { failure: { phase: "Inconclusive", message: `${title(unfinished)} did not end in time` } };
  }
  const guard = { ...status.guard, passedSince: startedAt };
  const { stage } = turn.progress;
  const hasPassed = guardHasPassed({ ...status, guard });
  // A round after the last would only be stopped, and tell the bus that it was Inconclusive.
  if (hasPassed && stage === "confirming") return { guard };
  // Until the cordon, a guard's Job could land on the victim, and fail by being evicted.
  if ((hasPassed && stage === "guarding") || stage === "cordoning") return { guard };
  const isAwaited = !hasPassed && WAITING_STAGES.includes(stage);
  return isAwaited || age >= MIN_ROUND_INTERVAL ? nextRound(guard, turn) : { guard };
}

async function readRound(
  ids: readonly RunId[],
  { runs }: Context,
): Promise<{ failure?: Pick<DrillVerdict, "phase" | "message">; unfinished?: RunId }> {
  const round = await Promise.all(ids.map(async (id) => ({ id, ...(await runs.get(analysisRunKind, id))?.status })));
  const failed = round.find(({ phase }) => phase === "Failed");
  const bad = failed ?? round.find(({ phase }) => phase === "Error" || phase === "Inconclusive");
  if (!bad) return { unfinished: round.find(({ phase }) => !isVerdict(phase))?.id };
  const message = `${title(bad.id)} ${failed ? "failed" : "could not be measured"}: ${truncate(bad.message ?? "", 500)}`;
  return { failure: { phase: failed ? "Failed" : "Inconclusive", message } };
}

async function nextRound(guard: GuardStatus, { run, context, chaos, target }: Turn): Promise<Guarded> {
  const rounds = guard.rounds + 1;
  try {
    const start = (await guardAnalyses(guard.templates, await target())).map(
      ({ namespace, name, ...analysis }, index) => {
        const occasion = digest([run.id, rounds, index], 16);
        return {
          id: runId({ cluster: keyOf(run.id).cluster, namespace, kind: analysisRunKind.name, name, occasion }),
          ...analysis,
          startedBy: run.id,
          owner: run.owner,
          deadline: context.now() + millisecondsOf(chaos.guardTimeout),
        };
      },
    );
    return { guard: { ...guard, rounds, runs: start.map(({ id }) => id), startedAt: timestamp(context.now()) }, start };
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    return { failure: { phase: "Inconclusive", message: error.message } };
  }
}

function title(id: RunId): string {
  return `guard ${keyOf(id).namespace}/${keyOf(id).name}`;
}
