import type { Context, Step } from "../../shared/engine/reconciler.ts";
import type { HelmTest } from "../../shared/kinds/helm-test/kind.ts";
import type { HelmTestStatus } from "../../shared/kinds/helm-test/status.ts";
import { isVerdict } from "../../shared/kinds/run.ts";
import { SECOND } from "../../shared/units/time.ts";
import { begin } from "./begin.ts";
import { helmTestDefinition } from "./definition.ts";
import { deleteNextHook, sweep } from "./hooks/clean-up.ts";
import { deleteExisting, createHook, checkExisting, pollHook } from "./hooks/run-hook.ts";
import { checkStillLatest, writeBack } from "./release.ts";
import { testErrorOf } from "./rules/cannot-test.ts";
import { skipToCleanup } from "./rules/course.ts";
import { conclude, warningEvents } from "./rules/verdict.ts";
import { connectTestContext, type Transition, type TestContext } from "./trial.ts";

/** By then, every step that lost its write has been ended, and can make nothing more. */
const SWEEP_AFTER = (helmTestDefinition.timeoutSeconds + 5) * SECOND;

/** Takes the test as far as it can go now, and says when to come back. */
export async function step(run: HelmTest, context: Context): Promise<Step<HelmTestStatus>> {
  const test = await connectTestContext(run, context);
  if (isVerdict(run.status.phase)) return cleanUpEndedRun(run, test);
  if (!test) {
    const trouble = { reason: "Refused", message: "helmTest is off for this cluster" } as const;
    return finish(run, skipToCleanup(run.status, trouble), context);
  }

  let move = await checkStillWanted(test);
  while (move.wakeAt === undefined && move.status.progress) {
    const { status } = move;
    move = await nextTransition(test, status).catch((error: unknown) => stopOnError(test, status, error));
  }
  if (move.status.progress) return move;
  const status = await writeBack(test, move.status).then(
    () => move.status,
    (error: unknown) => ({ ...move.status, trouble: testErrorOf(error) }),
  );
  return finish(run, status, context);
}

function nextTransition(test: TestContext, status: HelmTestStatus): Promise<Transition> {
  const { progress = { stage: "queued" } } = status;
  switch (progress.stage) {
    case "queued":
    case "awaiting release":
      return begin(test, status);
    case "looking":
      return checkExisting(test, status, progress);
    case "clearing":
      return deleteExisting(test, status, progress);
    case "creating":
      return createHook(test, status, progress);
    case "waiting":
      return pollHook(test, status, progress);
    case "cleaning":
      return deleteNextHook(test, status, progress);
    case "sweeping":
      throw new Error("only a run that has ended is swept");
  }
}

/** Each step first asks whether the test is still wanted. */
async function checkStillWanted(test: TestContext): Promise<Transition> {
  const { status, stop } = test.run;
  if (stop || status.trouble) return { status: skipToCleanup(status) };
  return checkStillLatest(test, status).then(
    () => ({ status }),
    (error: unknown) => stopOnError(test, status, error),
  );
}

/** What is to be deleted is stored before it is, or a step that lost its write would take a running test away. */
function stopOnError({ context }: TestContext, status: HelmTestStatus, error: unknown): Transition {
  return { status: skipToCleanup(status, testErrorOf(error)), wakeAt: context.now() };
}

function finish(run: HelmTest, cleaned: HelmTestStatus, { now }: Context): Step<HelmTestStatus> {
  const at = cleaned.hooks?.some(({ phase }) => phase !== undefined) ? now() + SWEEP_AFTER : undefined;
  const status = conclude(
    run,
    { ...cleaned, progress: at === undefined ? undefined : { stage: "sweeping", at } },
    now(),
  );
  return { status, wakeAt: at, events: warningEvents(run, status) };
}

async function cleanUpEndedRun({ status }: HelmTest, test: TestContext | undefined): Promise<Step<HelmTestStatus>> {
  const { progress } = status;
  if (test && progress?.stage === "sweeping") {
    if (test.context.now() < progress.at) return { status, wakeAt: progress.at };
    await sweep(test, status);
  }
  return { status: { ...status, progress: undefined } };
}
