// All that cli/ may import from this function.
export { readApplication } from "./rules/application.ts";
export { assessHealth } from "./rules/assess.ts";
export { nextStep } from "./rules/progress.ts";
export { applicationKey, applicationTarget, stageTarget } from "./rules/target.ts";
