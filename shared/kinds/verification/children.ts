import { InvalidInput } from "../../errors.ts";
import { millisecondsOf } from "../../units/duration.ts";
import { MINUTE } from "../../units/time.ts";
import { drillKind } from "../drill.ts";
import { helmTestKind } from "../helm-test/kind.ts";
import type { Kind } from "../kind.ts";
import type { Placement } from "../placement.ts";
import type { NewRun } from "../run.ts";
import { DEFAULT_WAIT, stageHealthKind } from "../stage-health/kind.ts";
import type { ListedStep } from "./spec.ts";
import type { TriggerSource, Trigger } from "./trigger.ts";

/** The run that a step starts. */
export interface Child extends Pick<NewRun, "spec" | "owner" | "revision" | "annotations"> {
  readonly name: string;
  /** In milliseconds. */
  readonly timeout?: number;
}

/**
 * The run of any step but an analysis, checked by its own kind. A step about the Stage or the release that triggered
 * the Verification is held to what triggered it, so that it cannot report on another revision.
 */
export function childOf(listed: ListedStep, { namespace }: Placement, trigger: Trigger | undefined): Child | undefined {
  const { health, helmTest, chaos, timeout } = listed.step;
  const pinned = (kind: TriggerSource["kind"], home: string, name?: string): Trigger["args"] | undefined =>
    trigger?.source.kind === kind && trigger.source.namespace === home && trigger.source.name === name
      ? trigger.args
      : undefined;

  if (health) {
    const { namespace: _placed, ...fields } = health;
    const freight = health.freight ?? pinned("Stage", namespace, health.stage)?.freight;
    const wait = timeout ?? DEFAULT_WAIT;
    // A wait that runs out has a verdict of its own, which a stop at the same moment would turn into Inconclusive.
    const child = accepted(listed, stageHealthKind, { ...fields, freight, wait });
    return { ...child, name: health.stage ?? health.app ?? "", timeout: millisecondsOf(wait) + MINUTE };
  }
  if (helmTest) {
    const { namespace: _placed, ...fields } = helmTest;
    const { release, storageNamespace = namespace } = helmTest;
    const text = helmTest.revision ?? pinned("Release", storageNamespace, release)?.revision;
    const revision = text !== undefined && /^\d{1,10}$/.test(text) ? Number(text) : text;
    return { ...accepted(listed, helmTestKind, { ...fields, revision }), name: release, timeout: timeoutOf(listed) };
  }
  return chaos && { ...accepted(listed, drillKind, chaos), name: chaos.group, timeout: timeoutOf(listed) };
}

export function timeoutOf({ step: { timeout } }: ListedStep): number | undefined {
  return timeout === undefined ? undefined : millisecondsOf(timeout);
}

function accepted({ type, path }: ListedStep, kind: Kind, spec: object): Omit<Child, "name"> {
  try {
    return kind.accept?.(spec) ?? { spec };
  } catch (error) {
    if (!(error instanceof InvalidInput)) throw error;
    const problems = error.problems.map(({ path: [, ...field], message }) => ({
      path: field[0] === "wait" ? [...path, "timeout"] : [...path, type, ...field],
      message,
    }));
    throw new InvalidInput(problems);
  }
}
