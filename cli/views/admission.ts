import jsonPatch from "fast-json-patch";
import {
  changesOf,
  patchOf,
  shortfallsOf,
  shortfallText,
  type Plan,
  type PodDecision,
} from "../../functions/admission/index.ts";
import type { PodInFile } from "../commands/admit/files.ts";
import { paint, plain, table } from "../terminal/text.ts";

export interface Admitted extends PodInFile {
  readonly outcome: PodDecision;
}

/** The pod as `mode: enforce` would admit it. */
export function admittedPod({ object, outcome }: Admitted): object {
  if (!("plan" in outcome) || outcome.onlyReported) return object;
  return jsonPatch.applyPatch(structuredClone(object), patchOf(outcome.plan), true).newDocument;
}

/** What would change, and why. */
export function admissionLines({ title, pod, outcome }: Admitted): string[] {
  const heading = paint.bold(plain(`${title}, in ${pod.namespace}`));
  if (!("plan" in outcome)) return [heading, plain(`Left as it is: ${outcome.leftAlone}.`)];
  const { plan, onlyReported } = outcome;
  const rows = changesOf(plan).map(({ container, field, from, to, why }) =>
    [container || "-", field, from, to, why].map(plain),
  );
  const unknown = pod.containers.filter(
    (container) =>
      plan.sized.some((one) => one.container === container) &&
      plan.sized.every((one) => one.container !== container || one.recommended === undefined),
  );
  return [
    heading,
    ...(rows.length > 0 ? table(["CONTAINER", "FIELD", "FROM", "TO", "WHY"], rows) : ["Nothing would change."]),
    ...(unknown.length > 0 ? [plain(`No recommendation for: ${unknown.map(({ name }) => name).join(", ")}.`)] : []),
    ...plan.remarks.map(plain),
    ...(onlyReported && rows.length > 0 ? [`This is only reported, because ${onlyReported}.`] : []),
    ...warningsOf(plan).map((warning) => paint.yellow(plain(`Warning: ${warning}.`))),
  ];
}

function warningsOf(plan: Plan): string[] {
  const invalid = plan.sized.filter(({ request = 0n, limit }) => limit !== undefined && request > limit);
  return [
    ...shortfallsOf(plan).map(shortfallText),
    ...invalid.map(
      ({ container, resource }) =>
        `container ${container.name} requests more ${resource} than its limit, which the API server refuses`,
    ),
  ];
}
