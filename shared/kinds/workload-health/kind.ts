import * as z from "zod";
import { refuse } from "../../base/errors.ts";
import { DAY, durationText, millisecondsOf } from "../../base/time.ts";
import { parse } from "../../base/validation.ts";
import { dnsLabel } from "../../config/names.ts";
import { isPodController, kindOfType, parseWorkload, POD_CONTROLLER_TYPES } from "../../kubernetes/workloads.ts";
import type { Kind } from "../kind.ts";
import type { Run } from "../run.ts";
import type { WorkloadHealthStatus } from "./status.ts";

export const HEALTH_TYPES = [...POD_CONTROLLER_TYPES, "helmrelease", "kustomization", "release"] as const;

const word = z.string().regex(/^\S{1,512}$/, "must be 1 to 512 characters, with no spaces");

const requestSchema = z.strictObject({
  /** `TYPE/NAME`, in the run's namespace. */
  workload: z.string(),
  /** A whole reference, a tag or a digest that the new pods must run. */
  image: word.optional(),
  revision: word.optional(),
  /** Where a Helm release is stored, if that is not where it runs. */
  storageNamespace: dnsLabel.optional(),
  /** How long it must stay healthy. */
  stableFor: durationText.optional(),
  /** How long to wait for it to be healthy. Without it, it is judged once. */
  wait: durationText.optional(),
});

export interface WorkloadHealthSpec extends Readonly<z.output<typeof requestSchema>> {
  /** The run judges the revision of this identity, or none. Only a parent sets it. */
  readonly identity?: string;
}

export type WorkloadHealthRun = Run<WorkloadHealthSpec, WorkloadHealthStatus>;

export const workloadHealthKind: Kind<WorkloadHealthSpec, WorkloadHealthStatus> = {
  apiVersion: "podless.dev/v1alpha1",
  name: "WorkloadHealth",
  capability: "workloadHealth",
  scope: "namespace",
  pending: { phase: "Pending" },
  accept(value) {
    const spec = parse(requestSchema, value, ["spec"]);
    const { type, name } = parseWorkload(spec.workload, HEALTH_TYPES, ["spec", "workload"]);
    if (spec.storageNamespace !== undefined && type !== "release")
      refuse(["spec", "storageNamespace"], "is only for a Helm release");
    if ((isPodController(type) || type === "release") && !/^[1-9]\d{0,9}$/.test(spec.revision ?? "1"))
      refuse(["spec", "revision"], `must be a number for a ${kindOfType(type)}. For a tag or a commit, use "image"`);
    for (const field of ["wait", "stableFor"] as const)
      if (millisecondsOf(spec[field] ?? "1s") > DAY) refuse(["spec", field], "must be no more than 24h");
    return { spec, owner: { kind: kindOfType(type), name }, revision: spec.revision ?? spec.image };
  },
};
