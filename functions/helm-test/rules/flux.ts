import type { FluxSnapshot, Remediation } from "../../../shared/kinds/helm-test/spec.ts";
import type { Condition, Counters, HelmTestStatus, HookRun } from "../../../shared/kinds/helm-test/status.ts";

// The bookkeeping that Flux's helm-controller does around a test. It is kept on our run, never in Flux's status.

export const NO_FAILURES: Counters = { failures: 0, installFailures: 0, upgradeFailures: 0 };

/** The conditions with `Ready` before them, which copies the most telling one, as if Flux's tests were enabled. */
export function summarize(flux: FluxSnapshot | undefined, testSuccess: Condition | undefined): Condition[] {
  const conditions = [...(flux?.conditions ?? []), ...(testSuccess ? [testSuccess] : [])];
  const telling = flux?.ignoreFailures ? ["Remediated", "Released"] : ["Remediated", "TestSuccess", "Released"];
  const [first] = telling
    .flatMap((type) => conditions.filter((condition) => condition.type === type))
    .sort((a, b) => (b.observedGeneration ?? 0) - (a.observedGeneration ?? 0));
  if (!first) return conditions;
  const status = first.type === "Remediated" ? "False" : first.status;
  return [{ ...first, type: "Ready", status, observedGeneration: flux?.generation }, ...conditions];
}

/** Every failure is counted. Only a hook's own failure, and one that is not ignored, counts towards remediation. */
export function afterFailure(
  flux: FluxSnapshot | undefined,
  hookFailed: boolean,
): Counters & Pick<HelmTestStatus, "remediation"> {
  const before = flux?.counters ?? NO_FAILURES;
  const counters = { ...before, failures: before.failures + 1 };
  const remediation = flux?.remediation;
  if (!hookFailed || !remediation || (remediation.ignoreTestFailures ?? flux.ignoreFailures)) return counters;
  const counter = `${remediation.action}Failures` as const;
  const count = counters[counter] + 1;
  return { ...counters, [counter]: count, remediation: calledFor(remediation, count) };
}

function calledFor(
  { strategy, retries, remediateLastFailure }: Remediation,
  count: number,
): HelmTestStatus["remediation"] {
  const exhausted = retries >= 0 && count > retries;
  return strategy === "retry" || !exhausted || remediateLastFailure ? strategy : undefined;
}

export function testHooksOf(hooks: readonly HookRun[]): HelmTestStatus["testHooks"] {
  const badness = ({ phase }: HookRun): number => ["Succeeded", undefined, "Unknown", "Failed"].indexOf(phase);
  return Object.fromEntries(
    hooks
      .toSorted((a, b) => badness(a) - badness(b))
      .map(({ name, lastStarted, lastCompleted, phase }) => [name, { lastStarted, lastCompleted, phase }]),
  );
}
