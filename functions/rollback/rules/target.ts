import type { RevisionVerdict } from "../../../shared/workloads/verdicts.ts";

export interface Candidate {
  readonly identity: string;
  /** The same for revisions that deploy the same thing. By default, the identity. */
  readonly content?: string;
  /** The cluster itself shows that it never worked, or that it was rolled back. */
  readonly failed?: boolean;
  /** Its pods still serve, since no later revision got far enough to replace them. */
  readonly serving?: boolean;
}

/** The last revision that passed, or else the previous one, and never one that failed. `earlier` is newest first. */
export function chooseTarget<Revision extends Candidate>(
  live: Candidate,
  earlier: readonly Revision[],
  verdicts: readonly RevisionVerdict[],
): Revision | undefined {
  const contentOf = ({ identity, content = identity }: Candidate): string => content;
  const was =
    (passed: boolean) =>
    (candidate: Candidate): boolean =>
      verdicts.some((verdict) => verdict.identity === candidate.identity && verdict.passed === passed);
  const [hasPassed, hasFailed] = [was(true), was(false)];
  const bad = new Set(earlier.filter(hasFailed).map(contentOf));
  const usable = earlier.filter(
    (each) =>
      contentOf(each) !== contentOf(live) &&
      !each.failed &&
      !hasFailed(each) &&
      (hasPassed(each) || !bad.has(contentOf(each))),
  );
  const good = new Set(usable.filter(hasPassed).map(contentOf));
  return usable.find((each) => good.has(contentOf(each))) ?? usable.find(({ serving }) => serving) ?? usable[0];
}

export function noTarget(earlier: readonly Candidate[]): string {
  return earlier.length === 0
    ? "it has no earlier revision"
    : "every earlier revision that is kept has failed, or is the same as this one";
}
