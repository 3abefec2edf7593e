import { dnsLabel } from "../../config/names.ts";
import { parse } from "../../base/validation.ts";
import { truncate } from "../../base/text.ts";
import type { Kind } from "../kind.ts";
import type { Run } from "../run.ts";
import { subjectOfArguments } from "../subject.ts";
import { planVerification } from "./plan.ts";
import { parseVerificationSpec, type VerificationSpec } from "./spec.ts";
import type { VerificationStatus } from "./status.ts";

export type Verification = Run<VerificationSpec, VerificationStatus>;

/** It has no capability of its own: each step needs that of the kind that it starts. */
export const verificationKind: Kind<VerificationSpec, VerificationStatus> = {
  apiVersion: "podless.dev/v1alpha1",
  name: "Verification",
  scope: "cluster",
  clusterOptional: true,
  pending: { phase: "Pending" },
  accept(value, request) {
    const given = parseVerificationSpec(value);
    const stated = parse(dnsLabel.optional(), request?.namespace, ["metadata", "namespace"]);
    const spec = { ...given, namespace: given.namespace ?? stated };
    if (request) planVerification(spec, request);
    return { spec, revision: revisionOf(spec) };
  },
  subject: ({ args, namespace }) => ({ ...subjectOfArguments(args), namespace }),
};

/** The argument of this name labels the run and its events. */
export function revisionOf({ args = [] }: VerificationSpec): string | undefined {
  const revision = args.find(({ name }) => name === "revision")?.value;
  return revision && truncate(revision, 253);
}
