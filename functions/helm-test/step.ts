import type { Context, Step } from "../../shared/engine/reconciler.ts";
import type { HelmTest } from "../../shared/kinds/helm-test/kind.ts";
import type { HelmTestStatus } from "../../shared/kinds/helm-test/status.ts";
import { isVerdict } from "../../shared/kinds/run.ts";
import { SECOND } from "../../shared/units/time.ts";
import { begin } from "./begin.ts";
import { helmTestDefinition } from "./definition.ts";
import { cleanUp, sweep } from "./hooks/clean-up.ts";
import { clear, create, look, watch } from "./hooks/run-hook.ts";
import { checkStillLatest, writeBack } from "./release.ts";
import { troubleOf } from "./rules/cannot-test.ts";
import { cutShort } from "./rules/course.ts";
import { conclude, remarks } from "./rules/verdict.ts";
import { trialOf, type Move, type Trial } from "./trial.ts";

/** By then, every step that lost its write has been ended, and can make nothing more. */
const SWEEP_AFTER = (helmTestDefinition.timeoutSeconds + 5) * SECOND;

/** Takes the test as far as it can go now, and says when to come back. */
export async function step(run: HelmTest, context: Context): Promise<Step<HelmTestStatus>> {
  const trial = await trialOf(run, context);
  if (isVerdict(run.status.phase)) return aftermath(run, trial);
  if (!trial) {
    const trouble = { reason: "Refused", message: "helmTest is off for this cluster" } as const;
    return finish(run, cutShort(run.status, trouble), context);
  }

  let move = await recheck(trial);
  while (move.wakeAt === undefined && move.status.progress) {
    const { status } = move;
    move = await nextMove(trial, status).catch((error: unknown) => interrupt(trial, status, error));
  }
  if (move.status.progress) return move;
  const status = await writeBack(trial, move.status).then(
    () => move.status,
    (error: unknown) => ({ ...move.status, trouble: troubleOf(error) }),
  );
  return finish(run, status, context);
}

function nextMove(trial: Trial, status: HelmTestStatus): Promise<Move> {
  const { progress = { stage: "queued" } } = status;
  switch (progress.stage) {
    case "queued":
    case "awaiting release":
      return begin(trial, status);
    case "looking":
      return look(trial, status, progress);
    case "clearing":
      return clear(trial, status, progress);
    case "creating":
      return create(trial, status, progress);
    case "waiting":
      return watch(trial, status, progress);
    case "cleaning":
      return cleanUp(trial, status, progress);
    case "sweeping":
      throw new Error("only a run that has ended is swept");
  }
}

/** Each step first asks whether the test is still wanted. */
async function recheck(trial: Trial): Promise<Move> {
  const { status, stop } = trial.run;
  if (stop || status.trouble) return { status: cutShort(status) };
  return checkStillLatest(trial, status).then(
    () => ({ status }),
    (error: unknown) => interrupt(trial, status, error),
  );
}

/** What is to be deleted is stored before it is, or a step that lost its write would take a running test away. */
function interrupt({ context }: Trial, status: HelmTestStatus, error: unknown): Move {
  return { status: cutShort(status, troubleOf(error)), wakeAt: context.now() };
}

function finish(run: HelmTest, cleaned: HelmTestStatus, { now }: Context): Step<HelmTestStatus> {
  const at = cleaned.hooks?.some(({ phase }) => phase !== undefined) ? now() + SWEEP_AFTER : undefined;
  const status = conclude(
    run,
    { ...cleaned, progress: at === undefined ? undefined : { stage: "sweeping", at } },
    now(),
  );
  return { status, wakeAt: at, events: remarks(run, status) };
}

async function aftermath({ status }: HelmTest, trial: Trial | undefined): Promise<Step<HelmTestStatus>> {
  const { progress } = status;
  if (trial && progress?.stage === "sweeping") {
    if (trial.context.now() < progress.at) return { status, wakeAt: progress.at };
    await sweep(trial, status);
  }
  return { status: { ...status, progress: undefined } };
}
