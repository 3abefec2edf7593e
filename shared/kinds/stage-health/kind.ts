import * as z from "zod";
import { refuse } from "../../base/errors.ts";
import { DAY, durationText, millisecondsOf } from "../../base/time.ts";
import { parse } from "../../base/validation.ts";
import { dnsLabel, dnsName } from "../../config/names.ts";
import type { Kind } from "../kind.ts";
import type { Run } from "../run.ts";
import type { StageHealthStatus } from "./status.ts";

export const DEFAULT_WAIT = "10m";

const word = z.string().regex(/^\S{1,253}$/, "must be 1 to 253 characters, with no spaces");

const requestSchema = z.strictObject({
  /** In the run's namespace. */
  stage: dnsName.optional(),
  app: dnsName.optional(),
  appNamespace: dnsLabel.optional(),
  freight: word.optional(),
  revision: word.optional(),
  /** Whether a workload that is OutOfSync is only a warning. */
  allowDrift: z.boolean().optional(),
  /** How long to wait for it to be healthy. Without it, it is judged once. */
  wait: durationText.optional(),
});

export interface StageHealthSpec extends Readonly<z.output<typeof requestSchema>> {
  /** For as long as the Stage has our label. Only discovery sets it. */
  readonly follow?: true;
}

export type StageHealthRun = Run<StageHealthSpec, StageHealthStatus>;

export const stageHealthKind: Kind<StageHealthSpec, StageHealthStatus> = {
  apiVersion: "podless.dev/v1alpha1",
  name: "StageHealth",
  capability: "stageHealth",
  scope: "namespace",
  pending: { phase: "Pending" },
  accept(value) {
    const spec = parse(requestSchema, value, ["spec"]);
    const { stage, app, appNamespace, freight, revision, wait } = spec;
    if (stage === undefined && app === undefined) refuse(["spec"], 'needs "stage" or "app"');
    if (stage !== undefined && app !== undefined) refuse(["spec", "app"], 'cannot be given together with "stage"');
    if (app !== undefined && freight !== undefined)
      refuse(["spec", "freight"], "is for a Stage. An Application has a revision");
    if (app === undefined && appNamespace !== undefined) refuse(["spec", "appNamespace"], 'needs "app"');
    if (wait !== undefined && millisecondsOf(wait) > DAY) refuse(["spec", "wait"], "must be no more than 24h");
    const owner = {
      kind: app === undefined ? "Stage" : "Application",
      namespace: appNamespace,
      name: app ?? stage ?? "",
    };
    return { spec, owner, revision: freight ?? revision };
  },
};
