// All that cli/ may import from this function.
export { callsIn, callsInVerification, lintCall, lintCaller, type TemplatesInSight } from "./lint/callers.ts";
export { lintAgainstCrd } from "./lint/crd.ts";
export { lintExperiments } from "./lint/experiments.ts";
export { RULES, type Finding } from "./lint/findings.ts";
export { lint, lintRun, lintTemplate, problemFinding } from "./lint/lint.ts";
export { providerContextFactory } from "./providers/context.ts";
export { rangeStep } from "./replay-ranges.ts";
export { checkReplayable, REACHED_THE_PRESENT, replay } from "./replay.ts";
export { metricDueAt } from "./rules/measurement.ts";
export { metricReasons } from "./rules/reason.ts";
export { readSecrets } from "./secrets.ts";
