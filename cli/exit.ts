import type { Phase } from "../shared/kinds/run.ts";

export const EXIT = { ok: 0, failed: 1, usage: 2, inconclusive: 3, error: 4, interrupted: 130 } as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** A run that has not ended has not passed. */
export const EXIT_OF_PHASE: Readonly<Record<Phase, ExitCode>> = {
  Successful: EXIT.ok,
  Failed: EXIT.failed,
  Error: EXIT.error,
  Inconclusive: EXIT.inconclusive,
  Running: EXIT.inconclusive,
  Pending: EXIT.inconclusive,
};

let decided: ExitCode | undefined;

/** How a command gives its result. One that returns without calling this has found nothing wrong. */
export function exitWith(code: ExitCode): void {
  decided = code;
}

export function exitCode(): ExitCode {
  return decided ?? EXIT.ok;
}
