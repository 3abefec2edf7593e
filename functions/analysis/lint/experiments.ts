import * as z from "zod";
import type { Path } from "../../../shared/base/errors.ts";
import { INSTANCE_LABEL } from "../../../shared/kinds/analysis-run/spec.ts";
import type { Finding } from "./findings.ts";

const experiment = z
  .object({
    duration: z.unknown().optional(),
    analyses: z.array(z.object({ requiredForCompletion: z.boolean().optional() })).catch([]),
    analysisRunMetadata: z.object({ labels: z.record(z.string(), z.unknown()) }),
  })
  .optional()
  .catch(undefined);

const manifest = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("Experiment"), spec: experiment }),
  z.object({
    kind: z.literal("Rollout"),
    spec: z.object({ strategy: z.object({ canary: z.object({ steps: z.array(z.object({ experiment })) }) }) }),
  }),
]);

/** Looks at an Experiment, or a Rollout's experiment steps, whose runs are labelled for another controller. */
export function lintExperiments(object: unknown): Finding[] {
  const { data } = manifest.safeParse(object);
  if (!data) return [];
  if (data.kind === "Experiment") return findingsAt(["spec"], data.spec);
  return data.spec.strategy.canary.steps.flatMap((step, index) =>
    findingsAt(["spec", "strategy", "canary", "steps", index, "experiment"], step.experiment),
  );
}

function findingsAt(path: Path, spec: z.output<typeof experiment>): Finding[] {
  if (spec?.analysisRunMetadata.labels[INSTANCE_LABEL] === undefined || spec.analyses.length === 0) return [];
  const version: Finding = {
    rule: "experiment-version",
    path: [...path, "analysisRunMetadata", "labels"],
    message: "an Experiment finds a labelled run only from Argo Rollouts 1.10, and before that ends as Error",
    remedy: "Upgrade Argo Rollouts, or take the label off this Experiment.",
  };
  const unheld: Finding = {
    rule: "experiment-unheld",
    path: [...path, spec.duration ? "duration" : "analyses"],
    message: "this Experiment can end as Successful before podless has measured anything",
    remedy: "Leave out duration, and give each analysis requiredForCompletion: true and a count.",
  };
  const holds = !spec.duration && spec.analyses.every(({ requiredForCompletion }) => requiredForCompletion);
  return holds ? [version] : [version, unheld];
}
