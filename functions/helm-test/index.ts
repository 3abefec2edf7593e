// All that cli/ may import from this function.
export { hookOf, isTest } from "./rules/select.ts";
