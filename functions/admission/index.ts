// All that cli/ may import from this function.
export { recommendedBy } from "./cache.ts";
export { BUILDS } from "./definition.ts";
export { admissionEndpoints } from "./endpoints.ts";
export { optsIn, planPod, type Plan, type PodDecision, type PodLookups } from "./plan.ts";
export { changesOf, shortfallsOf, shortfallText } from "./rules/explain.ts";
export { boundsOn, withinBounds } from "./rules/limit-ranges.ts";
export { patchOf } from "./rules/patch.ts";
export { readPod, type IncomingPod } from "./rules/pod.ts";
export type { Recommended } from "./rules/size.ts";
