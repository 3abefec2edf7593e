import { parse } from "../../parse.ts";
import type { Kind } from "../kind.ts";
import type { Run } from "../run.ts";
import { requestSchema, type HelmTestSpec } from "./spec.ts";
import type { HelmTestStatus } from "./status.ts";

export type HelmTest = Run<HelmTestSpec, HelmTestStatus>;

export const helmTestKind: Kind<HelmTestSpec, HelmTestStatus> = {
  apiVersion: "podless.dev/v1alpha1",
  name: "HelmTest",
  capability: "helmTest",
  scope: "namespace",
  pending: { phase: "Pending", progress: { stage: "queued" } },
  accept(value) {
    const spec = parse(requestSchema, value, ["spec"]);
    return { spec, owner: { kind: "Release", name: spec.release }, revision: spec.revision?.toString() };
  },
};
