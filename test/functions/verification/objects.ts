import { podHook } from "../helm-test/releases.ts";

export const SYNCED = { name: "synced", health: { app: "checkout", revision: "{{args.revision}}" }, timeout: "10m" };
export const SMOKE = { name: "smoke", helmTest: { release: "checkout", namespace: "shop" } };
export const ERRORS = { name: "errors", analysis: { templates: [{ templateName: "error-rate" }] } };
export const SURVIVES = { name: "survives", chaos: { group: "default" } };

export const everyStep = (timeout = SYNCED.timeout) => [
  { ...SYNCED, timeout },
  { parallel: [SMOKE, ERRORS] },
  SURVIVES,
];

export const verification = (spec: object, metadata: object = {}) => ({
  apiVersion: "podless.dev/v1alpha1",
  kind: "Verification",
  metadata: { name: "checkout", ...metadata },
  spec,
});

/** A Verification that needs no cluster, with a step for each of these templates' specs. */
export const analysesInTurn = (specs: object[]) =>
  verification({
    templates: specs.map((spec, index) => ({ kind: "AnalysisTemplate", metadata: { name: `check-${index}` }, spec })),
    steps: specs.map((_, index) => ({
      name: `step-${index}`,
      analysis: { templates: [{ templateName: `check-${index}` }] },
    })),
  });

/** A Helm test that is a Job, and so is not among the pods that a drill moves. */
export const jobHook = (name = "smoke") =>
  podHook(name, {
    policies: ["hook-succeeded", "hook-failed"],
    apiVersion: "batch/v1",
    kind: "Job",
    spec: { template: { spec: { restartPolicy: "Never", containers: [{ name: "check", image: "busybox" }] } } },
  });

/** As in "synced:Successful smoke:Failed". */
export const phasesOf = ({ steps }: any) => steps.map(({ name, phase }: any) => `${name}:${phase}`).join(" ");
