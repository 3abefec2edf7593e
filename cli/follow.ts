import { messageOf } from "../shared/base/errors.ts";
import { MINUTE } from "../shared/base/time.ts";
import type { Placement } from "../shared/kinds/kind.ts";
import { TIMEOUT_ANNOTATION, type Manifest } from "../shared/kinds/manifest.ts";
import { runOfObject, type RunObject } from "../shared/kinds/run-object.ts";
import { isVerdict, type Run, type RunStatus } from "../shared/kinds/run.ts";
import { EXIT, EXIT_OF_PHASE, exitWith, type ExitCode } from "./exit.ts";
import { onInterrupt } from "./interrupt.ts";
import { wantsReports, type OutputOptions, type ReportOptions } from "./options.ts";
import { Unreachable } from "./remote/transport.ts";
import type { Session } from "./session.ts";
import { isTerminal, liveRegion, note } from "./terminal/output.ts";
import { paint } from "./terminal/text.ts";
import { relatedRuns, showRun, troubles } from "./views/show-run.ts";
import type { Related, View } from "./views/view.ts";

/** A pipeline should outlast a blip in its network, since the run does. */
const MAX_UNREACHABLE_TIME = 2 * MINUTE;

interface Request<Spec, Status extends RunStatus> {
  readonly placement: Placement;
  readonly manifest: Manifest;
  readonly view: View<Spec, Status>;
  /** A duration, after which the run is stopped. */
  readonly timeout?: string;
  /** Starts each line of progress, where several runs are followed at once. There is then no frame to redraw. */
  readonly label?: string;
}

export interface FollowedRun<Spec, Status extends RunStatus> {
  readonly run: Run<Spec, Status>;
  readonly object: RunObject;
  readonly exit: ExitCode;
}

/** All that most commands do: start a run, show its progress, print its result, and exit by its verdict. */
export async function runToVerdict<Spec, Status extends RunStatus>(
  session: Session,
  request: Request<Spec, Status>,
  options: OutputOptions & ReportOptions,
): Promise<FollowedRun<Spec, Status>> {
  const outcome = await follow(session, request);
  await showRun(session.api, outcome.object, request.view, options);
  if (wantsReports(options)) (await import("./reports/verdict.ts")).writeReports(options, [outcome.run]);
  exitWith(outcome.exit);
  return outcome;
}

/** Starts a run and shows its progress until it ends. Ctrl-C stops a local run, and by default not a remote one. */
export async function follow<Spec, Status extends RunStatus>(
  session: Session,
  { placement, manifest, view, timeout, label }: Request<Spec, Status>,
  live = isTerminal() && label === undefined,
): Promise<FollowedRun<Spec, Status>> {
  using interrupt = onInterrupt();
  let object = await session.api.start(placement, withTimeoutAnnotation(manifest, timeout));
  const { id } = runOfObject(object);
  if (session.url) note(`Started ${id} at ${session.url}`);

  using progress = progressOf(view, live, label);
  let related: Related | undefined;
  let stopFailure: string | undefined;
  for (let heardAt = Date.now(); ;) {
    let trouble: string[] = [];
    try {
      object = await session.api.get(id);
      related = await relatedRuns(session.api, runOfObject(object), view, related);
      heardAt = Date.now();
    } catch (error) {
      if (!(error instanceof Unreachable) || Date.now() - heardAt > MAX_UNREACHABLE_TIME) throw error;
      trouble = [`Trying again: ${messageOf(error)}`];
    }
    // The manifest's kind is the view's.
    const run = runOfObject(object) as Run<Spec, Status>;
    progress.show(run, related ?? new Map(), [...troubles(run), ...trouble]);

    if (isVerdict(run.status.phase))
      return { run, object, exit: interrupt.happened ? EXIT.interrupted : EXIT_OF_PHASE[run.status.phase] };
    if (interrupt.happened && session.url && (!session.stopOnInterrupt || stopFailure !== undefined)) {
      if (stopFailure !== undefined) progress.say(`The run could not be stopped: ${stopFailure}`);
      progress.say(`The run goes on. To stop it: podless stop ${id} --url ${session.url}`);
      return { run, object, exit: EXIT.interrupted };
    }
    // It may end by itself first, which the next read will show.
    if (interrupt.happened && !run.stop) stopFailure = await session.api.stop(id).then(() => undefined, messageOf);
    await session.pause();
  }
}

function withTimeoutAnnotation(manifest: Manifest, timeout: string | undefined): Manifest {
  if (timeout === undefined) return manifest;
  const annotations = { ...manifest.metadata.annotations, [TIMEOUT_ANNOTATION]: timeout };
  return { ...manifest, metadata: { ...manifest.metadata, annotations } };
}

interface ProgressDisplay extends Disposable {
  show(run: Run, related: Related, troubles: readonly string[]): void;
  say(line: string): void;
}

/** In a terminal, a frame that is redrawn. Elsewhere, lines that are added. */
function progressOf(view: View, live: boolean, label: string | undefined): ProgressDisplay {
  const draw = live ? liveRegion() : () => undefined;
  let before: { run: Run; related: Related; troubles: readonly string[] } | undefined;
  return {
    show(run, related, troubles) {
      if (live) draw([...view.frame(run, Date.now(), related), ...troubles.map(paint.yellow)]);
      else {
        const news = view.news(run, before?.run, { now: related, before: before?.related ?? new Map() });
        const lines = [...news, ...troubles.filter((line) => !before?.troubles.includes(line))];
        note(...lines.map((line) => (label === undefined ? line : `[${label}] ${line}`)));
      }
      before = { run, related, troubles };
    },
    say(line) {
      draw([]);
      note(line);
    },
    [Symbol.dispose]: () => draw([]),
  };
}
